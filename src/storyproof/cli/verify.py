"""`storyproof verify`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from storyproof.cli.command import storyproof_command
from storyproof.cli.judging import judging_options
from storyproof.cli.output import Output
from storyproof.cli.verdicts import present, report_options

if TYPE_CHECKING:
    from storyproof.workspace.project import Project
    from storyproof.workspace.verifying import Remit


@storyproof_command(example="storyproof verify stories/ --code src --tests tests --junit verdicts.xml")
@click.option("--confirm", is_flag=True, help="Accept stale tests as still right for the criteria's new text.")
@report_options
@judging_options
def command(
    out: Output, project: "Project", remit: "Remit", confirm: bool, junit: Path | None, markdown: Path | None
) -> int:
    """Give each criterion a verdict from the tests that are marked with it. No model is asked.

    A test is tied to a criterion by @pytest.mark.criterion("SHOP-12/AC2"), whoever wrote it.
    """
    from storyproof.workspace.verifying import verify

    with out.progress() as on_progress:
        report = verify(project, remit, confirm=confirm, on_progress=on_progress)
    return present(out, report, junit=junit, markdown=markdown)
