"""Has a small model write a criterion about Python calls down as one example: a few calls, then a few assertions.

This suits a criterion that states its own values. Code removes each assertion on a value that the criterion lacks, and
turns a test away if its set-up does not run.
"""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from storyproof.core.signatures import Role, Target
from storyproof.core.story import Criterion
from storyproof.english.criterion_terms import read_terms
from storyproof.english.reading.objects import member_name
from storyproof.english.words import stems
from storyproof.files.resources import package_text
from storyproof.models.gateway import Gateway
from storyproof.models.request import Reply, Request
from storyproof.python.nodes import constants
from storyproof.sandbox import Ending
from storyproof.writers.base import StoryTests
from storyproof.writers.checks.rendering import function_name
from storyproof.writers.prompting import split_prompt
from storyproof.writers.reference.implementations import read_implementation
from storyproof.writers.reference.subjects import Unit, group_units, keep_callable
from storyproof.writers.scenarios.context import list_imports
from storyproof.writers.scenarios.conversation import NO_ANSWER, WrittenTests
from storyproof.writers.scenarios.screening import read_module, try_candidates
from storyproof.writers.scenarios.validation import CandidateTest
from storyproof.writers.scenarios.workbench import Workbench
from storyproof.writers.targets import describe

MAX_TOKENS = 260

_CHARACTERS = 700  # of a criterion
_STANDARD = {"date": "datetime", "datetime": "datetime", "timedelta": "datetime", "Decimal": "decimal"}
_CHANGE = re.compile(r"\bby `?(\d+(?:\.\d+)?)")
_GRAMMAR = r"""
root ::= "def test():\n" step{1,8} (raises | check{1,3})
step ::= "    " [a-z] [a-z_0-9]* (" = " | "." | "(") text "\n"
raises ::= "    with pytest.raises(" [A-Za-z]+ "):\n        " text "\n"?
check ::= "    assert " text "\n"?
text ::= [^\n#`;]+
"""
_PARTLY = "a small model wrote its test, which tries one example; read the test, and add what it leaves out"
_NO_TEST = "the small model found no test for it; a capable model or a coding agent can write one"


@dataclass(frozen=True)
class _Example:
    """A test's module, and a module whose test is its set-up alone."""

    whole: str
    set_up: str


def ask_for_examples(
    criteria: Sequence[Criterion], tests: StoryTests, bench: Workbench, gateway: Gateway
) -> dict[str, WrittenTests]:
    """Return the tests of those criteria whose best target can be called with plain values."""
    units = {c: unit for c in criteria if (unit := _find_unit(c, tests, bench))}
    asked = sorted(units, key=lambda criterion: units[criterion][0].id)  # so that each unit's stubs are read once
    replies = gateway.ask_many(build_request(criterion, units[criterion]) for criterion in asked)
    examples = {}
    for criterion, reply in zip(asked, replies, strict=True):
        if not isinstance(reply, (Reply, *NO_ANSWER)):
            raise reply
        if isinstance(reply, Reply) and (example := _read_example(reply.text, criterion, tests, bench)):
            examples[criterion.id] = example
    written = {criterion.id: WrittenTests(failure=_NO_TEST) for criterion in asked}
    written |= {name: WrittenTests([test], [_PARTLY]) for name, test in _screen(examples, tests, bench).items()}
    for name in (name for name, own in written.items() if all(test.fault for test in own.candidates)):
        gateway.reject(name)
    return written


def build_request(criterion: Criterion, unit: Unit) -> Request:
    """Return the request for a criterion's example. Stubs keep only the first line of each docstring."""
    system, examples = split_prompt(package_text("writers/prompts/example_calls.txt"))
    stubs = describe([replace(target, doc=target.doc.partition("\n")[0]) for target in unit])
    question = f"Scenario: {criterion.wording[:_CHARACTERS]}"
    return Request(
        question, system, examples, MAX_TOKENS, grammar=_GRAMMAR, purpose="example", about=criterion.id, shared=stubs
    )


def _find_unit(criterion: Criterion, tests: StoryTests, bench: Workbench) -> Unit:
    """Return the criterion's best function or class that does something, or nothing if that needs collaborators."""
    by_id = {target.id: target for target in tests.targets}
    own = [by_id[name] for name in tests.locked.criteria[criterion.id].targets if name in by_id] or tests.targets
    acting = (key for key, unit in group_units(own).items() if any(map(_acts, unit)))
    key = next(acting, None)
    return keep_callable(group_units(bench.outline.targets)[key]) if key else ()


