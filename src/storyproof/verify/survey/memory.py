"""Remembers rulings under a fingerprint of all that they depend on.

That is the mutant's own function, the files of its tests, every function that those tests ran or could come to call
by name, and what all tests share: code that runs at import, helpers, data, configuration and installed packages.
"""

import ast
import contextlib
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import or_
from pathlib import Path

from storyproof.domain.verdicts import MutantStatus
from storyproof.formats.atomic import write_atomically
from storyproof.formats.python.trees import Function
from storyproof.sandbox.results import CollectedTest, Layout, Lines
from storyproof.verify.reach import Module
from storyproof.verify.survey.judging import Ruling
from storyproof.verify.survey.subjects import Subject

_KEPT = 200_000  # rulings, unless one run has more
_REPORTS = (".md", ".rst", ".log", ".xml", ".html", ".json", ".txt")


class Memory:
    """The rulings of earlier runs, in one file. A file that cannot be read is an empty memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._earlier: dict[str, Ruling] = {}
        self._current: dict[str, Ruling] = {}
        with contextlib.suppress(OSError, ValueError, TypeError):
            stored = dict(json.loads(path.read_bytes()))
            self._earlier = {key: Ruling(MutantStatus(status), killer) for key, (status, killer) in stored.items()}

    def recall(self, key: str) -> Ruling | None:
        """The ruling that was given under this fingerprint, if any."""
        if key in self._earlier:
            self._current[key] = self._earlier.pop(key)
        return self._current.get(key)

    def note(self, key: str, ruling: Ruling) -> None:
        """Keep a ruling, if it gives a status."""
        if ruling.status:
            self._earlier.pop(key, None)
            self._current[key] = ruling

    def save(self) -> None:
        """Write the file, less the rulings that have gone unused for longest."""
        kept = [*self._earlier.items(), *self._current.items()][-max(_KEPT, len(self._current)) :]
        write_atomically(self._path, json.dumps({key: ruling[:2] for key, ruling in kept}))


class Fingerprints:
    """Sets of functions are bit masks here. `surroundings` stands for the interpreter, its packages and settings."""

    def __init__(
        self,
        layout: Layout,
        files: Sequence[Path],
        modules: Mapping[Path, Module],
        tests: Mapping[CollectedTest, Lines],
        at_import: Lines,
        surroundings: str,
    ) -> None:
        self._root = layout.root
        self._owners = {path: module.owners for path, module in modules.items()}
        self._functions = [(module, name) for module in modules.values() for name in module.functions]
        self._places = {(module.path, name): place for place, (module, name) in enumerate(self._functions)}
        lines = {path: module.text.split("\n") for path, module in modules.items()}
        self._texts = [
            _digest(name, *(line for node in m.functions[name] for line in lines[m.path][_span(node)]))
            for m, name in self._functions
        ]
        self._named: dict[str, int] = defaultdict(int)
        for place, (_, name) in enumerate(self._functions):
            self._named[name.rpartition(".")[2]] |= 1 << place
        self._calls = [self._mentioned(_names(module.functions[name])) for module, name in self._functions]

        python_text = _python_text(files)
        imported = set(re.findall(r"\w+", " ".join(re.findall(r"^[ \t]*(?:from|import) .*", python_text, re.M))))
        # Only its own tests depend on a test file, unless something imports it.
        own_files = {test.path for test in tests if test.path.stem not in imported} - modules.keys()
        file_digests = {path: _file_digest(path) for path in own_files}
        self._tests = [(_digest(t.id, file_digests.get(t.path, "")), self._mask(ran)) for t, ran in tests.items()]
        outer = {path: _outside_functions(module, lines[path]) for path, module in modules.items()}
        # No name leads to a special method, and whatever the import names may end up being called by anyone.
        implicit = [name for name in self._named if name.startswith("__")]
        implicit += (name for text in outer.values() for name in re.findall(r"\w+", _without_imports(text)))
        self._shared = _digest(
            surroundings,
            self._digest_of(self._mask(at_import) | self._mentioned(implicit)),
            *(_digest(self._name(path), text) for path, text in outer.items()),
            *(
                _digest(self._name(path), _file_digest(path))
                for path in files
                if path not in modules and path not in own_files and not _is_report(path, layout.root, python_text)
            ),
        )
        self._by_tests: dict[tuple[int, ...], str] = {}

    def of(self, subject: Subject) -> str:
        """A mutant's fingerprint. It stays the same when lines are added to other functions."""
        module, mutant = subject.module, subject.mutant
        if subject.tests not in self._by_tests:
            tests = [self._tests[place] for place in subject.tests]
            reached = self._digest_of(reduce(or_, (mask for _, mask in tests), 0))
            self._by_tests[subject.tests] = _digest(reached, *sorted(digest for digest, _ in tests))
        before = module.text[: mutant.start]
        if owner := module.owners.get(mutant.line):
            place = (
                owner,
                mutant.line - module.functions[owner][0].lineno,
                self._texts[self._places[module.path, owner]],
            )
        else:
            place = "", sum(line not in module.owners for line in range(1, mutant.line)), ""
        change = len(before.rpartition("\n")[2]), mutant.end - mutant.start, mutant.text
        return _digest(self._shared, self._by_tests[subject.tests], self._name(module.path), repr((place, change)))

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self._root) if path.is_relative_to(self._root) else path)

    def _mentioned(self, names: Iterable[str]) -> int:
        return reduce(or_, (self._named.get(name, 0) for name in names), 0)

    def _mask(self, executed: Lines) -> int:
        owners = {
            (path, self._owners[path][line])
            for path, lines in executed.items()
            if path in self._owners
            for line in lines & self._owners[path].keys()
        }
        return reduce(or_, (1 << self._places[owner] for owner in owners), 0)

    def _digest_of(self, mask: int) -> str:
        """A digest of these functions, and of all that they could call."""
        done, texts = 0, []
        while pending := mask & ~done:
            place = pending.bit_length() - 1
            done |= 1 << place
            mask |= self._calls[place]
            texts.append(self._texts[place])
        return _digest(*sorted(texts))


