"""Small questions about Python syntax trees that several parts of the engine ask."""

import ast
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from typing import TypeAlias

Function: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef

_LOG_LEVELS = {"debug", "info", "warn", "warning", "error", "exception", "critical", "fatal", "log", "trace"}


def dotted(node: ast.AST) -> str:
    """Spell `a.b().c[0].d` as `a.b.c.d`. It is empty for what does not start with a name or hold an attribute."""
    match node:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=value, attr=name):
            return f"{dotted(value)}.{name}"
        case ast.Call(func=inner) | ast.Subscript(value=inner) | ast.Await(value=inner):
            return dotted(inner)
    return ""


def last_name(node: ast.AST) -> str:
    """The final name of a dotted expression: `raises` for `pytest.raises(ValueError)`."""
    return dotted(node).rpartition(".")[2]


def depth(tree: ast.AST) -> int:
    """How many levels a tree has."""
    levels, row = 0, [tree]
    while row:
        levels, row = levels + 1, [child for node in row for child in ast.iter_child_nodes(node)]
    return levels


def lines_of(node: ast.stmt | ast.expr) -> range:
    """Every line that a node spans."""
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def header_lines(statement: ast.stmt) -> range:
    """The lines of a statement, without those of the block that it opens."""
    if isinstance(statement, ast.Match):
        return range(statement.lineno, statement.cases[-1].body[0].lineno + 1)
    if body := getattr(statement, "body", None):
        return range(statement.lineno, max(body[0].lineno, statement.lineno + 1))
    return lines_of(statement)


def header_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Walk a statement without entering the statements inside it."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.stmt):
            yield from header_nodes(child)


def is_logging(node: ast.AST) -> bool:
    """Whether a statement or call only logs, warns or prints, or only decides whether to."""
    match node:
        case ast.Expr(value=value):
            return is_logging(value)
        case ast.If(body=body, orelse=otherwise):
            return all(is_logging(statement) for statement in (*body, *otherwise))
        case ast.Call(func=function):
            owner, _, name = dotted(function).lower().rpartition(".")
            if name in ("print", "getlogger", "get_logger", "basicconfig"):
                return True
            words = owner.replace("_", ".").split(".")
            return name in _LOG_LEVELS and bool({"log", "logger", "logging", "getlogger", "warnings"} & set(words))
    return False


def decimal_text(node: ast.AST) -> ast.Constant | None:
    """The string inside `Decimal("0.075")`, under that name or the customary `D`."""
    match node:
        case ast.Call(args=[ast.Constant(value=str(text)) as constant]) if last_name(node.func) in ("Decimal", "D"):
            try:
                return constant if Decimal(text).is_finite() else None
            except InvalidOperation:
                return None
    return None


def constants(tree: ast.AST) -> Iterator[Decimal | str]:
    """Yield the numbers and strings written under a node, other than docstrings and the text of messages."""
    pending = [tree]
    while pending:
        node = pending.pop()
        if text := decimal_text(node):
            yield Decimal(str(text.value))
        elif isinstance(node, ast.Constant):
            if isinstance(node.value, str):
                yield node.value
            elif type(node.value) in (int, float) and abs(node.value) < 1e30:  # type: ignore[arg-type]
                yield Decimal(repr(node.value))
        elif not (isinstance(node, ast.Raise) or is_docstring(node) or is_logging(node)):
            pending.extend(reversed(list(ast.iter_child_nodes(node))))


def is_docstring(node: ast.AST) -> bool:
    """Whether a statement is a lone constant, which does nothing."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
