"""Reads test files without running them: who wrote a file, what its tests are marked with, and their fingerprints."""

import ast
import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from storyproof.domain.verdicts import Basis
from storyproof.errors import InputError
from storyproof.formats.python import read_source

_SEAL = re.compile(r"\A# Written by storyproof \[(\w+)\]\.[^\n]*\n")


@dataclass(frozen=True)
class Written:
    """One test function. `basis` is what its docstring says, and `rows` are its parameter sets by id."""

    criteria: tuple[str, ...]
    basis: Basis | None
    body: str
    rows: Mapping[str, str]


@dataclass(frozen=True)
class SuiteFile:
    """A test file. It is `generated` if it has our first line, and `intact` if nobody has changed it since."""

    generated: bool = False
    intact: bool = False
    digest: str = ""
    functions: Mapping[str, Written] = field(default_factory=dict)

    def function(self, test: str) -> Written | None:
        """The function behind a test, given as `name[row]` or `Class::name`."""
        return self.functions.get(test.partition("[")[0])

    def fingerprint(self, test: str) -> str | None:
        """A digest that changes when this test's code or values do, and not with layout. None if it is gone."""
        function = self.function(test)
        if function is None:
            return None if self.generated or not self.digest else self.digest
        row = test.partition("[")[2].removesuffix("]")
        if function.rows and self.generated:
            return _digest(function.body + function.rows[row]) if row in function.rows else None
        return _digest(function.body + "".join(function.rows.values()))

    def tests(self) -> Iterator[str]:
        """The ids of a generated file's tests."""
        for name, function in self.functions.items():
            yield from (f"{name}[{row}]" for row in function.rows) if function.rows else (name,)


def sealed(source: str) -> str:
    """Source with a first line by which any later change to it can be noticed."""
    return f"# Written by storyproof [{_digest(source)}]. Edit it freely: an edited file is never overwritten.\n{source}"


def read_suite_file(path: Path) -> SuiteFile:
    """Describe a file. One that is missing or cannot be parsed has no functions."""
    try:
        return suite_file(read_source(path))
    except (InputError, OSError):
        return SuiteFile()


def suite_file(text: str) -> SuiteFile:
    """Describe a module by its source."""
    seal = _SEAL.match(text)
    intact = bool(seal and seal[1] == _digest(text[seal.end() :]))
    generated = bool(re.search(r"(?m)^# Written by storyproof \[", text))
    try:
        functions = dict(_functions(ast.parse(text).body, ""))
    except (SyntaxError, ValueError, RecursionError):
        functions = {}
    return SuiteFile(generated, intact, _digest(text), functions)


def _functions(body: list[ast.stmt], prefix: str) -> Iterator[tuple[str, Written]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _functions(node.body, f"{prefix}{node.name}::")
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test"):
            yield prefix + node.name, _written(node)


def _written(node: ast.FunctionDef | ast.AsyncFunctionDef) -> Written:
    calls = [call for mark in node.decorator_list for call in ast.walk(mark) if isinstance(call, ast.Call)]
    marks = [argument for call in calls if getattr(call.func, "attr", "") == "criterion" for argument in call.args]
    rows = {
        str(keyword.value.value): call
        for call in calls
        for keyword in call.keywords
        if getattr(call.func, "attr", "") == "param" and keyword.arg == "id" and isinstance(keyword.value, ast.Constant)
    }
    doc = ast.get_docstring(node)
    basis = re.search(r"(?m)^Basis: (story|model|person)\s*\Z", doc or "")
    skipped = {*map(id, rows.values()), id(node.body[0]) if doc is not None else 0}
    return Written(
        tuple(str(mark.value) for mark in marks if isinstance(mark, ast.Constant)),
        Basis(basis[1]) if basis else None,
        "".join(_spelled(node, skipped)),
        {row: "".join(_spelled(call, set())) for row, call in rows.items()},
    )


def _spelled(node: ast.AST, skipped: set[int]) -> Iterator[str]:
    """A tree as text that is the same under every Python version, which `ast.dump` is not."""
    if id(node) in skipped:
        return
    yield f"({type(node).__name__}"
    yield from (f" {getattr(node, name)}" for name in ("id", "attr", "arg") if hasattr(node, name))
    if isinstance(node, ast.Constant):
        yield f" {node.value!r}"
    for child in ast.iter_child_nodes(node):
        yield from _spelled(child, skipped)
    yield ")"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
