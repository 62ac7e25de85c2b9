"""Gives verdicts from the results that other tools have written. Nothing is run."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from storyproof.core.story import Story
from storyproof.core.verdicts import CriterionResult, Verdict, Verification, without_parameters
from storyproof.link.linked_suite import LinkedSuite
from storyproof.link.results import JoinedSuite
from storyproof.project.lock.suite import LockedSuite
from storyproof.project.project import Project
from storyproof.runners.base import UnloadedFile
from storyproof.runners.results.reading import Results
from storyproof.runners.results.runner import ReportedRunner
from storyproof.verify.engine import verify


def check_reported(
    project: Project, locked_suite: LockedSuite, stories: Sequence[Story], results: Results, joined: JoinedSuite
) -> Verification:
    """Judge the stories by the reported tests that are linked to them."""
    linked = LinkedSuite(locked_suite, stories, joined.suite)
    runner = ReportedRunner(project.root, joined.suite.folder, results, joined.ids, joined.suite.tests)
    verification = verify(
        linked.criteria_to_judge(with_doubts=True),
        runner,
        links=linked.linker.for_run(),
        provenance=lambda test: locked_suite.provenance(locked_suite.id_of(test)),
        settings=project.settings.verify,
    )
    unread = {file.name for file in joined.suite.files if file.problem}
    unreadable = [file for file in runner.unloaded if not file.skipped and file.file in unread]
    judged = {without_parameters(test.id) for result in verification.criteria for test in result.tests}
    return replace(
        verification,
        criteria=tuple(_blocked_by(unreadable, result) for result in verification.criteria),
        warnings=(*verification.warnings, *linked.linker.warnings()),
        unlinked_tests=tuple(test for test in linked.linker.unplaced() if test not in judged),
    )


def _blocked_by(unreadable: Collection[UnloadedFile], result: CriterionResult) -> CriterionResult:
    """Block a criterion without tests if they may be in a file that failed to load and cannot be read."""
    for file in unreadable if result.verdict is Verdict.UNTESTED and not result.tests else ():
        reason = f"{file.file} failed to load, and may hold its tests: {file.message}"
        return replace(result, verdict=Verdict.BLOCKED, reason=reason, lost_tests=False)
    return result
