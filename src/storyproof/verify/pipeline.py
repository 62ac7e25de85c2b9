"""Gives stories their verdicts from the tests that exist, and keeps the run."""

import contextlib
import json
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from storyproof.core.base_comparison import BaseComparison, failing_against_base
from storyproof.core.lock import digest
from storyproof.core.progress import OnProgress, silent
from storyproof.core.signatures import Outline
from storyproof.core.story import Story
from storyproof.core.verdict_rules import select_failing
from storyproof.core.verdicts import Verdict, Verification, without_parameters
from storyproof.errors import InputError, MachineError
from storyproof.files.git import changes_since
from storyproof.learning.proficiency.credit import credit_verdicts
from storyproof.link.described_suite import DescribedSuite
from storyproof.link.linked_suite import LinkedSuite
from storyproof.link.results import read_reported
from storyproof.link.unreached import find_unreached
from storyproof.project.inputs import (
    RunOptions,
    read_inputs,
    with_inferred_criteria,
)
from storyproof.project.lock.files import lock_text, read_lock
from storyproof.project.lock.location import locks_below
from storyproof.project.lock.suite import LockedSuite
from storyproof.project.project import Project
from storyproof.project.service_commands import running_service
from storyproof.project.stored_options import OPTIONS_FILE, dump_run_options
from storyproof.project.stored_tests import stored_name
from storyproof.python import find_code, read_outline
from storyproof.reports.report import Report, UsageReport, build_report
from storyproof.sandbox import isolation
from storyproof.verify.engine import verify as run_verification
from storyproof.verify.failures import weigh_failures
from storyproof.verify.results import check_reported
from storyproof.verify.runner_choice import open_runners
from storyproof.writers.merge_recovery import finish_merge
from storyproof.writers.requests.service_access import adjust_settings_for_service
from storyproof.writers.rules.coverage import RuleCoverage


@dataclass(frozen=True)
class PendingReport:
    """A verification that the lock has recorded, and that is yet to be reported. `run_options` has every path."""

    run_options: RunOptions
    locked_suite: LockedSuite
    verification: Verification
    warnings: Sequence[str]


def verify(
    project: Project, run_options: RunOptions, *, confirm: bool = False, on_progress: OnProgress = silent
) -> Report:
    """Judge each criterion by its linked tests, and store the run."""
    done = judge_stories(project, run_options, confirm=confirm, on_progress=on_progress)
    return save_run(
        project,
        done.locked_suite,
        done.verification,
        "verify",
        run_options.fail_on,
        done.warnings,
        run_options=done.run_options,
    )


def judge_stories(
    project: Project, run_options: RunOptions, *, confirm: bool = False, on_progress: OnProgress = silent
) -> PendingReport:
    """Judge each criterion by its linked tests. With `confirm`, stale tests are first accepted as still right."""
    run_inputs = read_inputs(project, run_options)
    locked_suite = LockedSuite(run_inputs.tests, project)
    stories = [
        locked_suite.with_known_ids(story if story.criteria else with_inferred_criteria(story, locked_suite))
        for story in run_inputs.stories
    ]
    if not any(story.criteria for story in stories):
        remedy = "list them under a heading such as `Acceptance criteria`, or let `storyproof prove` propose some"
        raise InputError("no_criteria", f"{stories[0].position or stories[0].key}: no criteria were found; {remedy}")
    warnings = [*run_inputs.warnings, *(f"{story.key} has no criteria" for story in stories if not story.criteria)]
    stories = [story for story in stories if story.criteria]
    _refuse_unread_locks(locked_suite, stories)
    warnings += finish_merge(locked_suite, stories, run_inputs.code)
    if confirm and run_inputs.tests.exists():
        with locked_suite.editing():
            locked_suite.confirm(stories)
    if run_options.results:
        results, joined = read_reported(run_options.results, locked_suite.tests, stories)
        verification = check_reported(project, locked_suite, stories, results, joined)
        warnings += update_lock(locked_suite, stories, verification, joined.suite)
    else:
        verification = run_and_judge(project, locked_suite, stories, run_inputs.code, on_progress)
        warnings += update_lock(locked_suite, stories, verification)
    settled = replace(run_options, code=run_inputs.code, tests=run_inputs.tests)
    return PendingReport(settled, locked_suite, verification, warnings)


def _refuse_unread_locks(locked_suite: LockedSuite, stories: Sequence[Story]) -> None:
    """Stop where a lock in a subfolder would change a verdict: by a review decision, or by another text for an id."""
    wordings = {criterion.id: digest(criterion.wording) for story in stories for criterion in story.criteria}
    if locked_suite.tests != locked_suite.base:
        return
    for path in (path for path in locks_below(locked_suite.base) if path != locked_suite.path):
        lock = read_lock(path)
        entries = {name: entry for story in lock.stories.values() for name, entry in story.criteria.items()}
        for name in (name for name in wordings if name in entries):
            if entries[name].decided or digest(entries[name].text) != wordings[name]:
                message = f"{path} has its own record of {name}; verify that folder by itself with --tests"
                raise InputError("several_locks", message)


def may_run_model_code(project: Project) -> bool:
    """Return whether a model's free-form code may run: in isolation, or where the user has turned that off."""
    return project.settings.sandbox.mode == "off" or isolation(project.settings.sandbox).on


