"""Outlines what a script exports and the routes that it serves. No function's body or constant's value is shown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from storyproof.core.http import METHODS
from storyproof.javascript.syntax import (
    FUNCTIONS,
    ancestors,
    arguments_of,
    chain_of,
    child_of,
    comments_above,
    constant_of,
    parse,
    text_of,
    unwrap,
    walk,
)

_TYPES = {"interface_declaration", "type_alias_declaration", "enum_declaration"}
_CLASSES = {"class_declaration", "abstract_class_declaration", "class"}
_VARIABLES = {"lexical_declaration", "variable_declaration"}
_ROUTING = re.compile(r"@(Controller|Get|Post|Put|Patch|Delete)\(")  # NestJS


@dataclass(frozen=True)
class ScriptExport:
    """An exported name. `stub` is its declaration with its documentation, and `routes` are those that it sets up."""

    name: str
    stub: str
    routes: tuple[str, ...] = ()


def read_exports(text: str, suffix: str) -> list[ScriptExport]:
    """Return what a module exports, by `export` or by `module.exports`."""
    tree = parse(text, suffix)
    declared: dict[str, Node] = {}
    exported: dict[str, bool] = {}  # with whether it is the default
    for statement in tree.named_children:
        is_export = statement.type == "export_statement"
        is_default = is_export and any(child.type == "default" for child in statement.children)
        inner = (
            (child_of(statement, "declaration") or child_of(statement, "value") or statement)
            if is_export
            else statement
        )
        own = dict(_find_declared(inner))
        declared |= own
        exported |= dict.fromkeys(own if is_export else (), is_default)
        exported |= dict(_find_listed(statement, is_default))
    routes = list(_find_routes(tree))
    exports = []
    for name, is_default in ((name, is_default) for name, is_default in exported.items() if name in declared):
        node = declared[name]
        own_routes = tuple(route for call, route in routes if node in ancestors(call) or chain_of(call)[0] == name)
        exports.append(
            ScriptExport(name, f"{_read_jsdoc(node)}export {'default ' * is_default}{_write_stub(node)}", own_routes)
        )
    return exports


def _find_declared(node: Node) -> Iterator[tuple[str, Node]]:
    """Yield each name that a statement declares or assigns to `exports`, with its node."""
    for each in node.named_children if node.type in _VARIABLES else [node]:
        is_declaration = each.type in (*FUNCTIONS, *_TYPES, *_CLASSES, "variable_declarator")
        if is_declaration and (name := text_of(child_of(each, "name"))).isidentifier():
            yield name, each
    assigned = node.named_children[0] if node.type == "expression_statement" else None
    if assigned and re.fullmatch(r"(module\.)?exports\.\w+", text_of(child_of(assigned, "left"))):
        yield text_of(child_of(child_of(assigned, "left"), "property")), assigned


def _find_listed(statement: Node, is_default: bool) -> Iterator[tuple[str, bool]]:
    """Yield the names in `export { a }`, `export default a`, `module.exports = { a }` and `exports.a = …`."""
    first = statement.named_children[0] if statement.named_children else statement
    left, right = text_of(child_of(first, "left")), child_of(first, "right")
    if first.type == "export_clause" and not child_of(statement, "source"):
        yield from ((text_of(child_of(each, "name")), False) for each in first.named_children)
    elif (is_default and first.type == "identifier") or (
        left == "module.exports" and right and right.type == "identifier"
    ):
        yield text_of(right or first), True
    elif left == "module.exports" and right:
        yield from ((text_of(child_of(each, "key") or each), False) for each in right.named_children)
    elif re.fullmatch(r"(module\.)?exports\.\w+", left):
        yield left.rpartition(".")[2], False


def _read_jsdoc(node: Node) -> str:
    """Return a declaration's JSDoc. Any other comment tends to explain the body, so it is left out."""
    statement = next(n for n in (node, *ancestors(node)) if n.parent and n.parent.type in ("program", "class_body"))
    return "".join(f"{text_of(c)}\n" for c in comments_above(statement)[-1:] if text_of(c).startswith("/**"))


def _write_stub(node: Node) -> str:
    """Return a declaration without its body or its value."""
    name, value = (
        text_of(child_of(node, "name") or child_of(child_of(node, "left"), "property")),
        child_of(node, "value") or child_of(node, "right"),
    )
    if node.type in _TYPES:
        return text_of(node)
    if node.type in _CLASSES:
        body = child_of(node, "body")
        members = (line for member in (body.named_children if body else ()) if (line := _write_member_stub(member)))
        return "\n".join([f"class {name} {{", *(f"  {line}" for line in members), "}"])
    function = node if node.type in FUNCTIONS else value and unwrap(value)
    if function and function.type in FUNCTIONS:
        return f"{'async ' * text_of(function).startswith('async')}function {name}{_write_signature(function)};"
    shape = next((inner for inner in walk(value, FUNCTIONS) if inner.type == "object"), None) if value else None
    keys = (
        [text_of(child_of(entry, "key") or child_of(entry, "name")) for entry in shape.named_children] if shape else []
    )
    told = f" // keys: {', '.join(filter(None, keys))}" if any(keys) else ""
    return f"const {name}{text_of(child_of(node, 'type'))};{told}"


def _write_member_stub(member: Node) -> str:
    """Return the stub of a class's public member or routing decorator, and nothing for any other."""
    name = text_of(child_of(member, "name"))
    modifiers = [
        text_of(child)
        for child in member.children
        if child.type in ("accessibility_modifier", "static", "async", "get")
    ]
    if member.type == "decorator":
        return text_of(member) if _ROUTING.match(text_of(member)) else ""
    if not name or name[0] == "#" or {"private", "protected"} & {*modifiers}:
        return ""
    rest = _write_signature(member) if member.type in FUNCTIONS else text_of(child_of(member, "type"))
    return f"{_read_jsdoc(member)}{' '.join([*modifiers, name])}{rest};"


def _write_signature(function: Node) -> str:
    listed = child_of(function, "parameters")
    parameters = (
        [_write_parameter(n) for n in listed.named_children if n.type != "comment"]
        if listed
        else [text_of(child_of(function, "parameter"))]
    )
    generics, returned = (text_of(child_of(function, field)) for field in ("type_parameters", "return_type"))
    return f"{generics}({', '.join(parameters)}){returned}"


def _write_parameter(node: Node) -> str:
    """Return a parameter without its default, which a test should take from the story."""
    pattern = child_of(node, "pattern") or node
    names = (n for n in walk(pattern) if n.type == "shorthand_property_identifier_pattern")
    name = f"{{ {', '.join(map(text_of, names))} }}" if pattern.type == "object_pattern" else text_of(pattern)
    is_optional = node.type == "optional_parameter" or child_of(node, "value") is not None
    return f"{name}{'?' * is_optional}{text_of(child_of(node, 'type'))}"


def _find_routes(tree: Node) -> Iterator[tuple[Node, str]]:
    """Yield calls such as `app.get("/deals", handler)` and `app.use("/deals", router)`, each with its route."""
    for call in (node for node in walk(tree) if node.type == "call_expression"):
        method, arguments = chain_of(call)[-1], arguments_of(call)
        path = str(next(iter(constant_of(arguments[0])), "")) if len(arguments) > 1 else ""
        if path.startswith("/") and method in METHODS:
            yield call, f"{method.upper()} {path}"
        elif path.startswith("/") and method in ("use", "route") and arguments[-1].type == "identifier":
            yield call, f"{path} is the prefix of {text_of(arguments[-1])}"
