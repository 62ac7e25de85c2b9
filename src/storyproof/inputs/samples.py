"""Collects the literal arguments that tests pass, which are all that is known of a parameter without a type."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import TypeAlias

from storyproof.core.signatures import Target
from storyproof.core.values import Value
from storyproof.python.nodes import decimal_text
from storyproof.python.trees import Function, last_name

Samples: TypeAlias = dict[tuple[str, str], list[Value]]


def find_samples(trees: Iterable[ast.Module], targets: Sequence[Target]) -> Samples:
    """Map each (target id, parameter) to the values that tests give it, directly or through `parametrize`."""
    by_name = defaultdict(list)
    for target in targets:
        by_name[target.name.rpartition(".")[2]].append(target)
    samples: Samples = defaultdict(list)
    for tree in trees:
        shared = _assigned(tree.body)
        for function in (node for node in ast.walk(tree) if isinstance(node, Function)):
            names = shared | _parametrised(function, shared) | _assigned(ast.walk(function))
            for call in (node for node in ast.walk(function) if isinstance(node, ast.Call)):
                for target in by_name.get(last_name(call.func), ()):
                    given = dict(zip((parameter.name for parameter in target.parameters), call.args, strict=False))
                    given |= {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
                    for name, node in given.items():
                        for option in names.get(node.id, ()) if isinstance(node, ast.Name) else [node]:
                            samples[target.id, name].extend(literal(option))
    return dict(samples)


def literal(node: ast.expr) -> Iterator[Value]:
    """Yield the value of a literal, or nothing if the expression is not one."""
    if text := decimal_text(node):
        yield Decimal(str(text.value))
        return
    try:
        yield ast.literal_eval(node)
    except (ValueError, TypeError):
        return


def _assigned(nodes: Iterable[ast.AST]) -> dict[str, list[ast.expr]]:
    names = defaultdict(list)
    for node in nodes:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                names[name].append(value)
            case ast.For(target=ast.Name(id=name), iter=ast.List(elts=values) | ast.Tuple(elts=values)):
                names[name].extend(values)
    return names


def _parametrised(function: Function, shared: dict[str, list[ast.expr]]) -> dict[str, list[ast.expr]]:
    columns = defaultdict(list)
    for mark in function.decorator_list:
        if not (isinstance(mark, ast.Call) and last_name(mark) == "parametrize" and len(mark.args) >= 2):
            continue
        header, table = next(literal(mark.args[0]), ()), mark.args[1]
        names = header.replace(",", " ").split() if isinstance(header, str) else list(header)
        table = shared.get(table.id, [table])[-1] if isinstance(table, ast.Name) else table
        for row in getattr(table, "elts", ()):
            if isinstance(row, ast.Call) and last_name(row) == "param":
                cells = row.args
            else:
                cells = [row] if len(names) == 1 else getattr(row, "elts", [])
            for name, cell in zip(names, cells, strict=False):
                columns[name].append(cell)
    return columns
