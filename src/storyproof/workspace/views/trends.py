"""Runs over time, and the evaluated models side by side."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from storyproof.domain.verdicts import Verdict
from storyproof.errors import MachineError
from storyproof.evaluate.comparison import compare, standing_of
from storyproof.formats.reports.evaluation import KIND, Evaluation
from storyproof.store.runs import RunSummary, Store
from storyproof.workspace.history import PROOF_KINDS, report_of
from storyproof.workspace.project import Project

_CHARTED, _LISTED, _MODELS = 40, 100, 6


@dataclass(frozen=True)
class Trends:
    """`runs` has the newest first, and the series the oldest.

    `latest` is the last evaluation of each of the models that were evaluated last, and `compared` those side by side,
    as `runs compare` has them.
    """

    total: int = 0
    runs: tuple[RunSummary, ...] = ()
    proofs: tuple[tuple[RunSummary, Mapping[Verdict, int]], ...] = ()
    evaluations: tuple[Evaluation, ...] = ()
    latest: tuple[Evaluation, ...] = ()
    compared: Mapping[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


def trends(project: Project) -> Trends:
    if not project.has_history:
        return Trends()
    with project.open_store() as store:
        runs = store.list_runs(limit=None)
        proofs = [run for run in runs if run.kind in PROOF_KINDS][:_CHARTED]
        counts = store.verdict_counts([run.id for run in proofs])
        evaluations, warnings = _evaluations(store, [run for run in runs if run.kind == KIND][:_CHARTED])
    models = list(dict.fromkeys(evaluation.model for evaluation in evaluations))[:_MODELS]
    latest = [next(evaluation for evaluation in evaluations if evaluation.model == model) for model in sorted(models)]
    return Trends(
        len(runs),
        tuple(runs[:_LISTED]),
        tuple((run, counts.get(run.id, {})) for run in reversed(proofs)),
        tuple(evaluation for evaluation in reversed(evaluations) if evaluation.model in models),
        tuple(latest),
        compare([standing_of(evaluation) for evaluation in latest]) if latest else {},
        tuple(warnings),
    )


def _evaluations(store: Store, runs: list[RunSummary]) -> tuple[list[Evaluation], list[str]]:
    evaluations, warnings = [], []
    for run in runs:
        try:
            if isinstance(report := report_of(store.load_run(run.id)), Evaluation):
                evaluations.append(report)
        except MachineError as error:
            warnings.append(error.message)
    return evaluations, warnings
