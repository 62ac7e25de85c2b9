"""`storyproof runs`: the history."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import click

from storyproof.cli.command import storyproof_command, storyproof_group
from storyproof.cli.output import Output
from storyproof.cli.verdicts import present, report_options
from storyproof.workspace.history import list_runs, load_report
from storyproof.workspace.project import Project

command = storyproof_group("List and show stored runs.", example="storyproof runs list\nstoryproof runs show")


@storyproof_command(group=command, name="list", example="storyproof runs list --kind prove --limit 5")
@click.option(
    "--limit", type=click.IntRange(0, 10**9), default=20, metavar="N", help="The most to list: 20, or 0 for all."
)
@click.option("--kind", help="Only runs of this command, such as prove or verify.")
def list_command(out: Output, limit: int, kind: str | None) -> None:
    """List runs, the newest first."""
    runs = list_runs(Project.find(), limit=limit or None, kind=kind)
    out.document({"runs": [asdict(run) for run in runs]})
    if not runs:
        out.line(f"No {f'{kind} ' if kind else ''}run is stored. `storyproof prove` and `storyproof verify` make them.")
        return
    rows = [(run.id, run.kind, _local_time(run.created_at), run.summary) for run in runs]
    out.table(["Run", "Kind", "When", "Result"], rows)


@storyproof_command(
    group=command, name="show", example="storyproof runs show\nstoryproof runs show 20261224_093000 --junit junit.xml"
)
@click.argument("run_id", metavar="[ID]", required=False)
@report_options
def show_command(out: Output, run_id: str | None, junit: Path | None, markdown: Path | None) -> None:
    """Show a run as it was reported, by default the latest. Its verdicts do not affect the exit status."""
    report, folder = load_report(Project.find(), run_id)
    present(out, report, junit=junit, markdown=markdown)
    if not (junit or markdown):
        out.line()
        out.line(f"Its tests, results and model replies are in {folder}", style="dim")


def _local_time(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"
