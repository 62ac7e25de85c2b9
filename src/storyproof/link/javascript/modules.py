"""Describes the tests of one JavaScript or TypeScript file."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePath

from tree_sitter import Node

from storyproof.core.described_tests import DescribedFile, DescribedRequest, DescribedTest, Relation
from storyproof.core.http import METHODS
from storyproof.errors import InputError
from storyproof.javascript.generated_header import has_seal
from storyproof.javascript.syntax import (
    FUNCTIONS,
    NAMES,
    ancestors,
    arguments_of,
    chain_of,
    child_of,
    comment_text,
    constant_of,
    line_of,
    read_script,
    template_of,
    text_of,
    walk,
)
from storyproof.javascript.tests import ScriptBlock, ScriptTest, find_tests, opening_comments
from storyproof.link.javascript.assertions import ScriptAssertionReader

_REPLACES = re.compile(r"mock(Return|Resolved|Rejected|Implementation)")
_OF_THE_FRAMEWORK = {"it", "test", "expect", "vi", "jest", "fc"}


def describe_script(path: Path, name: str) -> DescribedFile:
    """Describe a file's tests. A fault in its syntax is a problem only if it hides them all."""
    try:
        return describe_text(read_script(path), path, name)
    except InputError as error:
        return DescribedFile(name, problem=error.message)


@functools.lru_cache(maxsize=4096)
def describe_text(text: str, path: PurePath, name: str) -> DescribedFile:
    """Describe the tests in a file's text. `name` is the file's part of their ids."""
    found = find_tests(text, path.suffix)
    if found.tree.has_error and not found.tests:
        fault = next((node for node in walk(found.tree) if node.is_error), found.tree)
        return DescribedFile(name, problem=f"{path}:{line_of(fault)}: cannot be parsed; correct that line", text=text)
    header = "\n".join(map(comment_text, _header_comments(found.tree)))
    tests = tuple(_describe_test(test, name, header) for test in found.tests)
    return DescribedFile(name, tests, tuple(dict.fromkeys(m for test in tests for m in test.marks)), has_seal(text))


def _header_comments(tree: Node) -> Iterator[Node]:
    """Yield the comments before and among the imports, and those after them that lead to no test."""
    waiting: list[Node] = []
    for node in tree.named_children:
        if node.type == "comment":
            waiting.append(node)
            continue
        if node.type != "expression_statement":
            yield from waiting
        if node.type != "import_statement":
            return
        waiting = []


def _describe_test(test: ScriptTest, file: str, header: str) -> DescribedTest:
    call = test.block.call
    own = list(walk(call))
    scopes = [node for node in ancestors(call) if node.type in ("program", "statement_block")]
    values = _values(node for scope in reversed(scopes) for node in _declarations(scope)) | _values(own, once=True)
    helpers = _helpers(own, values)
    nodes = [*own, *(node for helper in helpers.values() for node in walk(helper))]
    calls = [node for node in nodes if node.type in ("call_expression", "new_expression")]
    reader = ScriptAssertionReader(values)
    inside = (comment_text(node) for node in own if node.type == "comment")
    title = arguments_of(call)[0]
    named = (values[text_of(node)] for node in own if node.type == "identifier" and text_of(node) in values)
    return DescribedTest(
        id=f"{file}::{test.name}",
        name=test.block.title,
        line=test.line,
        groups=tuple(group.title for group in test.groups),
        documentation=(
            "\n".join(filter(None, [test.notes, *_option_tags(test.block), *inside])),
            *map(_group_notes, reversed(test.groups)),
        ),
        header=header,
        marks=test.marks,
        names=tuple(name for node in own if node.type in NAMES and _is_telling(name := text_of(node))),
        calls=tuple(".".join(chain) for node in calls if _is_telling((chain := chain_of(node))[0])),
        literals=tuple(value for node in (*nodes, *named) if node != title for value in constant_of(node)),
        requests=tuple(request for node in calls for request in _requests(node, values)),
        assertions=tuple(
            assertion
            for node in calls
            for assertion in reader.of_call(node)
            if assertion.relation is not Relation.OTHER or assertion.subject not in helpers
        ),
        mocked=tuple(name for node in calls for name in _mocked(node)),
        source=" " * call.start_point[1] + text_of(call),
        fingerprint=test.fingerprint,
    )


def _is_telling(name: str) -> bool:
    return bool(name) and name not in _OF_THE_FRAMEWORK and not re.match(r"to[A-Z]", name)


def _group_notes(group: ScriptBlock) -> str:
    return "\n".join([*map(comment_text, (*group.comments, *opening_comments(group))), *_option_tags(group)])


def _option_tags(block: ScriptBlock) -> Iterator[str]:
    """Yield the texts in options such as Playwright's `{ tag: "@SHOP-12/AC1" }`."""
    for options in (node for node in arguments_of(block.call) if node.type == "object"):
        yield from (str(constant_of(node)[0]) for node in walk(options) if node.type == "string")


def _declarations(scope: Node) -> Iterator[Node]:
    for node in scope.named_children:
        yield from node.named_children if node.type == "lexical_declaration" else [node]


def _values(nodes: Iterable[Node], *, once: bool = False) -> dict[str, Node]:
    """Return what each constant and function stands for. `once` leaves out those that are declared several times."""
    pairs: list[tuple[str, Node]] = []
    for node in nodes:
        is_constant = node.type == "variable_declarator" and node.parent and text_of(node.parent.child(0)) == "const"
        value = node if node.type == "function_declaration" else child_of(node, "value") if is_constant else None
        pairs += [(text_of(child_of(node, "name")), value)] if value else []
    counts = Counter(name for name, _ in pairs)
    return {name: value for name, value in pairs if not once or counts[name] == 1}


def _helpers(own: list[Node], values: Mapping[str, Node]) -> dict[str, Node]:
    """Return the functions of the file that a test names, and those that they name in turn."""
    found: dict[str, Node] = {}
    inner, waiting = set(own), list(own)
    while waiting:
        name = text_of(node) if (node := waiting.pop()).type == "identifier" else ""
        if name in values and name not in found and values[name].type in FUNCTIONS and values[name] not in inner:
            found[name] = values[name]
            waiting += walk(values[name])
    return found


def _requests(call: Node, values: Mapping[str, Node]) -> Iterator[DescribedRequest]:
    """Yield the request of `request(app).get("/x")`, `fetch(url, { method })` or `app.inject({ method, url })`."""
    last, arguments = chain_of(call)[-1], arguments_of(call)
    if not arguments or last not in (*METHODS, "fetch", "inject", "request"):
        return
    pairs = (pair for node in arguments if node.type == "object" for pair in node.named_children)
    options = {text_of(child_of(pair, "key")): value for pair in pairs if (value := child_of(pair, "value"))}
    target = options.get("url", arguments[0]) if arguments[0].type == "object" else arguments[0]
    address = template_of(values.get(text_of(target), target), "{}")
    path = re.sub(r"^(\{\}|https?://[^/]*)", "", address).partition("?")[0]
    method = last if last in METHODS else template_of(options["method"], "") if "method" in options else "get"
    if path.startswith("/"):
        yield DescribedRequest(method.upper(), path)


def _mocked(call: Node) -> Iterator[str]:
    """Yield the name that `vi.spyOn(shop, "fee")` or `vi.mocked(fee)` replaces with a call like `mockReturnValue`."""
    maker = child_of(child_of(call, "function"), "object")
    if _REPLACES.match(chain_of(call)[-1]) and maker and chain_of(maker)[1:] in (["spyOn"], ["mocked"]):
        yield ".".join(template_of(node, text_of(node)) for node in arguments_of(maker)[:2])