def _acts(target: Target) -> bool:
    return target.role in (Role.FUNCTION, Role.METHOD)


def _read_example(reply: str, criterion: Criterion, tests: StoryTests, bench: Workbench) -> _Example | None:
    """Return a reply's test with the checks that the criterion supports, or None if it has none."""
    code = read_implementation(reply)
    test = code and next((node for node in code.tree.body if isinstance(node, ast.FunctionDef)), None)
    if not test:
        return None
    start = next((at for at, node in enumerate(test.body) if isinstance(node, ast.Assert | ast.With)), 0)
    set_up = test.body[:start]
    inputs = {value for node in set_up for value in constants(node)}
    distinct = {ast.dump(node): node for node in test.body[start:]}.values()
    members = {member_name(target) for target in bench.outline.targets if target.owner}
    checks = [
        _approximate(node)
        for node in distinct
        if _is_supported(node, criterion, inputs) and _is_on_topic(node, criterion, members)
    ]
    if not checks:
        return None

    def spell(body: Sequence[ast.stmt]) -> str:
        lines = [line for node in body for line in ast.unparse(node).split("\n")] or ["pass"]
        function = "\n    ".join([f"def {function_name(criterion)}():", *lines])
        return "\n".join([*_list_imports(function, tests, bench), "", "", function, ""])

    return _Example(spell([*set_up, *checks]), spell(set_up))


def _is_supported(check: ast.stmt, criterion: Criterion, inputs: set[Decimal | str]) -> bool:
    """Say whether a check expects only an exception that the criterion names, or values that it or the set-up has."""
    if isinstance(check, ast.With):
        raised = re.fullmatch(r"pytest\.raises\((\w+)\)", ast.unparse(check.items[0]))
        return raised is not None and raised[1] in criterion.wording
    if not isinstance(check, ast.Assert):
        return False
    text, values = re.sub(r"(?<=\d)_(?=\d)", "", criterion.text), set(constants(check.test))
    is_sum = any(isinstance(node, ast.BinOp) for node in ast.walk(check))
    if not is_sum and values & set(map(Decimal, _CHANGE.findall(text))):
        return False  # "increases by 100" does not say what it comes to
    values -= {*inputs, Decimal(0), Decimal(1)}
    return values == read_terms(replace(criterion, text=text)).find_named(values)


def _is_on_topic(check: ast.stmt, criterion: Criterion, members: set[str]) -> bool:
    """Say whether the criterion has a word of each member that an assertion reads, or it checks for an exception."""
    read = {node.attr for node in ast.walk(check) if isinstance(node, ast.Attribute)} & members
    words = set(stems(criterion.wording))
    return isinstance(check, ast.With) or all(
        words.intersection(stems(name)) or name in criterion.text for name in read
    )


def _approximate(check: ast.stmt) -> ast.stmt:
    """Return a check that compares with a float as one that allows for binary fractions."""
    match check:
        case ast.Assert(test=ast.Compare(left=left, ops=[ast.Eq()], comparators=[ast.Constant(value=float(number))])):
            return ast.parse(f"assert {ast.unparse(left)} == pytest.approx({number!r})").body[0]
    return check


def _list_imports(function: str, tests: StoryTests, bench: Workbench) -> Iterator[str]:
    used = set(re.findall(r"(?<![.\w])\w+", function))
    offered = _STANDARD | {name: module for module, name in reversed(list_imports(bench.context(tests)))}
    yield "import pytest"
    yield from (f"from {module} import {name}" for name, module in offered.items() if name in used)


def _screen(examples: Mapping[str, _Example], tests: StoryTests, bench: Workbench) -> dict[str, CandidateTest]:
    """Return each example's test, with a fault if it has an error of its own or its made-up set-up is refused."""
    read = {name: read_module(example.whole, tests, bench).candidates[0] for name, example in examples.items()}
    tried = dict(zip(read, try_candidates([*read.values()], bench.application), strict=True))
    files = {name: f"test_set_up_{at}.py" for at, name in enumerate(tried) if not tried[name].fault}
    if not files:
        return tried
    ids = {name: f"{file}::{tried[name].name}" for name, file in files.items()}
    with bench.application.trial({file: examples[name].set_up for name, file in files.items()}) as trial:
        results = trial.run_all([*ids.values()])
    refused = {name: results[test] for name, test in ids.items() if results[test].ending is not Ending.PASSED}
    return tried | {
        name: replace(tried[name], fault=f"its set-up failed ({result.message})") for name, result in refused.items()
    }