def run_and_judge(
    project: Project, locked_suite: LockedSuite, stories: Sequence[Story], code: Path, on_progress: OnProgress
) -> Verification:
    """Run the stories' tests and judge them. Nothing is written but the cache of results."""
    locked_suite.require_no_conflict(stories)
    # Collecting imports every file, so it matters not which story this one is for.
    by_model = [name for name, file in locked_suite.files().items() if file.by_model]
    if by_model and not may_run_model_code(project):
        remedy = "read it, and then either add --sandbox off or delete its first line to make it your own"
        raise InputError("sandbox_needed", f"a model wrote {by_model[0]}, and nothing isolates it here; {remedy}")
    rules = [locked_suite.story(story.key).rules for story in stories]
    settings = project.settings
    is_served = settings.services.base_url or any(file.for_service for file in locked_suite.files().values())
    linked = LinkedSuite(locked_suite, stories)
    outline = read_outline(find_code(code)) if any(rules) else None
    tested = None if is_served and code.resolve() == locked_suite.tests else code
    since = settings.verify.changed_since
    changes = changes_since(since, tested or locked_suite.tests) if since else None
    with contextlib.ExitStack() as stack:
        project = stack.enter_context(running_service(project))
        settings = adjust_settings_for_service(project.settings, locked_suite.files().values())
        runner = stack.enter_context(open_runners(project, settings, tested, linked.linker))
        verification = run_verification(
            linked.criteria_to_judge(with_doubts=settings.verify.mutation),
            runner,
            links=linked.linker.for_run(),
            provenance=lambda test: locked_suite.provenance(locked_suite.id_of(test)),
            settings=settings.verify,
            covering=RuleCoverage(outline.targets, rules) if outline else None,
            adjust_failures=lambda results: weigh_failures(results, locked_suite, stories, outline or Outline()),
            changes=changes,
            on_progress=on_progress,
        )
    ran = {without_parameters(test.id) for result in verification.criteria for test in result.tests}
    unlinked = tuple(test for test in linked.linker.unplaced() if test not in ran)
    return replace(verification, warnings=(*verification.warnings, *linked.linker.warnings()), unlinked_tests=unlinked)


def update_lock(
    locked_suite: LockedSuite, stories: Sequence[Story], verification: Verification, suite: DescribedSuite | None = None
) -> list[str]:
    """Record a run in the lock file. If that is read-only, return a warning: the tests can still be judged."""
    try:
        with locked_suite.editing():
            linked = LinkedSuite(locked_suite, stories, suite)
            locked_suite.record_run([test for result in verification.criteria for test in result.tests], stories)
            linked.save()
    except MachineError as error:
        if error.code != "cannot_write":
            raise
        return [f"{error}; until then, changed criteria and regressions go unnoticed"]
    return []


def save_run(
    project: Project,
    locked_suite: LockedSuite,
    verification: Verification,
    kind: str,
    fail_on: Collection[Verdict] | None,
    warnings: Sequence[str],
    *,
    run_options: RunOptions | None = None,
    model: str | None = None,
    usage: UsageReport | None = None,
    written: Sequence[Path] = (),
    replies: Sequence[Mapping[str, object]] = (),
    base: BaseComparison | None = None,
    seconds_to_first_verdict: float | None = None,
) -> Report:
    """Make the report, and store it with the exact tests, lock and model replies behind it."""
    failed = [result.criterion.id for result in select_failing(verification.criteria, fail_on)]
    if base:
        failed = list(failing_against_base(verification.criteria, base.changes, fail_on))
    shown = [path.relative_to(project.root) if path.is_relative_to(project.root) else path for path in written]
    report = build_report(
        verification,
        kind=kind,
        failing=failed,
        model=model,
        usage=usage,
        written=shown,
        warnings=warnings,
        root=(run_options and run_options.anchor) or project.root,
    )
    code = run_options.code if run_options and any(name.endswith(".py") for name in verification.reached) else None
    unreached = find_unreached(find_code(code), verification.reached, project.root.resolve()) if code else []
    report = report.model_copy(update={"base": base, "unreached": tuple(unreached)})
    files = _evidence_files(locked_suite, verification)
    files |= {f"replies/{n:03}.json": json.dumps(reply, indent=2).encode() for n, reply in enumerate(replies, 1)}
    if run_options:
        anchored = replace(project, root=run_options.anchor or project.root)
        files[OPTIONS_FILE] = dump_run_options(
            anchored, run_options.stories, run_options.code, run_options.tests, run_options.reading
        ).encode()
    credit_verdicts(project, locked_suite.lock, verification)
    return project.record(report.model_copy(update={"seconds_to_first_verdict": seconds_to_first_verdict}), files)


def _evidence_files(locked_suite: LockedSuite, verification: Verification) -> dict[str, bytes]:
    """Return the test files that ran, with their conftest files and the lock."""
    ran = {locked_suite.base / test.id.partition("::")[0] for result in verification.criteria for test in result.tests}
    folders = {folder for path in ran for folder in path.parents if folder.is_relative_to(locked_suite.base)}
    paths = [*ran, *(folder / name for folder in folders for name in ("conftest.py", "__init__.py"))]
    inside = [path for path in paths if ".." not in path.parts and path.is_file() and os.access(path, os.R_OK)]
    names = {path: stored_name(path.relative_to(locked_suite.base).as_posix()) for path in inside}
    files = {f"tests/{name}": path.read_bytes() for path, name in names.items()}
    return files | {f"tests/{locked_suite.path.name}": lock_text(locked_suite.lock).encode(errors="replace")}
