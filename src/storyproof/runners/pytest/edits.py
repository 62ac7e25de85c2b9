"""Makes an edit of a module's text from a node of its tree, so that the rest of the file stays as it is."""

import ast
import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import accumulate
from typing import TypeAlias

from storyproof.core.faults import Fault
from storyproof.python.nodes import constants, is_docstring
from storyproof.python.trees import Function, last_name
from storyproof.runners.pytest import idioms

_Node: TypeAlias = ast.stmt | ast.expr | ast.pattern | ast.keyword
Values: TypeAlias = set[Decimal | str]
_LONGEST_CONTEXT = 300


@dataclass(frozen=True)
class Edit:
    """One change to a module's text, from offset `start` to `end`.

    `lines` are those of the statement that holds it, `entry` is the first line of its function's body, and `branch`
    the first that its condition leads to. `declares` is the function or class to whose decorators, parameters or fields
    it belongs. `is_script` marks what only runs under `if __name__ == "__main__"`. The rest is as in `Mutant`.
    """

    original: str = field(repr=False)
    start: int
    end: int
    text: str
    fault: Fault
    lines: range
    expression: tuple[int, int]
    values: frozenset[Decimal | str]
    function: str = ""
    declares: str = ""
    context: str = ""
    label: str = ""
    scope: str = ""
    consequence: str = ""
    entry: int = 0
    branch: int = 0
    is_default: bool = False
    is_plumbing: bool = False
    is_script: bool = False
    only_if_targeted: bool = False

    @property
    def source(self) -> str:
        """The whole module with the change made."""
        return self.original[: self.start] + self.text + self.original[self.end :]

    @property
    def diff(self) -> str:
        """The changed lines, before and after."""
        before = self.original[self.original.rfind("\n", 0, self.start) + 1 : self.start]
        line_end = self.original.find("\n", self.end)
        after = self.original[self.end : line_end if line_end >= 0 else None]
        sides = (("-", self.original[self.start : self.end]), ("+", self.text))
        return "\n".join(sign + line for sign, text in sides for line in (before + text + after).split("\n"))


@dataclass(frozen=True)
class EditContext:
    """What surrounds the node that is being edited: its statement, its function and the branch that it leads to.

    `labels` are the names, keys and keywords to which `expression` is given.
    """

    lines: range
    expression: _Node
    names: tuple[str, ...] = ()
    route: str = ""
    function: Function | None = None
    declares: str = ""
    labels: str = ""
    branch: tuple[ast.stmt, ...] = ()
    is_default: bool = False
    is_plumbing: bool = False
    is_script: bool = False
    only_if_targeted: bool = False


class Editor:
    """Makes the edits of one module."""

    def __init__(self, text: str, tree: ast.Module) -> None:
        self.text = text
        self._lines = text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self._named = idioms.named_constants(tree)

    def line_at(self, offset: int) -> int:
        return bisect.bisect_right(self._starts, offset)

    def swap(self, node: _Node, text: str, fault: Fault, place: EditContext, values: Values | None = None) -> Edit:
        start, end = self.span(node)
        padding = " " if self.text[start - 1 : start].isalnum() and text[:1].isalnum() else ""  # as after `return`
        return self.edit(start, end, padding + text, fault, place, self.values(node) if values is None else values)

    def edit(self, start: int, end: int, text: str, fault: Fault, place: EditContext, values: Values) -> Edit:
        span = self.span(place.expression)
        if isinstance(place.expression, ast.stmt):  # without the block that it opens
            span = span[0], min(span[1], self._starts[min(place.lines.stop - 1, len(self._lines))])
        return Edit(
            self.text,
            start,
            end,
            text,
            fault,
            place.lines,
            span,
            frozenset(values),
            function=".".join(place.names) if place.function else "",
            declares=place.declares,
            context=self.text[span[0] : min(span[1], span[0] + _LONGEST_CONTEXT)].strip(),
            label=place.labels,
            scope=" ".join([*place.names, place.route]),
            consequence="\n".join(
                self.source(n)[:_LONGEST_CONTEXT] for n in place.branch[-3:] if not hasattr(n, "body")
            ),
            entry=first_line(place.function.body) if place.function else 0,
            branch=first_line(place.branch),
            is_default=place.is_default,
            is_plumbing=place.is_plumbing,
            is_script=place.is_script,
            only_if_targeted=place.only_if_targeted,
        )

    def values(self, node: ast.AST) -> Values:
        named = (value for part in ast.walk(node) for value in self._named.get(last_name(part), ()))
        return {*constants(node), *named}

    def source(self, node: _Node) -> str:
        return self.text[slice(*self.span(node))]

    def span(self, node: _Node) -> tuple[int, int]:
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno or 0, node.end_col_offset or 0)

    def _offset(self, line: int, column: int) -> int:
        text = self._lines[line - 1]  # the parser counts columns in UTF-8 bytes
        return self._starts[line - 1] + (column if text.isascii() else len(text.encode()[:column].decode()))


def first_line(block: Sequence[ast.stmt]) -> int:
    return next((node.lineno for node in block if not is_docstring(node)), 0)
