"""Mutation testing of a project, kept as a run."""

from pathlib import Path

from storyproof.domain.progress import OnProgress, silent
from storyproof.errors import InputError
from storyproof.formats.reports.mutants import MutationReport
from storyproof.verify.survey.engine import Scope, survey
from storyproof.workspace.project import Project

__all__ = ["Scope", "mutate"]


def mutate(
    project: Project, code: Path | None, tests: Path | None, scope: Scope, on_progress: OnProgress = silent
) -> MutationReport:
    """Try the mutants of `code` against `tests`. Either comes from the project's settings if it is None."""
    settings = project.settings
    code, tests = code or settings.code, tests or settings.tests
    if not (code and tests):
        name = "--tests" if code else "--code"
        raise InputError("missing_argument", f"{name} is missing; give it, or set it once with `storyproof init`")
    # Opened first, so that a store that cannot be reached does not cost a long run.
    with project.open_store() as store:
        report = survey(
            code=code,
            tests=tests,
            project_root=project.root,
            home=settings.home,
            python=settings.verify.python,
            sandbox=settings.sandbox,
            scope=scope,
            executor=project.executor,
            on_progress=on_progress,
        )
        store.evidence.fold()
        return report.model_copy(update={"run": store.save_run(report.kind, report.document(), summary=report.tally)})
