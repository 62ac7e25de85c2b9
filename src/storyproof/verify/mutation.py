"""Tries mutants against the passing tests, and charges each criterion with those that weaken it.

`verify.relevance` defines a criterion's targets, and its deciding and maybe-deciding mutants. To *charge* a criterion
with a mutant is to report that mutant as the reason why the criterion is `weak`. A criterion is charged with:

1. One mutant of a target of which its own tests kill none. Another criterion's test cannot prove what this one states.
2. A deciding mutant that no test kills.
3. A maybe-deciding mutant that no test kills, if its own assertions kill another mutant of the same expression.
4. A survivor whose exposing input its rules cover. That charge replaces the others.

Invariants:

- A survivor that may be equivalent to the original is charged to nobody.
- A criterion with a relevant mutant that could not be tried is *incomplete*, and so is never `proven`.
- Mutants that are relevant to no criterion are tried only as far as that is cheap. Their survivors become questions for
  the story's author, and weaken a criterion only by rule 4.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from storyproof.core.faults import Fault
from storyproof.core.progress import OnProgress, Progress
from storyproof.core.story import Criterion
from storyproof.core.verdict_rules import Strength
from storyproof.core.verdicts import CheckResult, MutantResult, MutantStatus, Outcome
from storyproof.english.criterion_terms import read_terms
from storyproof.runners.base import Covering, Mutant, MutantTrial, Runner, SurvivorFinding
from storyproof.verify.advice import advise_on, question_for_author
from storyproof.verify.mutant_trials import MutantTrials
from storyproof.verify.relevance import Relevance, Target, is_limit

CriterionTarget: TypeAlias = tuple[str, Target]  # a criterion's id, and one of its targets

_ROUND_SIZES = (1, 1, 1, 2, 3, 6)  # how many of a target's mutants are tried together
_REMOVALS = (Fault.WRITE, Fault.STATEMENT)  # that a statement matters does not show that its details do
_QUICK_TEST_SECONDS = 0.004
_EXTRA_RUNS_IF_QUICK, _EXTRA_RUNS_PER_TEST, _FEWEST_EXTRA_RUNS, _RUNS_PER_IMPORT = 5000, 2, 40, 4


@dataclass(frozen=True)
class MutationResults:
    """The mutants that have a status, the strength of each criterion's tests, and how many mutants got no status."""

    mutants: tuple[MutantResult, ...]
    strengths: Mapping[str, Strength]
    untried: int = 0


