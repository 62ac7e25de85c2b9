"""Hands patterns to a coding agent before a task, and records afterwards whether they helped."""

import shlex
import shutil
import sys
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from storyproof.domain.verdicts import Verdict
from storyproof.formats.agent_hooks import MAX_CONTEXT, Event, context_answer, install_hooks
from storyproof.learning.advice import lessons
from storyproof.workspace.patterns import TASK_SECONDS, Document, end_task, select_for_task, task_name
from storyproof.workspace.project import Project

_SOURCE = "hook"


def before_task(project: Project, event: Event) -> Document:
    """The ids of the patterns that were selected, and if there are any, the answer that gives them to the agent."""
    matches = select_for_task(project, event.task_id, event.text, _SOURCE, event.agent, TASK_SECONDS, MAX_CONTEXT * 0.8)
    context = lessons([match.pattern for match in matches])
    selected = [{"id": match.pattern.id, "name": match.pattern.name, "matched": match.matched} for match in matches]
    return {"task_id": event.task_id, "patterns": selected, **(context_answer(event, context) if context else {})}


def after_task(project: Project, event: Event, feedback: str, metrics: Mapping[str, float]) -> Document:
    """That an agent stopped says nothing of its work. So an outcome is one that is told, or a run's since it began."""
    if not (event.task_id and project.has_history):
        return not_updated("no patterns were selected for this task")
    with project.open_store() as store:
        begun = store.experiences.waiting(task_name(event.task_id))
    if begun is None:
        return not_updated("this task is unknown, was recorded already, or began more than ten minutes ago")
    success, evidence = (event.success, "") if event.success is not None else _judged(project, begun.created_at)
    if success is None:
        return not_updated("no outcome was told, and no run of prove or verify has settled it")
    used = end_task(
        project, event.task_id, source=_SOURCE, success=success, feedback=feedback or evidence, metrics=metrics
    )
    return {"updated": True, "success": success, "patterns": used} if used else not_updated("it has no pattern in use")


def not_updated(reason: str) -> Document:
    return {"updated": False, "message": f"not updated: {reason}", "patterns": []}


def install(project: Project, *, local: bool) -> Document:
    """Add the hooks to the project's shared settings, or to the user's own settings for it."""
    path = project.root / ".claude" / ("settings.local.json" if local else "settings.json")
    return {"path": str(path), "added": install_hooks(path, _program(project.root))}


def _judged(project: Project, since: datetime) -> tuple[bool | None, str]:
    """What the latest run says of the task, if it was made after the task began."""
    with project.open_store() as store:
        run = next((run for run in store.list_runs() if run.kind in ("prove", "verify")), None)
        # A run's time is cut to the second, so one from just before the task never counts.
        if run is None or datetime.fromisoformat(run.created_at) < since:
            return None, ""
        criteria = store.load_run(run.id).document["criteria"]
    if any(criterion["failing"] for criterion in criteria):
        return False, f"run {run.id} failed"
    if criteria and all(criterion["verdict"] in (Verdict.PROVEN, Verdict.PASSED) for criterion in criteria):
        return True, f"run {run.id} passed"
    return None, ""


def _program(root: Path) -> str:
    """How the agent's shell can start storyproof, by a name that holds for the whole team if there is one."""
    script = Path(sys.executable).with_name("storyproof")
    if script.is_file() and script.is_relative_to(root):
        return f'"$CLAUDE_PROJECT_DIR"/{shlex.quote(script.relative_to(root).as_posix())}'
    if shutil.which("storyproof"):
        return "storyproof"
    return shlex.join([str(script)] if script.is_file() else [sys.executable, "-m", "storyproof"])
