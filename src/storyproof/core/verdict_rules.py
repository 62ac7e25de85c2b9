"""The decisions of a verification: a criterion's verdict, and what fails a run."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from storyproof.core.audit_findings import FindingAnswer, FindingKind
from storyproof.core.verdicts import (
    Basis,
    CheckResult,
    CriterionResult,
    CriterionToJudge,
    MutantResult,
    Outcome,
    Verdict,
    without_parameters,
)

DEFAULT_FAIL_ON = frozenset({Verdict.STALE, Verdict.VIOLATED, Verdict.DISPUTED, Verdict.BLOCKED})
# The same words for every criterion and language, so that a report says them once.
_NO_TEST = "no test is linked; `storyproof link` suggests existing tests, and `storyproof prove` writes new ones"


@dataclass(frozen=True)
class Strength:
    """What is known of how well a criterion's passing tests check the code.

    `kills` counts mutants seen to fail its own assertions. `survivors` are those that bear on it and that its tests
    pass with, and `remedy` says what to do about the first. `incomplete` says why not every mutant that bears on it was
    tried, or why there was none.
    """

    checks_values: bool = True
    kills: int = 0
    survivors: tuple[MutantResult, ...] = ()
    incomplete: str = ""
    remedy: str = ""


class _Judgement(NamedTuple):
    verdict: Verdict
    reason: str


def combine_repeats(repeats: Collection[Outcome]) -> Outcome:
    """Sum up the repeats of one test."""
    kinds = set(repeats)
    return kinds.pop() if len(kinds) == 1 else Outcome.FLAKY


def judge(to_judge: CriterionToJudge, tests: Sequence[CheckResult], strength: Strength) -> CriterionResult:
    """Give the first verdict that fits."""
    verdict, reason = (
        _judge_outcomes(to_judge, tests)
        or _judge_strength(to_judge, tests, strength)
        or _judge_success(tests, strength)
    )
    if lost := verdict is Verdict.UNTESTED and to_judge.had_tests:
        reason = f"it has lost its tests, so restore them or run verify --confirm: {reason}"
    reason = " ".join(reason.splitlines())
    return CriterionResult(to_judge.criterion, verdict, reason, tuple(tests), strength.survivors, lost_tests=lost)


def needs_mutants(to_judge: CriterionToJudge, tests: Sequence[CheckResult]) -> bool:
    """Whether the criterion's tests ran and passed, so that only their strength is left to judge."""
    return _judge_outcomes(to_judge, tests) is None and _judge_unconfirmed(to_judge, tests) is None


def _judge_outcomes(to_judge: CriterionToJudge, tests: Sequence[CheckResult]) -> _Judgement | None:
    if to_judge.misplaced:
        return _Judgement(Verdict.STALE, to_judge.misplaced)
    if to_judge.stale:
        return _Judgement(
            Verdict.STALE, "its text changed after its tests were written; update them, or run verify --confirm"
        )
    if alarm := _judge_failures(to_judge, _with_outcome(tests, Outcome.FAILED)) or _judge_contradictions(
        to_judge, tests
    ):
        return alarm
    # A test that is only suggested, and cannot run, takes nothing from those that can.
    counted = [test for test in tests if to_judge.trusts(test.id)] if _with_outcome(tests, Outcome.PASSED) else tests
    for verdict, outcome in ((Verdict.FLAKY, Outcome.FLAKY), (Verdict.BLOCKED, Outcome.BLOCKED)):
        if affected := _with_outcome(counted, outcome):
            return _Judgement(verdict, _message(affected[0]))
    if _with_outcome(tests, Outcome.PASSED):
        return None
    if tests:
        return _Judgement(Verdict.UNTESTED, _with_cause("every test was skipped", tests[0]))
    return _Judgement(Verdict.UNTESTED, to_judge.gaps[0] if to_judge.gaps else _NO_TEST)


def _judge_failures(to_judge: CriterionToJudge, failed: Sequence[CheckResult]) -> _Judgement | None:
    """Judge failed tests. A failure is a violation only if neither its expected values nor its link are a guess."""
    if certain := [test for test in failed if test.basis is not Basis.MODEL and to_judge.is_vouched_for(test.id)]:
        return _Judgement(Verdict.VIOLATED, _message(certain[0]))
    if not failed:
        return None
    test = min(failed, key=lambda test: (not to_judge.trusts(test.id), not test.regression))
    doubt = "" if to_judge.is_vouched_for(test.id) else "; no person has confirmed the link"
    return _Judgement(Verdict.DISPUTED, _message(test) + doubt)


