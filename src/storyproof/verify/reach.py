"""Finds the mutants within reach of the marked tests, and the tests that could notice each.

Code in a function is reached by the tests that execute it. Code that runs at import is executed by every test alike,
so it is reached by the tests that execute a line which uses what it defined, directly or through other definitions.
"""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeAlias

from storyproof.formats.python import read_source
from storyproof.formats.python.trees import Function, depth, header_lines, last_name, lines_of
from storyproof.sandbox.results import Lines
from storyproof.verify.effects import written_names
from storyproof.verify.mutants import Mutant, find_mutants
from storyproof.verify.syntax import header_nodes, is_logging

Line: TypeAlias = tuple[Path, int]

_DEEPEST = 250  # levels of a syntax tree, which is walked by recursion


class Module:
    """A parsed file."""

    def __init__(self, path: Path, text: str, tree: ast.Module) -> None:
        self.path = path
        self.text = text
        self.tree = tree

    @cached_property
    def functions(self) -> dict[str, list[Function]]:
        """Its functions and methods by qualified name. A property's setter shares its getter's name."""
        found = defaultdict(list)
        for scope, node in _outer_statements(self.tree.body):
            if isinstance(node, Function):
                found[scope + node.name].append(node)
        return dict(found)

    @cached_property
    def owners(self) -> dict[int, str]:
        """The outermost function to whose body each line belongs."""
        return {line: name for name, nodes in self.functions.items() for node in nodes for line in _body_lines(node)}

    @cached_property
    def mentions(self) -> dict[int, set[str]]:
        """The names that the statement on each line of a function reads. A default is read by the first line."""
        found: dict[int, set[str]] = defaultdict(set)
        for function in (node for nodes in self.functions.values() for node in nodes):
            for node in ast.walk(function):
                if isinstance(node, ast.stmt) and not is_logging(node):
                    names = _read_names(header_nodes(node))
                    for line in _body_lines(function) if node is function else header_lines(node):
                        found[line] |= names
        return found

    @cached_property
    def imported(self) -> set[str]:
        """Every part of the dotted names that it imports."""
        nodes = [node for node in ast.walk(self.tree) if isinstance(node, ast.Import | ast.ImportFrom)]
        names = [*(getattr(n, "module", None) or "" for n in nodes), *(a.name for n in nodes for a in n.names)]
        return {part for name in names for part in name.split(".")}


@dataclass(frozen=True)
class Site:
    """A mutant in its file. Executing one of `triggers` reaches it; `tests` do, and `visitors` enter its function."""

    module: Module
    mutant: Mutant
    triggers: frozenset[Line]
    tests: frozenset[str]
    visitors: frozenset[str]


@dataclass(frozen=True, eq=False)
class _Definition:
    """A statement or function that runs at import, with the names that it sets and those it reads."""

    module: Module
    lines: range
    sets: frozenset[str]
    reads: frozenset[str]


def parse_code(paths: Collection[Path]) -> tuple[dict[Path, Module], dict[Path, str]]:
    """Parse code files, and say why some cannot be: the project's interpreter may be newer than ours."""
    modules, unparsed = {}, {}
    for path in sorted(paths):
        text = read_source(path)
        try:
            tree = ast.parse(text)
        except (SyntaxError, RecursionError):
            unparsed[path] = f"{path.name} cannot be mutated by this Python; install storyproof with the project's"
            continue
        if depth(tree) > _DEEPEST:
            unparsed[path] = f"{path.name} is not mutated: its syntax nests more than {_DEEPEST} deep"
        else:
            modules[path] = Module(path, text, tree)
    return modules, unparsed


def find_sites(
    modules: Mapping[Path, Module], executed: Mapping[str, Lines], test_files: Mapping[str, Module], at_import: Lines
) -> list[Site]:
    """List the mutants of the functions that the tests enter and of the definitions that they use, file by file."""
    tests_of, loaded, index, users, readers = _usage(modules, executed, at_import)
    for file in set(test_files.values()):
        for definition in index.used(file, _read_names(ast.walk(file.tree)), local=True):
            readers[definition] |= {test for test in executed if test_files[test] is file}

    visitors: dict[tuple[Path, str], set[str]] = defaultdict(set)
    for (path, line), tests in tests_of.items():
        visitors[path, modules[path].owners[line]] |= tests
    sites = []
    for path in sorted({path for path, _ in tests_of} | {definition.module.path for definition in readers}):
        module = modules[path]
        used = [definition for definition in readers if definition.module is module]
        for mutant in find_mutants(module.text, module.tree):
            is_own_default = mutant.is_default and mutant.function in module.functions
            owner = mutant.function if is_own_default else module.owners.get(mutant.lines[-1], "")
            lines = [n for f in module.functions[owner] for n in _body_lines(f)] if is_own_default else mutant.lines
            triggers = {(path, line) for line in lines}
            tests = set[str]().union(*(tests_of.get(line, ()) for line in triggers))
            entering = set(visitors.get((path, owner), ()))
            for definition in (definition for definition in used if mutant.lines[-1] in definition.lines):
                entering |= readers[definition]
                if not owner or mutant.is_default or not loaded[path].isdisjoint(mutant.lines):
                    triggers |= users[definition]
                    tests |= readers[definition]
            if entering:
                sites.append(Site(module, mutant, frozenset(triggers), frozenset(tests), frozenset(entering)))
    return sites


