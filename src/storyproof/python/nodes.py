"""Tells what a node of a syntax tree is, such as a log call or a docstring, and lists the constants under it."""

import ast
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation

from storyproof.python.trees import dotted, last_name

_LOG_LEVELS = {"debug", "info", "warn", "warning", "error", "exception", "critical", "fatal", "log", "trace"}


def header_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Walk a statement without entering the statements inside it."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.stmt):
            yield from header_nodes(child)


def is_logging(node: ast.AST) -> bool:
    """Return whether a statement or call only logs or warns, or only decides whether to."""
    match node:
        case ast.Expr(value=value):
            return is_logging(value)
        case ast.If(body=body, orelse=otherwise):
            return all(is_logging(statement) for statement in (*body, *otherwise))
        case ast.Call(func=function):
            owner, _, name = dotted(function).lower().rpartition(".")
            if name in ("getlogger", "get_logger", "basicconfig"):
                return True
            words = owner.replace("_", ".").split(".")
            return name in _LOG_LEVELS and bool({"log", "logger", "logging", "getlogger", "warnings"} & set(words))
    return False


def is_printing(node: ast.AST) -> bool:
    """Return whether a statement writes to the terminal."""
    return isinstance(node, ast.Expr) and last_name(node.value) in ("print", "echo", "secho", "pprint")


def is_text(node: ast.AST) -> bool:
    """Return whether an expression is a string or an f-string."""
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def decimal_text(node: ast.AST) -> ast.Constant | None:
    """Return the string inside `Decimal("0.075")`, under that name or the customary `D`."""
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
        elif not (isinstance(node, ast.Raise) or is_docstring(node) or is_logging(node) or is_printing(node)):
            pending.extend(reversed(list(ast.iter_child_nodes(node))))


def is_docstring(node: ast.AST) -> bool:
    """Return whether a statement is a lone constant, which does nothing."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