def _span(function: Function) -> slice:
    return slice(function.lineno - 1, function.end_lineno)


def _names(functions: Iterable[Function]) -> set[str]:
    """What the functions read, and the strings with which they might look a method up."""
    nodes = (node for function in functions for node in ast.walk(function))
    found = (getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "value", None) for node in nodes)
    return {name for name in found if isinstance(name, str)}


def _outside_functions(module: Module, lines: Sequence[str]) -> str:
    return "\n".join(line for number, line in enumerate(lines, 1) if number not in module.owners)


def _without_imports(text: str) -> str:
    """Leave out what names a function without handing it on under another name."""
    return re.sub(r"\bdef \w+|^__all__\b[^\])]*|^from \S+ import (\([\w\s,]*\)|[\w, ]*)$", _aliases, text, flags=re.M)


def _aliases(found: re.Match[str]) -> str:
    return " ".join(re.findall(r"(\w+) as ", found[0]))


def _python_text(files: Sequence[Path]) -> str:
    texts = []
    for path in (path for path in files if path.suffix == ".py"):
        with contextlib.suppress(OSError):
            texts.append(path.read_text("latin-1"))
    return "\n".join(texts)


def _is_report(path: Path, root: Path, python_text: str) -> bool:
    """Reports and notes at the top of a project change often, and matter only if some code names them."""
    return path.parent == root and path.suffix in _REPORTS and path.name not in python_text


def _file_digest(path: Path) -> str:
    try:
        facts = path.stat()
        is_large = facts.st_size > 2**20
        return f"{facts.st_size} {facts.st_mtime_ns}" if is_large else hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        return str(error.errno)


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()[:32]
