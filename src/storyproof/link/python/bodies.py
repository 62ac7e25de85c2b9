"""What one function's code names, calls, requests, mocks and asserts."""

import ast
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from storyproof.core.described_tests import Assertion, Constant, DescribedRequest, Relation
from storyproof.core.http import METHODS
from storyproof.core.lock import digest
from storyproof.link.python.assertions import AssertionReader, constant_of
from storyproof.link.python.source_text import SourceText
from storyproof.python.trees import Function, dotted, last_name

_PATCHERS = {"patch", "setattr", "object", "multiple"}
_RUNNER_DECORATORS = {"settings", "timeout", "flaky"}


@dataclass
class FunctionBody:
    """The facts of a function, in the order of its text. `spelling` is its tree as a list of words."""

    names: list[str] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)
    literals: list[Constant] = field(default_factory=list)
    requests: list[DescribedRequest] = field(default_factory=list)
    assertions: list[Assertion] = field(default_factory=list)
    mocked: list[str] = field(default_factory=list)
    spelling: list[str] = field(default_factory=list)

    @property
    def fingerprint(self) -> str:
        return digest("\0".join(self.spelling))


def read_body(function: Function, text: SourceText, constants: Mapping[str, ast.expr]) -> FunctionBody:
    """Read a function with its decorators and parameters, but not its name or docstring."""
    statements = function.body[ast.get_docstring(function, clean=False) is not None :]
    nodes = list(_in_order([*function.decorator_list, *function.args.args, *statements]))
    values = _values(nodes, constants)
    body, reader = FunctionBody(), AssertionReader(text, values)
    alone = {node.value for node in nodes if isinstance(node, ast.Expr | ast.Await)}
    alone |= {node.context_expr for node in nodes if isinstance(node, ast.withitem)}
    # `@settings(max_examples=100)` says how the test is run, and its numbers are no values of the test.
    runner_options = {
        node for each in function.decorator_list if last_name(each) in _RUNNER_DECORATORS for node in ast.walk(each)
    }
    for node in nodes:
        body.spelling.append(type(node).__name__)
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name) | ast.arg(arg=name) | ast.keyword(arg=str(name)):
                body.names.append(name)
                body.spelling.append(name)
                body.literals += constant_of(constants.get(name, node) if isinstance(node, ast.Name) else node)
            case ast.Constant():
                body.literals += constant_of(node) if node not in runner_options else ()
                body.spelling.append(hex(node.value) if isinstance(node.value, int) else ascii(node.value))
            case ast.Assign(targets=[ast.Attribute(value=ast.Attribute() as method, attr="return_value")]):
                body.mocked.append(dotted(method))
            case ast.Assert():
                body.assertions += reader.of_statement(node)
            case ast.Raise(exc=ast.expr() as error) if dotted(error) == "AssertionError":
                body.assertions.append(Assertion(text.of(node), node.lineno, Relation.OTHER))
            case ast.Call():
                body.calls.append(dotted(node.func))
                body.requests += _request(node, values)
                body.mocked += _mocked_names(node)
                body.assertions += reader.of_call(node) if node in alone else ()
    return body


def _in_order(roots: list[ast.AST]) -> Iterator[ast.AST]:
    """Yield every node from the top of the text down. `ast.walk` goes level by level."""
    waiting = roots[::-1]
    while waiting:
        node = waiting.pop()
        yield node
        if not isinstance(node, ast.Name | ast.Constant):
            waiting += reversed(
                [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr_context)]
            )


def _values(nodes: list[ast.AST], constants: Mapping[str, ast.expr]) -> dict[str, ast.expr]:
    """Return what each name stands for, where it is set only once."""
    stores = Counter(n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    stores.update(node.arg for node in nodes if isinstance(node, ast.arg))
    own = {
        node.targets[0].id: node.value
        for node in nodes
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name) and stores[node.targets[0].id] == 1
    }
    return {name: value for name, value in constants.items() if name not in stores} | own


def _request(call: ast.Call, values: Mapping[str, ast.expr]) -> Iterator[DescribedRequest]:
    if isinstance(call.func, ast.Attribute) and call.func.attr in METHODS and call.args:
        path = _path(call.args[0], values).removeprefix("{}").partition("?")[0]
        if path.startswith("/") or "client" in dotted(call.func.value).lower():
            yield DescribedRequest(call.func.attr.upper(), path)


def _path(node: ast.expr, values: Mapping[str, ast.expr]) -> str:
    match values.get(node.id, node) if isinstance(node, ast.Name) else node:
        case ast.Constant(value=str(path)):
            return path
        case ast.JoinedStr(values=parts):
            return "".join(_path(part, {}) for part in parts)
    return "{}"


def _mocked_names(call: ast.Call) -> Iterator[str]:
    """Yield the name that `patch("shop.fee")`, `patch.object(shop, "fee")` or `monkeypatch.setattr` replaces."""
    *owners, name = dotted(call.func).split(".")
    if name in _PATCHERS and (name == "patch" or {"patch", "monkeypatch"} & {*owners}):
        match call.args:
            case [ast.Constant(value=str(target)), *_] if "." in target and "/" not in target:
                yield target
            case [ast.Name() | ast.Attribute() as owner, ast.Constant(value=str(attribute)), *_]:
                yield f"{dotted(owner)}.{attribute}"
