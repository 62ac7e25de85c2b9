"""Reads a model's reply as an implementation, and says which criterion each of its mutants breaks."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from storyproof.core.story import Criterion
from storyproof.english.criterion_terms import read_terms
from storyproof.python.nodes import constants
from storyproof.runners.pytest.mutators import find_edits

MAX_MUTANTS = 150

_FENCED = re.compile(r"```\w*\n(.*?)(?:```|\Z)", re.DOTALL)
_LABEL = re.compile(r"\s*#\s*Rules? (\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class Implementation:
    source: str
    tree: ast.Module


@dataclass(frozen=True)
class ReferenceMutant:
    """An implementation with one small fault, and the criterion whose line holds it.

    A mutant `in_condition` moves the edge of the criterion's case; any other changes what happens within it.
    """

    source: str
    criterion: str
    in_condition: bool


def read_implementation(reply: str) -> Implementation | None:
    """Return the code of a reply, or None if it is not Python."""
    fenced = _FENCED.search(reply)
    source = fenced[1] if fenced else reply
    try:
        return Implementation(source, ast.parse(source))
    except (SyntaxError, ValueError, RecursionError):
        return None


def find_mutants(implementation: Implementation, criteria: Sequence[Criterion]) -> list[ReferenceMutant]:
    """Return the mutants of the lines that belong to a criterion. `criteria` are in the order of the request."""
    lines = implementation.source.split("\n")
    labels = list(_read_labels(lines, criteria))
    statements = {node.lineno: node for node in ast.walk(implementation.tree) if isinstance(node, ast.stmt)}
    owners: dict[int, Criterion | None] = {}
    for number, node in sorted(statements.items()):
        own_text = node.test if isinstance(node, ast.If | ast.While) else node
        is_block = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.For | ast.Try)
        owners[number] = (None if is_block else _find_namer(own_text, criteria, labels[number - 1])) or labels[
            number - 1
        ]
        if isinstance(node, ast.If) and owners[number] != labels[number - 1]:
            body = range(node.body[0].lineno - 1, node.body[-1].end_lineno or 0)
            for at in (at for at in body if labels[at] == labels[number - 1]):
                labels[at] = owners[number]
    mutants = (
        ReferenceMutant(edit.source, owner.id, isinstance(statements[edit.lines[0]], ast.If | ast.While))
        for edit in find_edits(implementation.source, implementation.tree)
        if not (edit.is_default or edit.only_if_targeted) and edit.lines and (owner := owners.get(edit.lines[0]))
    )
    return list(mutants)[:MAX_MUTANTS]


def _read_labels(lines: Sequence[str], criteria: Sequence[Criterion]) -> Iterator[Criterion | None]:
    """Yield for each line the criterion of the nearest comment above it, in its own block or an enclosing one."""
    open_labels: dict[int, Criterion | None] = {}
    for line in lines:
        indent = len(line) - len(line.lstrip())
        if line.strip():
            open_labels = {depth: label for depth, label in open_labels.items() if depth <= indent}
        if label := _LABEL.match(line):
            open_labels[indent] = dict(enumerate(criteria, 1)).get(int(label[1][:9]))
        yield open_labels[max(open_labels)] if open_labels else None


def _find_namer(node: ast.AST, criteria: Sequence[Criterion], labelled: Criterion | None) -> Criterion | None:
    """Return the criterion that states more of a statement's numbers than the model's label does, if one does."""
    telling = [value for value in constants(node) if isinstance(value, Decimal) and value not in (0, 1, 100)]
    counts = {criterion: len(read_terms(criterion).find_named(telling)) for criterion in criteria}
    best = [criterion for criterion in criteria if counts[criterion] == max(counts.values())]
    return best[0] if len(best) == 1 and counts[best[0]] and labelled is not best[0] else None
