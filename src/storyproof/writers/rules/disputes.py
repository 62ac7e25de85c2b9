"""Groups generated tests by the rule behind them, so that a person answers once for each rule."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from storyproof.core.rules import ADJUSTMENTS, Rule
from storyproof.core.signatures import Role
from storyproof.core.story import Criterion, Story
from storyproof.core.values import Call, Scenario, source
from storyproof.core.verdicts import Basis, CheckResult, Outcome, ScenarioStep, Verdict
from storyproof.english.rule_syntax import spell_rule
from storyproof.inputs.parts import measure_complexity
from storyproof.writers.checks.check import Check, CheckKind
from storyproof.writers.rules.cross_checks import with_defaults
from storyproof.writers.rules.rulebook import Expected, Rulebook

_RESULT = re.compile(r".*\b(?:returned|(raised)) (.*), (?:expected|which) ")


@dataclass(frozen=True)
class FailedCheck:
    """One test, by its id in the lock. `check` is what it was rendered from, if a rule gave it.

    It has failed, unless it `passed` and is under review all the same. `basis` is the one that it was judged by.
    `line` is where a test that was written freely failed, and `steps` what a scenario did until then.
    """

    test: str
    criterion: str
    fingerprint: str
    message: str
    regression: bool = False
    check: Check | None = None
    basis: Basis = Basis.MODEL
    passed: bool = False
    line: str = ""
    steps: tuple[ScenarioStep, ...] = field(default=(), compare=False)
    compared: str = field(default="", compare=False)  # `line` with the values that it had

    @property
    def file(self) -> str:
        return self.test.partition("::")[0]

    @property
    def function(self) -> str:
        return self.test.partition("::")[2].partition("[")[0]

    @property
    def row(self) -> str:
        return self.test.partition("::")[2].partition("[")[2].removesuffix("]")

    @property
    def input(self) -> str:
        if (check := self.check) is None:
            return self.test.partition("::")[2]
        reading = (Call(check.observer),) if check.observer else ()
        part = f".{check.part}" if check.part and not check.observer else ""
        return f"{Scenario((*check.setup, check.call, *reading))}{part}"

    @property
    def expected(self) -> str:
        """Empty for a test that was written freely: its source says what it expects."""
        if (check := self.check) is None:
            return ""
        value, other = source(check.expected), Scenario((check.other or check.call,))
        return {
            CheckKind.EQUALS: f"raises {check.raises}, then {value}" if check.raises else value,
            CheckKind.DIFFERS: f"anything but {value}",
            CheckKind.RAISES: f"raises {check.raises}",
            CheckKind.ACCEPTS: "no error",
            CheckKind.AT_MOST: f"at most {value}",
            CheckKind.AT_LEAST: f"at least {value}",
            CheckKind.EXCEEDS_BY: f"{other} plus {value}",
            CheckKind.TIMES: f"{other} times {value}",
        }[check.claimed]

    @property
    def actual(self) -> str:
        if self.passed:
            return "as expected"
        if self.check is None:
            return self.message
        if found := _RESULT.match(self.message):
            return f"raises {found[2]}" if found[1] else found[2]
        return f"raises {self.message}" if re.match(r"[\w.]+(: |$)", self.message) else self.message

    def as_json(self) -> dict[str, Any]:
        facts = {name: getattr(self, name) for name in ("test", "input", "expected", "actual", "regression")}
        return facts | {"line": self.line, "steps": [asdict(step) for step in self.steps]}


@dataclass(frozen=True, kw_only=True)
class RuleResult(FailedCheck):
    """How one test that a rule gave has fared."""

    check: Check

    @classmethod
    def of(cls, result: CheckResult, test: str, fingerprint: str, check: Check) -> Self:
        """Make the result of one test from how it ended and the check behind it."""
        passed, criterion = result.outcome is Outcome.PASSED, check.rule.criterion
        return cls(test, criterion, fingerprint, result.message, result.regression, result.basis, passed, check=check)

    @property
    def raised(self) -> str:
        """The name of the exception that it failed by, if it did."""
        found = re.match(r"raises (?:[\w.]*\.)?(\w+)", self.actual)
        return found[1] if found else "" if self.passed or _RESULT.match(self.message) else "an error"


@dataclass(frozen=True)
class Dispute:
    """The failures of one `rule`, the smallest first, or those of one test function whose text is `source`."""

    story: Story
    criterion: Criterion
    rule: Rule | None
    failures: tuple[FailedCheck, ...]
    source: str = ""
    question: str | None = None  # what was asked of the author, if the story was found unclear

    @property
    def verdict(self) -> Verdict:
        """What its tests make of the criterion."""
        bases = {failure.basis for failure in self.failures if not failure.passed}
        return Verdict.VIOLATED if bases - {Basis.MODEL} else Verdict.DISPUTED if bases else Verdict.PASSED

    @property
    def is_read(self) -> bool:
        """Whether it is about what code read in the story, with no guess that could be taken back by itself."""
        return any(failure.check and failure.check.basis is Basis.STORY for failure in self.failures)

    @property
    def id(self) -> str:
        """`SHOP-12/AC2.1` for a rule, `SHOP-12/AC2:test_name` for a test."""
        return f"{self.story.key}/{self.rule.id}" if self.rule else f"{self.criterion.id}:{self.about}"

    @property
    def about(self) -> str:
        """What a decision on it is filed under."""
        return spell_rule(self.rule) if self.rule else self.failures[0].function

    @property
    def doubt(self) -> str:
        """Where its tests came from, and so how they could be wrong."""
        if self.rule is None:
            return "a model wrote this test" if self.failures[0].basis is Basis.MODEL else "code wrote this test"
        if self.is_read and self.verdict is Verdict.DISPUTED:
            return "code read this rule, but it fails on all its inputs or by an exception"
        if self.is_read:
            return "code read this rule in the story"
        if self.rule.basis is Basis.MODEL:
            return "a model gave this rule"
        return "the rule stands, but how it combines with the others at these inputs is a guess"

    def is_named(self, name: str) -> bool:
        """Say whether a name is its id, its criterion's or one of its tests', with or without the story or the file."""
        names = {self.id, self.criterion.id, *(failure.test for failure in self.failures)}
        names |= {full.removeprefix(f"{self.story.key}/") for full in names} | {f.function for f in self.failures}
        return name.casefold() in {known.casefold() for known in names}

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "criterion": self.criterion.id,
            "text": self.criterion.wording,
            "rule": self.rule and self.rule.in_words(),
            "rule_source": self.rule and self.about,
            "test_source": self.source or None,
            "doubt": self.doubt,
            "verdict": self.verdict,
            "question": self.question,
            **self.failures[0].as_json(),
            "failures": [failure.as_json() for failure in self.failures],
        }


def group_failures(story: Story, rules: Sequence[Rule], failures: Sequence[FailedCheck]) -> Iterator[Dispute]:
    """Yield a story's disputes in the order of its criteria, each rule before those that adjust it."""
    failing = {failure.check.rule for failure in failures if failure.check and not failure.passed}
    suspects = {rule for rule in failing if rule.basis is Basis.MODEL}
    groups: dict[tuple[str, Rule | str], list[FailedCheck]] = {}
    for failure in failures:
        rule = failure.check and _find_blamed_rule(failure.check, rules, suspects)
        key = (rule.criterion, rule) if rule else (failure.criterion, f"{failure.file}::{failure.function}")
        groups.setdefault(key, []).append(failure)
    for criterion in story.criteria:
        own = [(subject, group) for (name, subject), group in groups.items() if name == criterion.id]
        for subject, group in sorted(own, key=lambda entry: getattr(entry[0], "effect", None) in ADJUSTMENTS):
            rule = subject if isinstance(subject, Rule) else None
            yield Dispute(
                story, criterion, rule, tuple(sorted(group, key=lambda failure: _measure_size(failure, rule)))
            )


def _find_blamed_rule(check: Check, rules: Sequence[Rule], suspects: set[Rule]) -> Rule:
    """Return a check's own rule, unless that is sound and only builds on a guess that fails its own tests too."""
    target = check.call.target
    if check.rule.basis is Basis.MODEL or target.role is not Role.FUNCTION or check.raises:
        return check.rule
    expected = Rulebook(target, rules).expect(with_defaults(dict(check.call.arguments), target), check.part)
    used = (*expected.rules, *expected.relied_on) if isinstance(expected, Expected) else ()
    return next((rule for rule in used if rule in suspects), check.rule)


def _measure_size(failure: FailedCheck, rule: Rule | None) -> tuple[bool, int, float]:
    if (check := failure.check) is None:
        return False, 0, len(failure.test)
    arguments = [value for call in (*check.setup, check.call) for _, value in call.arguments]
    return check.rule != rule, len(check.setup), sum(map(measure_complexity, arguments))
