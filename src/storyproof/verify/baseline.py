"""Runs the marked tests on the code as it is, several times, and sums up each test."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from storyproof.domain.judgement import outcome_of
from storyproof.domain.progress import OnProgress, Progress
from storyproof.domain.verdicts import Basis, CheckResult, Outcome, Provenance
from storyproof.sandbox import Session
from storyproof.sandbox.results import CollectedTest, CollectionError, Ending, Lines, Problem, Result

_OUTCOMES = {
    Ending.PASSED: Outcome.PASSED,
    Ending.SKIPPED: Outcome.SKIPPED,
    Ending.ASSERTION: Outcome.FAILED,
    Ending.EXCEPTION: Outcome.FAILED,
}
_LONGEST_MESSAGE = 300
_TRACING_SLOWDOWN = 20


@dataclass(frozen=True)
class Baseline:
    """One test on the unchanged code. `failure` is its message if that was the same on every repeat."""

    test: CollectedTest
    result: CheckResult
    lines: Lines
    failure: str | None = None


def run_baseline(
    session: Session,
    tests: Sequence[CollectedTest],
    *,
    provenance: Callable[[str], Provenance],
    repeats: int,
    coverage: bool,
    timeout: float,
    on_progress: OnProgress,
) -> list[Baseline]:
    """Run each test `repeats` times, each time in a fresh process. One that timed out is not waited for again."""
    runs: dict[str, list[Result]] = {test.id: [] for test in tests}
    for repeat in range(repeats):
        on_progress(Progress("Running tests", repeat, repeats, "repeats"))
        ids = [name for name, past in runs.items() if not any(run.ending is Ending.TIMEOUT for run in past)]
        # Tracing slows code down, so it comes last, when the time that each test needs is known.
        traced = coverage and repeat == repeats - 1
        limits = {name: max([timeout, *(_TRACING_SLOWDOWN * run.seconds for run in runs[name])]) for name in ids}
        if ids:
            for result in session.run(ids, coverage=traced, timeout=limits if traced else None).results:
                runs[result.id].append(result)
    on_progress(Progress("Running tests", repeats, repeats, "repeats"))
    return [_summed_up(test, runs[test.id], provenance(test.id)) for test in tests]


def _summed_up(test: CollectedTest, runs: Sequence[Result], provenance: Provenance) -> Baseline:
    outcomes = [_OUTCOMES.get(run.ending, Outcome.BLOCKED) for run in runs]
    outcome = outcome_of(outcomes)
    troubled = [run for run in runs if run.ending is not Ending.PASSED]
    problem = next((run.problem for run in troubled if run.problem), None)
    message = one_line(problem, test.id) if problem else ""
    if outcome is Outcome.FLAKY:
        message = f"{test.id} passed {outcomes.count(Outcome.PASSED)} of {len(runs)} runs: {message}".rstrip(": ")
    result = CheckResult(
        id=test.id,
        criteria=test.criteria,
        outcome=outcome,
        basis=provenance.basis,
        message=message,
        detail=problem.traceback if problem else "",
        seconds=min(run.seconds for run in runs),
        regression=outcome is Outcome.FAILED and provenance.ever_passed,
    )
    failures = {run.problem.message if run.problem else None for run in runs}
    return Baseline(test, result, runs[-1].lines, failures.pop() if len(failures) == 1 else None)


def uncollected(errors: Sequence[CollectionError], marks: Mapping[str, Sequence[str]]) -> Iterator[CheckResult]:
    """Stand a result in for each file that gave no tests. `marks` are the criteria in each file's text."""
    for file, criteria in marks.items():
        error = next((error for error in errors if Path(file).is_relative_to(error.file)), None)
        if error and criteria:
            skipped = error.ending is Ending.SKIPPED
            message = one_line(error.problem)
            yield CheckResult(
                id=file,
                criteria=tuple(criteria),
                outcome=Outcome.SKIPPED if skipped else Outcome.BLOCKED,
                basis=Basis.PERSON,
                message=message if skipped else f"{file} could not be collected: {message}",
                detail=error.problem.traceback,
            )


def one_line(problem: Problem, test_id: str = "") -> str:
    """Say what went wrong. An assertion's own message stands alone; pytest's `assert 1 == 2` gets its test's name."""
    text = problem.message.strip().partition("\n")[0].strip()
    text = re.sub(r"^(AssertionError|Failed|Skipped): ", "", text)
    text = re.sub(r"<class '([\w.]+)'>", r"\1", text)
    if test_id and text.startswith(("assert ", "DID NOT RAISE")):
        text = f"{test_id.partition('::')[2]}: {text}"
    elif test_id and text == problem.type:  # an exception without a message
        text = f"{test_id.partition('::')[2]} raised {text}"
    return text if len(text) <= _LONGEST_MESSAGE else text[: _LONGEST_MESSAGE - 1] + "…"
