"""Runs tests against mutants, no more of them than the verdicts need."""

import re
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from storyproof.domain.verdicts import MutantStatus, Outcome
from storyproof.sandbox import Session
from storyproof.sandbox.results import Ending, Replacement, Result
from storyproof.verify.baseline import Baseline
from storyproof.verify.reach import Site

# A mutant that is wrongly taken for an endless loop hides a survivor, so the limit leaves room for a busy machine.
_SPARE_SECONDS = 2.0
_SLOWDOWN = 10


@dataclass(eq=False)
class Trial:
    """What has been seen of one mutant. `status` is None until its tests have run."""

    site: Site
    status: MutantStatus | None = None
    killers: set[str] = field(default_factory=set)
    tried: set[str] = field(default_factory=set)

    @property
    def replacement(self) -> Replacement:
        """The mutated file."""
        return Replacement(self.site.module.path, self.site.mutant.source)


class Jury:
    """The tests that can judge mutants.

    A passing test notices a mutant by failing. A test that always fails in the same way notices one by doing anything
    else; without it, the mutants around a real bug would survive and weaken innocent criteria.
    """

    def __init__(
        self,
        session: Session,
        baselines: Sequence[Baseline],
        is_own_assertion: Callable[[Result], bool],
        deadline: float,
    ) -> None:
        self._session = session
        self._tests = {b.test.id: b for b in baselines}
        self._passing = {test for test, b in self._tests.items() if b.result.outcome is Outcome.PASSED}
        self._slowest = max((b.result.seconds for b in baselines), default=0)
        self._is_own_assertion = is_own_assertion
        self._deadline = deadline
        self._standalone: dict[tuple[str, ...], bool] = {}

    @property
    def out_of_time(self) -> bool:
        """Whether the time for mutants is spent."""
        return time.monotonic() >= self._deadline

    def criteria_of(self, tests: Collection[str]) -> set[str]:
        """The criteria that these tests are marked with."""
        return {criterion for test in tests for criterion in self._tests[test].test.criteria}

    def decide(self, trial: Trial) -> Trial:
        """Run the tests that reach the mutant until one notices it."""
        if not trial.site.tests:
            trial.status = MutantStatus.UNCOVERED
        elif not self.out_of_time:
            failing = trial.site.tests - self._passing
            if passing := trial.site.tests & self._passing:
                trial.status = self._run(trial, passing, stop_early=True)
            if failing and (not passing or trial.status is MutantStatus.SURVIVED):
                trial.status = self._run(trial, failing, stop_early=False)
        return trial

    def ask(self, trial: Trial, criteria: Collection[str]) -> bool:
        """Find out which of the criteria kill a mutant that is already dead. It is false if there was no time."""
        open_criteria = set(criteria) - trial.killers
        tests = {t for t in (trial.site.tests & self._passing) - trial.tried if self.criteria_of([t]) & open_criteria}
        if not tests or trial.status is not MutantStatus.KILLED:
            return True
        if self.out_of_time:
            return False
        self._run(trial, tests, stop_early=False)
        return True

    def _run(self, trial: Trial, tests: Collection[str], *, stop_early: bool) -> MutantStatus | None:
        """Note the killers among these tests, and give the mutant's fate unless the run says nothing of it."""
        ids = tuple(test for test in self._tests if test in tests)
        if not self._stand_alone(ids):
            ids, stop_early = tuple(self._tests), False
            if not self._stand_alone(ids):
                return None
        batch = self._session.run(ids, replacement=trial.replacement, stop_early=stop_early, timeout=self._limits(ids))
        noticed = [result for result in batch.results if self._differs(result)]
        trial.tried.update(result.id for result in batch.results)
        trial.killers |= self.criteria_of(
            [r.id for r in noticed if r.id in self._passing and self._is_own_assertion(r)]
        )
        if noticed:
            return MutantStatus.TIMEOUT if noticed[0].ending is Ending.TIMEOUT else MutantStatus.KILLED
        return MutantStatus.SURVIVED if batch.applied else None

    def _stand_alone(self, ids: tuple[str, ...]) -> bool:
        """Whether these tests behave without the others. One that needs an earlier test would "kill" every mutant."""
        if ids not in self._standalone:
            results = self._session.run(ids, timeout=self._limits(ids)).results
            self._standalone[ids] = not any(self._differs(result) for result in results)
        return self._standalone[ids]

    def _limits(self, ids: Sequence[str]) -> dict[str, float]:
        # Whichever test runs first pays for the fixtures that all share.
        return {test: _SPARE_SECONDS + 2 * self._slowest + _SLOWDOWN * self._tests[test].result.seconds for test in ids}

    def _differs(self, result: Result) -> bool:
        if result.id in self._passing:
            return result.ending not in (Ending.PASSED, Ending.SKIPPED)
        usual = self._tests[result.id].failure
        if result.problem is None:
            return True
        return usual is not None and _without_addresses(result.problem.message) != _without_addresses(usual)


def can_judge(baseline: Baseline) -> bool:
    """Whether a test does the same on every repeat, so that a change in it is the mutant's doing."""
    return baseline.result.outcome in (Outcome.PASSED, Outcome.FAILED)


def _without_addresses(message: str) -> str:
    return re.sub(r"0x[0-9a-f]+", "", message)
