"""Parsed code files, and the questions about them that several parts of the runner ask."""

import ast
import bisect
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import TypeAlias

from storyproof.python import read_source
from storyproof.python.nodes import header_nodes, is_logging
from storyproof.python.syntax import parse_text
from storyproof.python.trees import Function, depth, header_lines, lines_of

Line: TypeAlias = tuple[Path, int]


_DEEPEST = 250  # levels of a syntax tree, which is walked by recursion


class ParsedModule:
    """A parsed file."""

    def __init__(self, path: Path, text: str, tree: ast.Module) -> None:
        self.path = path
        self.text = text
        self.tree = tree

    def position(self, offset: int) -> tuple[int, int]:
        """Return the line and the column of a character, both from 1."""
        line = bisect.bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    @cached_property
    def lines(self) -> list[str]:
        """Its text, line by line."""
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    @cached_property
    def functions(self) -> dict[str, list[Function]]:
        """Its functions and methods by qualified name. A property's setter shares its getter's name."""
        found = defaultdict(list)
        for scope, node in outer_statements(self.tree.body):
            if isinstance(node, Function):
                found[scope + node.name].append(node)
        return dict(found)

    @cached_property
    def owners(self) -> dict[int, str]:
        """The outermost function to whose body each line belongs."""
        return {line: name for name, nodes in self.functions.items() for node in nodes for line in body_lines(node)}

    @cached_property
    def mentions(self) -> dict[int, set[str]]:
        """The names that the statement on each line of a function reads. A default is read by the first line."""
        found: dict[int, set[str]] = defaultdict(set)
        for function in (node for nodes in self.functions.values() for node in nodes):
            for node in ast.walk(function):
                if isinstance(node, ast.stmt) and not is_logging(node):
                    names = read_names(header_nodes(node))
                    for line in body_lines(function) if node is function else header_lines(node):
                        found[line] |= names
        return found

    def names_read_by(self, test: str) -> set[str]:
        """Return the names that a test of this file reads, with those of the file's helpers, fixtures and constants."""
        name = test.partition("[")[0].rpartition("::")[2]
        return self._names_by_test.get(name, set()) | self._names_by_test[""]

    @cached_property
    def _names_by_test(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = defaultdict(set, {"": set()})
        for _, node in outer_statements(self.tree.body):
            if not isinstance(node, ast.ClassDef):
                is_test = isinstance(node, Function) and node.name.startswith("test")
                found[getattr(node, "name", "") if is_test else ""] |= read_names(ast.walk(node))
        return found

    @cached_property
    def imported(self) -> set[str]:
        """Every part of the dotted names that it imports."""
        nodes = [node for node in ast.walk(self.tree) if isinstance(node, ast.Import | ast.ImportFrom)]
        names = [*(getattr(n, "module", None) or "" for n in nodes), *(a.name for n in nodes for a in n.names)]
        return {part for name in names for part in name.split(".")}


def parse_code(paths: Collection[Path]) -> tuple[dict[Path, ParsedModule], dict[Path, str]]:
    """Parse code files, and say why some cannot be: the project's interpreter may be newer than ours."""
    modules, unparsed = {}, {}
    for path in sorted(paths):
        text = read_source(path)
        try:
            tree = parse_text(text)
        except (SyntaxError, RecursionError):
            unparsed[path] = f"{path.name} cannot be mutated by this Python; install storyproof with the project's"
            continue
        if depth(tree) > _DEEPEST:
            unparsed[path] = f"{path.name} is not mutated: its syntax nests more than {_DEEPEST} deep"
        else:
            modules[path] = ParsedModule(path, text, tree)
    return modules, unparsed


def outer_statements(block: list[ast.stmt], scope: str = "") -> Iterator[tuple[str, ast.stmt]]:
    """Yield the statements of a module and of its classes, and the functions that an `if` or a `try` defines."""
    for node in block:
        yield scope, node
        if isinstance(node, ast.ClassDef):
            yield from outer_statements(node.body, f"{scope}{node.name}.")
        elif isinstance(node, ast.If | ast.Try):
            inner = [*node.body, *node.orelse, *(s for handler in getattr(node, "handlers", ()) for s in handler.body)]
            yield from outer_statements([s for s in inner if isinstance(s, Function | ast.ClassDef | ast.If)], scope)


def body_lines(function: Function) -> range:
    return range(function.body[0].lineno, lines_of(function).stop)


def read_names(nodes: Iterable[ast.AST]) -> set[str]:
    """Return bare names as they are, and attributes with a leading dot."""
    return {
        node.id if isinstance(node, ast.Name) else f".{node.attr}"
        for node in nodes
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)
    }