def readers_at_import(
    modules: Mapping[Path, Module], executed: Mapping[str, Lines], at_import: Lines
) -> dict[Path, list[tuple[range, set[str]]]]:
    """The lines of each definition that runs at import, with the tests that execute a line which uses it."""
    found = defaultdict(list)
    for definition, tests in _usage(modules, executed, at_import).readers.items():
        found[definition.module.path].append((definition.lines, tests))
    return found


class _Usage(NamedTuple):
    """Who executes each line of a function, and the lines and tests that use each definition."""

    tests_of: dict[Line, set[str]]
    loaded: Lines
    definitions: "_Index"
    users: dict[_Definition, set[Line]]
    readers: dict[_Definition, set[str]]


def _usage(modules: Mapping[Path, Module], executed: Mapping[str, Lines], at_import: Lines) -> _Usage:
    tests_of: dict[Line, set[str]] = defaultdict(set)
    for test, files in executed.items():
        for path in files.keys() & modules.keys():
            for line in files[path] & modules[path].owners.keys():
                tests_of[path, line].add(test)
    # A file that is first imported inside a test is among that test's lines only.
    loaded = {path: frozenset[int]() for files in executed.values() for path in files} | dict(at_import)
    index = _Index(d for path in loaded if path in modules for d in _definitions(modules[path], loaded[path]))
    users: dict[_Definition, set[Line]] = defaultdict(set)
    readers: dict[_Definition, set[str]] = defaultdict(set)
    for (path, line), tests in tests_of.items():
        for definition in index.used(modules[path], modules[path].mentions.get(line, ())):
            users[definition].add((path, line))
            readers[definition] |= tests
    return _Usage(tests_of, loaded, index, users, readers)


class _Index:
    """Resolves names to the definitions behind them, by spelling and by what the reading file imports."""

    def __init__(self, definitions: Iterable[_Definition]) -> None:
        self._setters: dict[str, list[_Definition]] = defaultdict(list)
        for definition in definitions:
            for name in definition.sets:
                self._setters[name].append(definition)

    def used(self, reader: Module, names: Iterable[str], *, local: bool = False) -> set[_Definition]:
        """The definitions that reading `names` depends on. With `local`, a bare name must have been imported."""
        found: set[_Definition] = set()
        pending = [(reader, name) for name in names if not local or name[0] == "." or name in reader.imported]
        while pending:
            module, name = pending.pop()
            candidates = self._setters.get(name.lstrip("."), [])
            own = [d for d in candidates if d.module is module]
            near = [d for d in candidates if _short_name(d.module.path) in module.imported]
            if name[0] == ".":
                meant = own + near or candidates
            else:
                meant = own or near or (candidates if {name, "*"} & module.imported else [])
            for definition in set(meant) - found:
                found.add(definition)
                pending.extend((definition.module, read) for read in definition.reads)
        return found


def _definitions(module: Module, at_import: frozenset[int]) -> Iterator[_Definition]:
    for _, node in _outer_statements(module.tree.body):
        if isinstance(node, Function):
            if not at_import.isdisjoint(_body_lines(node)) and node.body[0].lineno > node.lineno:
                sets = {node.name, *written_names(node)}
                yield _Definition(module, lines_of(node), frozenset(sets), frozenset(_read_names(ast.walk(node))))
        elif isinstance(node, ast.ImportFrom):
            for alias in (alias for alias in node.names if alias.asname):
                yield _Definition(module, lines_of(node), frozenset({str(alias.asname)}), frozenset({f".{alias.name}"}))
        elif not isinstance(node, ast.ClassDef):
            stored = (
                part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)
            )
            sets = {*stored, *written_names(node)}
            if isinstance(node, ast.Expr):  # `register("gold", 5)` sets whatever `register` writes
                sets.update(*map(written_names, module.functions.get(last_name(node.value), ())))
            yield _Definition(module, lines_of(node), frozenset(sets), frozenset(_read_names(ast.walk(node))))


def _outer_statements(block: list[ast.stmt], scope: str = "") -> Iterator[tuple[str, ast.stmt]]:
    """Yield the statements of a module and of its classes, and the functions that an `if` or a `try` defines."""
    for node in block:
        yield scope, node
        if isinstance(node, ast.ClassDef):
            yield from _outer_statements(node.body, f"{scope}{node.name}.")
        elif isinstance(node, ast.If | ast.Try):
            inner = [*node.body, *node.orelse, *(s for handler in getattr(node, "handlers", ()) for s in handler.body)]
            yield from _outer_statements([s for s in inner if isinstance(s, Function | ast.ClassDef | ast.If)], scope)


def _body_lines(function: Function) -> range:
    return range(function.body[0].lineno, lines_of(function).stop)


def _read_names(nodes: Iterable[ast.AST]) -> set[str]:
    """Bare names as they are, and attributes with a leading dot."""
    return {
        node.id if isinstance(node, ast.Name) else f".{node.attr}"
        for node in nodes
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)
    }


def _short_name(path: Path) -> str:
    return path.parent.name if path.stem == "__init__" else path.stem
