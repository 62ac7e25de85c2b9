"""Challenges the passing tests with mutants, and works out what that says about each criterion."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from storyproof.domain.judgement import Strength, charge, names_value
from storyproof.domain.progress import OnProgress, Progress
from storyproof.domain.story import Criterion
from storyproof.domain.verdicts import MutantResult, MutantStatus
from storyproof.sandbox import Session
from storyproof.verify.reach import Site
from storyproof.verify.search import Finding, Search
from storyproof.verify.trials import Jury, Trial


@dataclass(frozen=True)
class Mutation:
    """The mutants that were tried, the strength of each criterion's tests, and how many mutants were left untried."""

    mutants: tuple[MutantResult, ...]
    strengths: Mapping[str, Strength]
    untried: int = 0


def mutate(
    session: Session,
    sites: Sequence[Site],
    *,
    jury: Jury,
    search: Search,
    criteria: Mapping[str, Criterion],
    candidates: Collection[str],
    unmutable: Mapping[str, str],
    spared: Mapping[str, str],
    project_root: Path,
    on_progress: OnProgress,
) -> Mutation:
    """Try every mutant, see that each of the `candidates` for `proven` has a kill of its own, and charge survivors.

    `unmutable` gives the reason for each criterion that reaches code of which no mutants could be made, and
    `spared` for each that is not to be challenged.
    """
    if spared:
        sites = [site for site in sites if jury.criteria_of(site.visitors) - spared.keys()]
        candidates = [criterion for criterion in candidates if criterion not in spared]
    sites = [site for site in sites if not site.mutant.is_default or _is_promised(site, jury, criteria)]
    trials = [Trial(site) for site in sites]
    for done, _ in enumerate(session.map(jury.decide, trials), 1):
        on_progress(Progress("Trying mutants", done, len(trials), "mutants"))
    unsettled = {c for trial in trials if trial.status is None for c in jury.criteria_of(trial.site.visitors)}
    unsettled |= {criterion for criterion in candidates if not _seek_kill(criterion, trials, jury)}

    survivors = [trial for trial in trials if trial.status is MutantStatus.SURVIVED]
    siblings = defaultdict(list)
    for trial in trials:
        siblings[trial.site.module, trial.site.mutant.expression].append(trial)
    findings: dict[Trial, Finding] = {}
    charges: dict[Trial, tuple[str, ...]] = {}
    for done, trial in enumerate(survivors, 1):
        finding = findings[trial] = Finding() if jury.out_of_time else search.examine(trial)
        if not finding.possibly_equivalent:
            others = siblings[trial.site.module, trial.site.mutant.expression]
            covered = finding.covered & criteria.keys()
            if not covered and not all(jury.ask(other, criteria.keys()) for other in others):
                unsettled |= jury.criteria_of(trial.site.visitors)
            charges[trial] = _charged(trial.site, covered, others, jury, criteria)
        on_progress(Progress("Examining survivors", done, len(survivors), "mutants"))

    results = tuple(
        _result(trial, trial.status, findings.get(trial, Finding()), charges.get(trial, ()), project_root)
        for trial in trials
        if trial.status
    )
    reached = {criterion for site in sites for criterion in jury.criteria_of(site.tests)}
    incomplete = {
        **dict.fromkeys(criteria.keys() - reached, "no code that can be mutated is reached"),
        **dict.fromkeys(
            unsettled, "mutation ran out of time" if jury.out_of_time else "some mutants could not be tried"
        ),
        **unmutable,
        **spared,
    }
    exposed_first = sorted(results, key=lambda result: result.exposure is None)
    strengths = {
        criterion: Strength(
            kills=sum(criterion in result.killers for result in results),
            survivors=tuple(result for result in exposed_first if criterion in result.charged),
            incomplete=incomplete.get(criterion, ""),
        )
        for criterion in criteria
    }
    return Mutation(results, strengths, len(trials) - len(results))


def _is_promised(site: Site, jury: Jury, criteria: Mapping[str, Criterion]) -> bool:
    """A default is a convenience for callers, and no part of the story unless a criterion speaks of it."""
    telling = site.mutant.values - {0, 1}
    nearby = (criteria[name] for name in jury.criteria_of(site.visitors) & criteria.keys())
    return any("default" in criterion.text.casefold() or names_value(criterion, telling) for criterion in nearby)


def _seek_kill(criterion: str, trials: Sequence[Trial], jury: Jury) -> bool:
    """A mutant's tests stop at the first failure, so another criterion may have had no turn. False: out of time."""
    if any(criterion in trial.killers for trial in trials):
        return True
    # The code that fewest tests reach is the most likely to be this criterion's own.
    for trial in sorted(trials, key=lambda trial: len(trial.site.tests)):
        if not jury.ask(trial, [criterion]):
            return False
        if criterion in trial.killers:
            break
    return True


def _charged(
    site: Site, covered: Collection[str], siblings: Sequence[Trial], jury: Jury, criteria: Mapping[str, Criterion]
) -> tuple[str, ...]:
    nearby = jury.criteria_of(site.visitors) & criteria.keys()
    return charge(
        covering=covered,
        naming=[criterion for criterion in nearby if names_value(criteria[criterion], site.mutant.values)],
        killed_siblings={criterion for sibling in siblings for criterion in sibling.killers} & criteria.keys(),
        reaching=jury.criteria_of(site.tests) & criteria.keys(),
    )


def _result(trial: Trial, status: MutantStatus, finding: Finding, charged: tuple[str, ...], root: Path) -> MutantResult:
    path = trial.site.module.path
    return MutantResult(
        file=(path.relative_to(root) if path.is_relative_to(root) else path).as_posix(),
        line=trial.site.mutant.line,
        status=status,
        diff=trial.site.mutant.diff,
        killers=tuple(sorted(trial.killers)),
        charged=charged,
        exposure=finding.exposure,
        possibly_equivalent=finding.possibly_equivalent,
    )
