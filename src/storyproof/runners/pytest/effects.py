"""Finds the lines at which code is impure: clocks, files, other packages, and global state.

A search for inputs sees only arguments and results. Where such a line runs, finding no difference shows nothing.
"""

import ast
from collections.abc import Collection

from storyproof.python.nodes import header_nodes, is_logging
from storyproof.python.trees import Function, dotted, header_lines, last_name

_PURE_MODULES = {
    "__future__", "abc", "base64", "bisect", "calendar", "collections", "copy", "dataclasses", "datetime", "decimal",
    "difflib", "enum", "fractions", "functools", "hashlib", "heapq", "hmac", "html", "ipaddress", "itertools", "json",
    "math", "numbers", "operator", "re", "statistics", "string", "textwrap", "typing", "unicodedata", "zoneinfo",
}  # fmt: skip
_IMPURE_BUILTINS = {"open", "input", "print", "exec", "eval", "globals", "__import__"}
_CLOCKS = {"now", "today", "utcnow"}
_MUTATING_METHODS = {
    "add", "append", "appendleft", "clear", "discard", "extend", "insert", "pop", "popitem", "popleft", "remove",
    "setdefault", "sort", "update",
}  # fmt: skip


def written_names(tree: ast.AST) -> set[str]:
    """Return the names outside `tree` whose values it changes."""
    written = {name for node in ast.walk(tree) for name in _changes(node)}
    return written - _local_names(tree) if isinstance(tree, Function) else written


def impure_lines(tree: ast.Module, own_modules: Collection[str]) -> set[int]:
    """Return the lines of a module's functions that read or change something other than their arguments."""
    foreign = _foreign_names(tree, own_modules)
    lines: set[int] = set()
    outer = [*tree.body, *(node for cls in tree.body if isinstance(cls, ast.ClassDef) for node in cls.body)]
    for function in (node for node in outer if isinstance(node, Function)):
        local = _local_names(function) - {"cls"}
        for statement in (node for node in ast.walk(function) if isinstance(node, ast.stmt)):
            if statement is function or is_logging(statement):
                continue
            for node in header_nodes(statement):
                name = node.id if isinstance(node, ast.Name) else ""
                is_clock = isinstance(node, ast.Call) and last_name(node.func) in _CLOCKS
                is_global = isinstance(node, ast.Global)  # never executed itself, so it stands for its function
                if is_global or is_clock or (name in foreign and name not in local) or _changes(node) - local:
                    lines.update(range(function.body[0].lineno, (function.end_lineno or 0) + 1) if is_global else ())
                    lines.update(header_lines(statement))
    return lines


def _foreign_names(tree: ast.Module, own_modules: Collection[str]) -> set[str]:
    """Return names of imports that may do anything, and of the module's variables that are made with them."""
    foreign = set(_IMPURE_BUILTINS)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            for alias in node.names:
                module = getattr(node, "module", None) or alias.name
                is_own = module in own_modules or f"{module}.{alias.name}" in own_modules
                if not is_own and module.partition(".")[0] not in _PURE_MODULES and module != "urllib.parse":
                    foreign.add((alias.asname or alias.name).partition(".")[0])
    for node in tree.body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and foreign & {dotted(part) for part in ast.walk(node)}:
            foreign.add(dotted(node.targets[0] if isinstance(node, ast.Assign) else node.target))
    return foreign


def _changes(node: ast.AST) -> set[str]:
    match node:
        case ast.Global(names=names):
            return set(names)
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
            return {dotted(node).partition(".")[0]} - {""}
        case ast.Call(func=ast.Attribute(attr=method)) if method in _MUTATING_METHODS:
            return {dotted(node).partition(".")[0]} - {""}
    return set()


def _local_names(function: Function) -> set[str]:
    nodes = list(ast.walk(function))
    names = {node.arg for node in nodes if isinstance(node, ast.arg)}
    names |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return names - {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
