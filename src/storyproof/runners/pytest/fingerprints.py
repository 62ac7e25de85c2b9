"""Fingerprints of tests and mutants, which change whenever their results could.

A test depends on its own text, on the rest of its file but for other tests, on every function that it ran or could come
to call by name, and on what all tests share: code that runs at import, and the inputs that `shared_inputs` lists.
"""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from operator import or_
from pathlib import Path

from storyproof.python.trees import Function
from storyproof.runners.cache import digest
from storyproof.runners.pytest.edits import Edit
from storyproof.runners.pytest.parsed_module import ParsedModule
from storyproof.sandbox.results import Lines


class Fingerprints:
    """Computes fingerprints. Sets of functions are bit masks here, and `inputs` stands for all else that tests read."""

    def __init__(
        self,
        root: Path,
        modules: Mapping[Path, ParsedModule],
        executed: Mapping[str, Lines],
        at_import: Lines,
        test_files: Mapping[str, ParsedModule],
        inputs: str,
    ) -> None:
        self._root = root
        self._owners = {path: module.owners for path, module in modules.items()}
        functions = [(module, name) for module in modules.values() for name in module.functions]
        self._places = {(module.path, name): place for place, (module, name) in enumerate(functions)}
        self._texts = [digest(name, *_text(module, module.functions[name])) for module, name in functions]
        self._named: dict[str, int] = defaultdict(int)
        for place, (_, name) in enumerate(functions):
            self._named[name.rpartition(".")[2]] |= 1 << place
        self._calls = [self._mentioned(_names(module.functions[name])) for module, name in functions]
        self._closures: dict[int, str] = {}

        outer = {path: _outside(module, module.owners) for path, module in modules.items()}
        # No name leads to a special method, and whatever the import names may end up being called by anyone.
        implicit = [name for name in self._named if name.startswith("__")]
        implicit += (name for text in outer.values() for name in re.findall(r"\w+", _without_imports(text)))
        shared = digest(
            inputs,
            self._closure(self._mask(at_import) | self._mentioned(implicit)),
            *(digest(self._name(path), text) for path, text in outer.items()),
        )
        parts = {file: _test_parts(file) for file in set(test_files.values())}
        self._tests = {
            test: digest(shared, test, _own_part(test, parts[test_files[test]]), self._closure(self._mask(lines)))
            for test, lines in executed.items()
        }
        self._groups: dict[tuple[str, ...], str] = {}

    def of_test(self, test: str) -> str:
        """Return a test's fingerprint."""
        return self._tests[test]

    def of_trial(self, module: ParsedModule, edit: Edit, tests: tuple[str, ...]) -> str:
        """Return the fingerprint of a mutant against some tests. It stays the same when other functions grow."""
        if tests not in self._groups:
            self._groups[tests] = digest(*sorted(self._tests[test] for test in tests))
        line, column = module.position(edit.start)
        if owner := module.owners.get(line):
            first = module.functions[owner][0].lineno
            place = owner, line - first, self._closure(1 << self._places[module.path, owner])
        else:
            place = "", sum(number not in module.owners for number in range(1, line)), ""
        change = column, edit.end - edit.start, edit.text
        return digest(self._groups[tests], self._name(module.path), repr((place, change)))

    def _name(self, path: Path) -> str:
        return str(path).removeprefix(str(self._root))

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

    def _closure(self, functions: int) -> str:
        """Return a digest of these functions, and of all that they could call."""
        if functions not in self._closures:
            mask, done, texts = functions, 0, []
            while pending := mask & ~done:
                place = pending.bit_length() - 1
                done |= 1 << place
                mask |= self._calls[place]
                texts.append(self._texts[place])
            self._closures[functions] = digest(*sorted(texts))
        return self._closures[functions]


def _text(module: ParsedModule, functions: Sequence[Function]) -> Iterator[str]:
    return (line for node in functions for line in module.lines[node.lineno - 1 : node.end_lineno])


def _outside(module: ParsedModule, lines: Collection[int]) -> str:
    return "\n".join(line for number, line in enumerate(module.lines, 1) if number not in lines)


def _test_parts(file: ParsedModule) -> dict[str, str]:
    """Return a digest of the text of each test function that nothing else names, and under "" one of all the rest."""
    mentions = Counter(re.findall(r"\btest\w*", file.text))
    tests: dict[str, list[Function]] = defaultdict(list)
    for name, nodes in file.functions.items():
        tests[name.rpartition(".")[2]] += nodes
    lone = {name: nodes for name, nodes in tests.items() if mentions[name] == len(nodes)}
    spans = {
        name: [range(min(n.lineno for n in (node, *node.decorator_list)), (node.end_lineno or 0) + 1) for node in nodes]
        for name, nodes in lone.items()
    }
    parts = {name: digest(*(file.lines[n - 1] for span in found for n in span)) for name, found in spans.items()}
    rest = _outside(file, {line for found in spans.values() for span in found for line in span})
    return parts | {"": digest(*filter(str.strip, rest.split("\n")))}


def _own_part(test: str, parts: Mapping[str, str]) -> str:
    return parts[""] + parts.get(test.partition("[")[0].rpartition("::")[2], "")


def _names(functions: Iterable[Function]) -> set[str]:
    """Return what the functions read, and the strings with which they might look a method up."""
    nodes = (node for function in functions for node in ast.walk(function))
    found = (getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "value", None) for node in nodes)
    return {name for name in found if isinstance(name, str)}


def _without_imports(text: str) -> str:
    """Leave out what names a function without handing it on under another name."""
    return re.sub(r"\bdef \w+|^__all__\b[^\])]*|^from \S+ import (\([\w\s,]*\)|[\w, ]*)$", _aliases, text, flags=re.M)


def _aliases(found: re.Match[str]) -> str:
    return " ".join(re.findall(r"(\w+) as ", found[0]))
