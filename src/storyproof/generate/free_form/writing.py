"""Has a capable model write pytest tests for a criterion that rules cannot cover, and keeps those that are fit."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from storyproof.domain.signatures import Kind, Type
from storyproof.domain.story import Criterion, Story
from storyproof.domain.values import source
from storyproof.domain.verdicts import Basis
from storyproof.formats.python.pieces import Piece, pieces
from storyproof.formats.python.syntax import parse_text
from storyproof.formats.python.trees import Function
from storyproof.formats.test_files import with_gaps
from storyproof.generate.checks.rendering import docstring
from storyproof.generate.containment import contained
from storyproof.generate.free_form.surroundings import Surroundings
from storyproof.generate.free_form.vetting import Candidate, is_foreign_mark, keeps_expectations, vet
from storyproof.generate.prompting import prompt
from storyproof.generate.targets import describe
from storyproof.learning.advice import Advice
from storyproof.models.gateway import Gateway
from storyproof.models.request import ContextOverflow, DryRun, Request, UnusableReply

MAX_TOKENS = 3_000
_FIXTURE_CHARACTERS = 4_000
_EXCEPTIONS_SHOWN = 20
_FENCED = re.compile(r"(?ms)^(`{3,}) *\w* *\n(.*?)(?:^\1 *$|\Z)")
_NOT_TESTED = re.compile(r"(?mi)^\s*#\s*NOT TESTED:?(.*)$")
_NO_ANSWER = (UnusableReply, ContextOverflow, DryRun)


def write_tests(
    criterion: Criterion, story: Story, surroundings: Surroundings, gateway: Gateway, advice: Advice
) -> tuple[str, str]:
    """The source of a test module, or else the reason why there is none. The model gets one chance to repair."""

    def attempt(criteria: Collection[str]) -> tuple[str, str]:
        return _written(criterion, story, surroundings, gateway, advice) if criteria else ("", "")

    (module, reason), failures = contained([criterion.id], attempt, lambda _: None)
    return module, "the model's tests could not be read" if failures else reason


def _written(
    criterion: Criterion, story: Story, surroundings: Surroundings, gateway: Gateway, advice: Advice
) -> tuple[str, str]:
    request = advice.advised(_request(criterion, story, surroundings), advice.choose(criterion, story, "tests"))
    try:
        reply = gateway.ask(request).text
    except _NO_ANSWER as error:
        return "", f"the model wrote no usable tests ({error.code})"
    candidates = _repaired(vet(_code(reply), surroundings), request, reply, surroundings, gateway)
    if all(candidate.fault for candidate in candidates):
        gateway.reject(criterion.id, reply)
        return "", next(_rejections(candidates), "the model wrote no tests")
    admitted = [f"the model did not test {part.strip()[:200] or 'all of it'}" for part in _NOT_TESTED.findall(reply)]
    module = labelled(candidates, criterion, admitted)
    parse_text(module)  # what goes into the lock must be fit to write
    return module, ""


def labelled(candidates: Sequence[Candidate], criterion: Criterion, gaps: Sequence[str] = ()) -> str:
    """A module of the fit tests, each with the criterion's mark and text and the basis `model`.

    It ends with the `gaps`, and with each test that was turned away.
    """
    fit = [candidate for candidate in candidates if not candidate.fault]
    support = {piece.source: piece for candidate in fit for piece in candidate.support}.values()
    imports = [piece.source for piece in support if isinstance(piece.node, ast.Import | ast.ImportFrom)]
    names: list[str] = []
    for candidate in fit:
        numbered = (f"{candidate.name}_{number}" for number in range(2, len(fit) + 2))
        names.append(next(name for name in (candidate.name, *numbered) if name not in names))
    head = docstring([f"{criterion.id}: tests that a model wrote from the story."], "")
    blocks = [
        f"{head}\n\n" + "\n".join(sorted({"import pytest", *imports}, key=lambda line: (line[0] != "i", line))),
        *(piece.source for piece in support if piece.source not in imports),
        *(_marked(candidate.test, name, criterion) for candidate, name in zip(fit, names, strict=True)),
    ]
    return with_gaps("\n\n\n".join(blocks) + "\n", [(criterion.id, gap) for gap in (*gaps, *_rejections(candidates))])


def _rejections(candidates: Sequence[Candidate]) -> Iterator[str]:
    return (f"the model's {c.name} was turned away: {c.fault}" for c in candidates if c.fault)


def _marked(test: Piece, name: str, criterion: Criterion) -> str:
    node = test.node
    if not isinstance(node, Function):
        raise TypeError("only a test function can be marked")
    lines = test.source.split("\n")
    first = node.body[0]
    indent = lines[first.lineno - 1][: first.col_offset]
    if indent.strip() or (len(node.body) > 1 and node.body[1].lineno == first.end_lineno):
        return _marked(pieces(ast.unparse(node))[0], name, criterion)  # statements that share a line
    start = min([first.lineno, *(mark.lineno for mark in getattr(first, "decorator_list", ()))]) - 1
    end = start if ast.get_docstring(node) is None else first.end_lineno
    lines[start:end] = [docstring([criterion.wording, f"Basis: {Basis.MODEL}"], indent)]
    lines[node.lineno - 1] = re.sub(r"(?<=def)\s+\w+", f" {name}", lines[node.lineno - 1], count=1)
    for mark in reversed([mark for mark in node.decorator_list if is_foreign_mark(mark)]):
        del lines[mark.lineno - 1 : mark.end_lineno]
    return "\n".join([f"@pytest.mark.criterion({source(criterion.id)})", *lines])


def _repaired(
    candidates: list[Candidate], request: Request, reply: str, surroundings: Surroundings, gateway: Gateway
) -> list[Candidate]:
    faults = [f"{candidate.name}: {candidate.fault}" for candidate in candidates if candidate.repairable]
    if not faults:
        return candidates
    again = (
        "These tests cannot run:\n" + "\n".join(faults) + "\n\nWrite them again under the same names, with the imports "
        "that they need. Change only imports, punctuation and set-up: every assertion and value stays as it is."
    )
    try:
        answer = gateway.ask(replace(request, examples=(*request.examples, (request.prompt, reply)), prompt=again))
    except _NO_ANSWER:
        return candidates
    repairs = {candidate.name: candidate for candidate in vet(_code(answer.text), surroundings)}
    for index, before in enumerate(candidates):
        if before.repairable and (after := repairs.pop(before.name, None)):
            if not keeps_expectations(before, after):
                after = replace(before, fault=f"{before.fault}, and its repair changed what it expects")
            elif clashes(after, [candidate for candidate in candidates if not candidate.fault]):
                after = replace(before, fault=f"{before.fault}, and its repair would change other tests")
            candidates[index] = after
    return candidates


def clashes(candidate: Candidate, others: Sequence[Candidate]) -> bool:
    """Whether it gives another meaning to a name that the others rely on."""
    theirs = [piece for other in others for piece in other.support]
    spelled = {piece.source for piece in theirs}
    taken = {name for piece in theirs for name in piece.binds}
    return any(piece.binds & taken and piece.source not in spelled for piece in candidate.support)


def _code(reply: str) -> str:
    text = reply.replace("\r\n", "\n")
    return "\n".join(code for _, code in _FENCED.findall(text)) or text


def _request(criterion: Criterion, story: Story, surroundings: Surroundings) -> Request:
    system, examples = prompt("write_tests")
    parts = [
        "\n".join([*(f"# from {module} import {name}" for module, name in importable(surroundings)), ""])
        + describe(surroundings.targets),
        _fixtures(story, surroundings),
        f"{story.title}\n{story.narrative}".strip(),
        "\n".join(f"{c.id.rpartition('/')[2]}. {c.wording}" for c in story.criteria),
        f"Write the tests for {criterion.id.rpartition('/')[2]}.",
    ]
    return Request("\n\n".join(filter(None, parts)), system, examples, MAX_TOKENS, purpose="tests", about=criterion.id)


def importable(surroundings: Surroundings) -> list[tuple[str, str]]:
    """Where the targets, the types in their signatures and their modules' exceptions are found."""

    def within(type_: Type) -> Iterator[tuple[str, str]]:
        if type_.module and type_.kind is not Kind.LITERAL:
            yield type_.module, type_.name.partition(".")[0]
        for inner in (*type_.items, *(field.type for field in type_.fields)):
            yield from within(inner)

    targets = surroundings.targets
    modules = {target.module for target in targets}
    exceptions = sorted(surroundings.exceptions, key=lambda name: name.partition(":")[0] not in modules)
    found = [
        *((target.module, target.name.partition(".")[0]) for target in targets),
        *(pair for t in targets for type_ in (t.returns, *(p.type for p in t.parameters)) for pair in within(type_)),
        *((name.partition(":")[0], name.partition(":")[2]) for name in exceptions[:_EXCEPTIONS_SHOWN]),
    ]
    return list(dict.fromkeys(found))


def _fixtures(story: Story, surroundings: Surroundings) -> str:
    """As many fixtures as fit, first those that share words with the story and its targets."""
    told = " ".join([story.title, *(c.text for c in story.criteria), *(t.name for t in surroundings.targets)])
    words = set(re.findall(r"[a-z]{4,}", told.lower()))
    stubs = sorted(surroundings.fixtures.values(), key=lambda stub: -sum(word in stub.lower() for word in words))
    shown: list[str] = []
    for stub in stubs:
        if sum(map(len, shown)) + len(stub) <= _FIXTURE_CHARACTERS:
            shown.append(stub)
    return "Fixtures:\n" + "\n\n".join(shown) if shown else ""
