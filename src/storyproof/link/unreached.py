"""Finds the routes, commands and public functions that no criterion's tests reach."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from storyproof.core.http import METHODS
from storyproof.core.verdicts import UnreachedCode, UnreachedKind
from storyproof.errors import InputError
from storyproof.python import CodeBase
from storyproof.python.syntax import parse_file
from storyproof.python.trees import Function, dotted, last_name

_VIEW_ACTIONS = (*METHODS, "list", "create", "retrieve", "update", "partial_update", "destroy")
_VIEWS = ("View", "ViewSet", "Resource")


def find_unreached(codebase: CodeBase, reached: Mapping[str, frozenset[int]], root: Path) -> list[UnreachedCode]:
    """Return what no test entered, routes and commands first. `reached` has the lines that ran, by file from `root`."""
    found: list[UnreachedCode] = []
    for path in sorted([*(file.path for file in codebase.files), *codebase.scripts]):
        name = (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
        try:
            tree = parse_file(path)
        except InputError:
            continue  # the runner has said what is wrong with it
        lines = reached.get(name, frozenset())
        found += [
            UnreachedCode(kind, label, name, function.lineno)
            for function, kind, label in _entries(tree.body)
            if not _is_stub(function)
            and lines.isdisjoint(range(function.body[0].lineno, (function.end_lineno or 0) + 1))
        ]
    return sorted(found, key=lambda code: list(UnreachedKind).index(code.kind))


def _entries(
    body: Sequence[ast.stmt], owner: ast.ClassDef | None = None, is_nested: bool = False
) -> Iterator[tuple[Function, UnreachedKind, str]]:
    """Yield the routes, commands and public functions of a block. Inside a function, only the first two count."""
    for node in body:
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
            yield from _entries(node.body, node, is_nested)
        elif isinstance(node, Function):
            name = f"{owner.name}.{node.name}" if owner else node.name
            if route := _route(node, owner, name):
                yield node, UnreachedKind.ROUTE, route
            elif _is_command(node, owner):
                yield node, UnreachedKind.COMMAND, name
            elif not is_nested and not node.name.startswith("_"):
                yield node, UnreachedKind.FUNCTION, name
            yield from _entries(node.body, None, True)


def _route(function: Function, owner: ast.ClassDef | None, name: str) -> str:
    """Return a handler's method and path as its decorator gives them, or the name of a view, or nothing."""
    for call in (decorator for decorator in function.decorator_list if isinstance(decorator, ast.Call)):
        verb = last_name(call.func)
        if verb in ("api_view", "action"):
            return name
        if (
            verb in (*METHODS, "route", "api_route", "websocket")
            and call.args
            and isinstance(call.args[0], ast.Constant)
        ):
            listed = [part for keyword in call.keywords if keyword.arg == "methods" for part in ast.walk(keyword.value)]
            methods = [str(part.value) for part in listed if isinstance(part, ast.Constant)]
            return (
                f"{', '.join(methods or ['get' if 'route' in verb else verb]).upper()} {call.args[0].value!s}".strip()
            )
    is_view = owner and any(last_name(base).endswith(_VIEWS) for base in owner.bases)
    return name if is_view and function.name in _VIEW_ACTIONS else ""


def _is_command(function: Function, owner: ast.ClassDef | None) -> bool:
    is_django = owner is not None and function.name == "handle" and owner.name == "Command"
    return is_django or any(dotted(decorator).endswith("command") for decorator in function.decorator_list)


def _is_stub(function: Function) -> bool:
    """Return whether it only declares something, as a protocol's or an abstract method does."""
    return all(
        isinstance(node, ast.Pass)
        or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        or (isinstance(node, ast.Raise) and node.exc is not None and dotted(node.exc) == "NotImplementedError")
        for node in function.body
    )