class MutationRun:
    """One run's mutants against its tests.

    `stable_tests` do the same on every repeat. `candidates` are the criteria that may yet be proven, and those in
    `skipped` get no mutants.
    """

    def __init__(
        self,
        runner: Runner,
        trials: MutantTrials,
        mutants: Sequence[Mutant],
        stable_tests: Sequence[CheckResult],
        criteria: Mapping[str, Criterion],
        *,
        candidates: Collection[str],
        skipped: Collection[str],
        covering: Covering | None,
        on_progress: OnProgress,
    ) -> None:
        self._runner, self._trials, self._records = runner, trials, trials.records
        self._mutants, self._stable_tests, self._criteria = mutants, stable_tests, criteria
        self._covering, self._on_progress = covering, on_progress
        tests: dict[str, set[str]] = defaultdict(set)
        self._passing: dict[str, set[str]] = defaultdict(set)
        for test in stable_tests:
            for criterion in criteria.keys() & test.criteria:
                tests[criterion].add(test.id)
                if test.outcome is Outcome.PASSED:
                    self._passing[criterion].add(test.id)
        self._relevance = Relevance({name: read_terms(criteria[name]) for name in tests}, tests, mutants)
        self._candidates = {
            name: relevant
            for name in candidates
            if name not in skipped and (relevant := self._relevance.criteria.get(name))
        }
        self._by_expression: dict[tuple[Path, tuple[int, int]], list[Mutant]] = defaultdict(list)
        for mutant in mutants:
            self._by_expression[_expression(mutant)].append(mutant)
        self._findings: dict[Mutant, SurvivorFinding] = {}
        self._charged: dict[Mutant, set[str]] = defaultdict(set)
        self._incomplete: set[str] = set()

    def run(self) -> MutationResults:
        """Try the targets, then all other relevant mutants, then some of the rest, and charge the survivors."""
        missed = self._try_targets(
            [(name, target) for name, relevant in self._candidates.items() for target in relevant.targets]
        )
        relevant_to = self._relevant_mutants()
        self._trials.decide(
            relevant_to, {m: frozenset[str]().union(*map(self._passing.__getitem__, c)) for m, c in relevant_to.items()}
        )
        self._incomplete.update(*(criteria for mutant, criteria in relevant_to.items() if self._status(mutant) is None))
        examples = dict(self._missed_examples(missed))
        for criterion, mutant in examples.items():
            self._charged[mutant].add(criterion)
        self._trials.decide(self._unrelated_mutants(relevant_to))
        survivors = [mutant for mutant in self._mutants if self._status(mutant) is MutantStatus.SURVIVED]
        for done, survivor in enumerate(survivors, 1):
            self._examine(survivor)
            self._on_progress(Progress("Examining survivors", done, len(survivors), "mutants"))
        self._charge(
            [survivor for survivor in survivors if not self._findings[survivor].possibly_equivalent], relevant_to
        )
        without_kills = {criterion for criterion, target in missed if target.is_whole}
        return self._build_results(
            without_kills, examples, untried=sum(record.is_abandoned for record in self._records.values())
        )

    def _status(self, mutant: Mutant) -> MutantStatus | None:
        return self._records[mutant].status if mutant in self._records else None

    def _killers(self, mutant: Mutant, *, by_assertion: bool = True) -> frozenset[str]:
        record = self._records.get(mutant)
        tests = () if record is None else record.asserted_by if by_assertion else record.killed_by
        return self._relevance.criteria_of(frozenset(tests))

    def _is_killed_by(self, criterion: str, mutant: Mutant) -> bool:
        return criterion in self._killers(mutant, by_assertion=False)

    def _siblings_of(self, mutant: Mutant) -> list[Mutant]:
        """Return the changes to a mutant's expression, except the one that replaces all of it by None."""
        return [m for m in self._by_expression[_expression(mutant)] if m.fault is not Fault.RESULT]

    def _try_targets(self, pairs: Sequence[CriterionTarget]) -> list[CriterionTarget]:
        """Try each target's mutants on its criterion's own tests until one is killed. Return the targets not hit."""
        for size in (*_ROUND_SIZES, 0):
            pairs = [pair for pair in pairs if not self._is_hit(*pair)]
            wanted: dict[tuple[Mutant, str], MutantTrial] = {}
            for criterion, target in pairs:
                is_waiting = target.is_whole and size == 1 and any(c == criterion for _, c in wanted)
                for trial in islice(self._open_trials(criterion, target), 0 if is_waiting else size):
                    wanted[trial.mutant, criterion] = trial
            self._trials.run(list(wanted.values()))
        return list(pairs)

    def _is_hit(self, criterion: str, target: Target) -> bool:
        return any(criterion in self._killers(mutant, by_assertion=target.by_assertion) for mutant in target.mutants)

    def _open_trials(self, criterion: str, target: Target) -> Iterator[MutantTrial]:
        """Yield each of a target's mutants with those of the criterion's tests that have not run against it."""
        own = self._passing[criterion]

        met = [m for m in target.mutants if m in self._records and self._records[m].has_run(own)]
        places, faults = {_expression(mutant) for mutant in met}, Counter(mutant.fault for mutant in met)

        def rank(mutant: Mutant) -> tuple[bool, bool, int]:
            # After a crash in one test another may still assert, but something unlike it is the better chance.
            return mutant in met, _expression(mutant) in places, faults[mutant.fault] // 2

        for mutant in sorted(target.mutants, key=rank):
            if tests := tuple(filter(self._records[mutant].is_worth_running, filter(own.__contains__, mutant.tests))):
                yield MutantTrial(mutant, tests)

    def _relevant_mutants(self) -> dict[Mutant, set[str]]:
        """Return the mutants that must get a status, each with the criteria to which it is relevant."""
        found = defaultdict(set)
        for criterion, relevant in self._candidates.items():
            killed = (m for target in relevant.targets for m in target.mutants if criterion in self._killers(m))
            beside = {
                other for mutant in killed if mutant.fault not in _REMOVALS for other in self._siblings_of(mutant)
            }
            for mutant in relevant.deciding | (
                relevant.maybe_deciding if relevant.is_narrow else relevant.maybe_deciding & beside
            ):
                found[mutant].add(criterion)
        return {mutant: found[mutant] for mutant in self._mutants if mutant in found}

    def _missed_examples(self, missed: Sequence[CriterionTarget]) -> Iterator[tuple[str, Mutant]]:
        """Yield, for each criterion with a missed target, a mutant of that target with which all its tests pass."""
        shown = set()
        for criterion, target in missed:
            tried = [mutant for mutant in target.mutants if mutant in self._records]
            if any(self._records[mutant].is_abandoned for mutant in tried):
                self._incomplete.add(criterion)
            elif criterion not in shown and (
                example := next((m for m in tried if self._passes_unnoticed(m, criterion)), None)
            ):
                shown.add(criterion)
                yield criterion, example

    def _passes_unnoticed(self, mutant: Mutant, criterion: str) -> bool:
        """Return whether the criterion's tests pass with a mutant that is not known to be harmless."""
        record, own = self._records[mutant], self._passing[criterion].intersection(mutant.tests)
        if not own or not (record.status is MutantStatus.SURVIVED or own <= record.passed):
            return False
        self._trials.decide([mutant])
        if record.status is None:
            self._incomplete.add(criterion)
            return False
        # Beside a bug that moves a limit, its mutants can all show at inputs that only another criterion speaks of.
        if self._covering and (covered := self._examine(mutant).covered) and criterion not in covered:
            return False
        return record.status is not MutantStatus.SURVIVED or not self._examine(mutant).possibly_equivalent

    def _unrelated_mutants(self, relevant_to: Collection[Mutant]) -> Iterator[Mutant]:
        """Yield as many of the other mutants as are cheap, each statement's first before any statement's second."""
        # Where there are rules these can weaken a criterion, and a verdict must not depend on how busy the machine is.
        is_quick = self._covering is not None or (
            sum(test.seconds for test in self._stable_tests) < _QUICK_TEST_SECONDS * len(self._stable_tests) + 0.05
        )
        runs = (
            _EXTRA_RUNS_IF_QUICK
            if is_quick
            else max(_FEWEST_EXTRA_RUNS, _EXTRA_RUNS_PER_TEST * len(self._stable_tests))
        )
        runs = runs if self._runner.extra_test_runs is None else self._runner.extra_test_runs
        turns: dict[tuple[Path, range], int] = defaultdict(int)
        ranked: list[tuple[bool, int, int, int, Mutant]] = []
        for mutant in self._mutants:
            near = self._relevance.criteria_of(
                mutant.function_tests or frozenset(mutant.tests[: not mutant.is_declaration])
            )
            is_skipped = mutant.only_if_targeted or mutant.is_default or near.isdisjoint(self._candidates)
            if mutant not in relevant_to and not is_skipped:
                turns[mutant.path, mutant.lines] += 1
                cost = len(mutant.tests) + _RUNS_PER_IMPORT * mutant.is_declaration + bool(mutant.tests) * 2
                ranked.append(
                    (not question_for_author(mutant, None), turns[mutant.path, mutant.lines], cost, len(ranked), mutant)
                )
        for _, _, cost, _, mutant in sorted(ranked):
            if cost <= runs:
                runs -= cost
                yield mutant

    def _examine(self, survivor: Mutant) -> SurvivorFinding:
        """Search for an input that exposes a survivor, if tests call its code directly enough for that."""
        if survivor not in self._findings:
            users = [self._relevance.criteria.get(name) for name in self._relevance.criteria_of(survivor.reached_by)]
            is_skipped = survivor.is_plumbing or survivor.only_if_targeted or self._trials.out_of_time
            is_near = self._covering is not None or any(relevant and relevant.is_narrow for relevant in users)
            finding = (
                self._runner.examine(survivor, self._covering) if is_near and not is_skipped else SurvivorFinding()
            )
            # If no change to a number shows, the inputs never came to where it matters.
            if finding.possibly_equivalent and any(
                relevant and relevant.may_hide_number(survivor) for relevant in users
            ):
                is_skipped = all(self._status(m) is not MutantStatus.KILLED for m in self._siblings_of(survivor))
                finding = SurvivorFinding() if is_skipped else finding
            self._findings[survivor] = finding
        return self._findings[survivor]

    def _charge(self, survivors: Sequence[Mutant], relevant_to: Mapping[Mutant, set[str]]) -> None:
        """Charge each survivor to the criteria whose rules cover its exposing input, or else by relevance."""
        doubtful: list[tuple[Mutant, CriterionTarget]] = []
        for survivor in survivors:
            if covered := self._findings[survivor].covered & self._criteria.keys():
                self._charged[survivor] = set(covered)
                continue
            siblings = Target(tuple(m for m in self._siblings_of(survivor) if self._status(m) is MutantStatus.KILLED))
            for criterion in sorted(relevant_to.get(survivor, ())):
                relevant = self._candidates[criterion]
                if relevant.is_enforced_twice(survivor, partial(self._is_killed_by, criterion)):
                    continue
                if survivor in relevant.deciding:
                    self._charged[survivor].add(criterion)
                else:
                    doubtful.append((survivor, (criterion, siblings)))
        missed = set(self._try_targets([pair for _, pair in doubtful]))
        for survivor, (criterion, target) in doubtful:
            if (criterion, target) not in missed:
                self._charged[survivor].add(criterion)
            elif any(self._records[mutant].is_abandoned for mutant in target.mutants):
                self._incomplete.add(criterion)

    def _build_results(
        self, without_kills: Collection[str], examples: Mapping[str, Mutant], untried: int
    ) -> MutationResults:
        """Sum the run up. The criteria `without_kills` killed nothing relevant; `examples` show missed targets."""
        results = {mutant: self._result(mutant, status) for mutant in self._mutants if (status := self._status(mutant))}
        charged: dict[str, list[Mutant]] = defaultdict(list)
        kills: dict[str, int] = defaultdict(int)
        for mutant in sorted(results, key=lambda m: not is_limit(m)):
            for criterion in results[mutant].charged:
                charged[criterion].append(mutant)
            for criterion in set(results[mutant].killers).difference(without_kills):
                kills[criterion] += 1
        cause = "mutation ran out of time" if self._trials.out_of_time else "some mutants could not be tried"
        strengths = {}
        for criterion in self._criteria:
            own = sorted(
                charged[criterion], key=lambda m: (results[m].exposure is None, m is not examples.get(criterion))
            )
            strength = Strength(kills=kills[criterion], survivors=tuple(results[mutant] for mutant in own))
            if own:
                strength = replace(strength, remedy=advise_on(own[0], results[own[0]].exposure))
            if criterion in self._incomplete:
                strength = replace(strength, incomplete=cause)
            elif criterion not in self._candidates or not self._candidates[criterion].targets:
                strength = replace(strength, incomplete="no code that can be mutated is reached")
            strengths[criterion] = strength
        return MutationResults(tuple(results.values()), strengths, untried if self._incomplete else 0)

    def _result(self, mutant: Mutant, status: MutantStatus) -> MutantResult:
        finding, charged = self._findings.get(mutant, SurvivorFinding()), tuple(sorted(self._charged.get(mutant, ())))
        is_uncharged = status is MutantStatus.SURVIVED and not charged and not finding.possibly_equivalent
        is_deciding = is_uncharged and any(mutant in relevant.deciding for relevant in self._candidates.values())
        is_plumbing = is_uncharged and (mutant.is_plumbing or not mutant.reached_by)
        return MutantResult(
            file=self._runner.name_of(mutant.path),
            line=mutant.line,
            status=status,
            diff=mutant.diff,
            killers=tuple(sorted(self._killers(mutant))),
            charged=charged,
            exposure=finding.exposure,
            possibly_equivalent=finding.possibly_equivalent,
            plumbing=is_plumbing,
            question=question_for_author(mutant, finding.exposure)
            if is_uncharged and not (is_plumbing or is_deciding)
            else "",
            fault=mutant.fault.value,
            span=(*mutant.start, *mutant.end),
            replacement=mutant.replacement,
        )


def _expression(mutant: Mutant) -> tuple[Path, tuple[int, int]]:
    return mutant.path, mutant.expression if any(mutant.expression) else (mutant.line, 0)
