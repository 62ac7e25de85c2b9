"""Reads stored runs. Looking makes no data folder where there is none."""

from pathlib import Path

from pydantic import ValidationError

from storyproof.errors import MachineError
from storyproof.formats.reports.report import Report
from storyproof.store.runs import RunSummary, no_such_run
from storyproof.workspace.project import Project


def list_runs(project: Project, *, limit: int | None = 20, kind: str | None = None) -> list[RunSummary]:
    """List the project's runs, the newest first."""
    if not project.settings.home.exists():
        return []
    with project.open_store() as store:
        return store.list_runs(limit=limit, kind=kind)


def load_report(project: Project, run_id: str | None = None) -> tuple[Report, Path]:
    """Return the report of a run, by default the latest, and the folder that holds its evidence."""
    if not project.settings.home.exists():
        raise no_such_run(run_id)
    with project.open_store() as store:
        run = store.load_run(run_id)
    try:
        return Report.model_validate(run.document), run.folder
    except ValidationError as error:
        message = (
            f"run {run.id} ({run.kind}) is not a report that this version can show; read its files in {run.folder}"
        )
        raise MachineError("unreadable_run", message) from error