def _judge_contradictions(to_judge: CriterionToJudge, tests: Sequence[CheckResult]) -> _Judgement | None:
    """Judge passing tests that expect what the criterion rules out. Once a person agrees, that is a violation."""
    passing = {without_parameters(test.id) for test in _with_outcome(tests, Outcome.PASSED)}
    found = [one for one in to_judge.findings if one.kind is FindingKind.CONTRADICTION and one.test in passing]
    if upheld := [finding for finding in found if finding.answer is FindingAnswer.UPHELD]:
        return _Judgement(Verdict.VIOLATED, upheld[0].reason)
    return _Judgement(Verdict.DISPUTED, found[0].reason) if found else None


def _judge_unconfirmed(to_judge: CriterionToJudge, tests: Sequence[CheckResult]) -> _Judgement | None:
    passed = _with_outcome(tests, Outcome.PASSED)
    if any(to_judge.trusts(test.id) for test in passed):
        return None
    passing = "1 test passes" if len(passed) == 1 else f"{len(passed)} tests pass"
    return _Judgement(Verdict.WEAK, f"{passing}, but nobody has confirmed the suggested link; see `storyproof link`")


def _message(test: CheckResult) -> str:
    return test.message or f"{test.id} {test.outcome}"


def _judge_strength(to_judge: CriterionToJudge, tests: Sequence[CheckResult], strength: Strength) -> _Judgement | None:
    if unconfirmed := _judge_unconfirmed(to_judge, tests):
        return unconfirmed
    if gaps := [*to_judge.gaps, *(finding.reason for finding in to_judge.findings)]:
        return _Judgement(Verdict.WEAK, gaps[0])
    if skipped := [test for test in _with_outcome(tests, Outcome.SKIPPED) if to_judge.trusts(test.id)]:
        reason = _with_cause(f"{len(skipped)} of {len(tests)} tests skipped", skipped[0])
        return _Judgement(Verdict.WEAK, f"{reason}; make {skipped[0].id} run")
    if not strength.checks_values:
        return _Judgement(Verdict.WEAK, "its tests check no value; assert the result that it states")
    if strength.survivors:
        first, count = strength.survivors[0], len(strength.survivors)
        place = f"{first.file}:{first.line}"
        reason = f"a mutant survives at {place}" if count == 1 else f"{count} mutants survive, the first at {place}"
        return _Judgement(Verdict.WEAK, f"{reason}; {strength.remedy}" if strength.remedy else reason)
    if not strength.kills and not strength.incomplete:
        return _Judgement(
            Verdict.WEAK, "its assertions kill no mutant that bears on it; assert the result that it states"
        )
    if to_judge.doubts and not strength.incomplete:
        remedy = "mend the test, or dismiss this with `storyproof audit`"
        return _Judgement(Verdict.WEAK, f"{to_judge.doubts[0].reason}; {remedy}")
    return None


def _judge_success(tests: Sequence[CheckResult], strength: Strength) -> _Judgement:
    passing = "1 test passes" if len(tests) == 1 else f"{len(tests)} tests pass"
    if strength.incomplete:
        return _Judgement(Verdict.PASSED, f"{passing}; {strength.incomplete}")
    return _Judgement(Verdict.PROVEN, f"{passing}; its assertions kill mutants, and none survives")


def _with_outcome(tests: Sequence[CheckResult], outcome: Outcome) -> list[CheckResult]:
    return [test for test in tests if test.outcome is outcome]


def _with_cause(reason: str, test: CheckResult) -> str:
    return f"{reason}: {test.message}" if test.message else reason


def select_failing(
    results: Iterable[CriterionResult], fail_on: Collection[Verdict] | None = None
) -> tuple[CriterionResult, ...]:
    """Pick the results that fail a run. By default so do lost tests, and so does a run that tested nothing."""
    results = tuple(results)
    if fail_on is not None:
        return tuple(result for result in results if result.verdict in fail_on)
    if all(result.verdict is Verdict.UNTESTED for result in results):
        return results
    return tuple(result for result in results if result.verdict in DEFAULT_FAIL_ON or result.lost_tests)
