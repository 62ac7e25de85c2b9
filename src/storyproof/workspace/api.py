"""The Python API: one object for a project, with a method for each job."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from storyproof.domain.case import Case
from storyproof.domain.progress import OnProgress, silent
from storyproof.domain.story import Story
from storyproof.formats.reports.report import Report
from storyproof.formats.stories import read_stories
from storyproof.formats.suites import read_cases
from storyproof.generate.lint import Finding
from storyproof.workspace.linting import lint
from storyproof.workspace.project import Project
from storyproof.workspace.proving import Approach, prove
from storyproof.workspace.reviewing import Review
from storyproof.workspace.verifying import Brief, verify

Paths: TypeAlias = str | Path | Iterable[str | Path]


class Workspace:
    """The project that holds `root`, by default the working folder.

    `settings` override its configuration by dotted key, as in `{"verify.repeats": 5}`. Paths are relative to the
    working folder. Every expected failure is a `StoryproofError`.
    """

    def __init__(
        self, root: str | Path | None = None, *, model: str | None = None, settings: Mapping[str, Any] | None = None
    ) -> None:
        self._project = Project.find(Path(root) if root else None, {"model": model, **(settings or {})})

    def stories(self, files: Paths) -> tuple[Story, ...]:
        """The stories in some files or folders."""
        return read_stories(_listed(files)).stories

    def cases(self, files: Paths) -> tuple[Case, ...]:
        """The written test cases in some files or folders."""
        return read_cases(_listed(files)).cases

    def prove(
        self,
        stories: Paths = (),
        *,
        code: str | Path | None = None,
        tests: str | Path | None = None,
        targets: Sequence[str] = (),
        on_progress: OnProgress = silent,
    ) -> Report:
        """Write tests for the stories into `tests`, and give each criterion its verdict."""
        return prove(self._project, _brief(stories, code, tests), Approach(targets), on_progress)

    def verify(
        self,
        stories: Paths = (),
        *,
        code: str | Path | None = None,
        tests: str | Path | None = None,
        confirm: bool = False,
        on_progress: OnProgress = silent,
    ) -> Report:
        """Give each criterion its verdict from the tests that are marked with it. No model is asked."""
        return verify(self._project, _brief(stories, code, tests), confirm=confirm, on_progress=on_progress)

    def review(self, stories: Paths = (), *, code: str | Path | None = None, tests: str | Path | None = None) -> Review:
        """The disputed tests, by default the latest run's, with a method for each answer."""
        return Review(self._project, _brief(stories, code, tests))

    def lint(self, stories: Paths = (), *, code: str | Path | None = None) -> tuple[Finding, ...]:
        """The questions that the stories leave for their authors."""
        return lint(self._project, _brief(stories, code, None)).findings


def _listed(paths: Paths) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)


def _brief(stories: Paths, code: str | Path | None, tests: str | Path | None) -> Brief:
    return Brief(_listed(stories), Path(code) if code else None, Path(tests) if tests else None)
