"""A folder of tests with its lock file: where each test came from, and whether its criterion has moved on."""

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from storyproof.domain.identity import keep_ids
from storyproof.domain.lock import LOCK_NAME, Lock, LockedCriterion, LockedStory, LockedTest, digest
from storyproof.domain.story import Story
from storyproof.domain.verdicts import Basis, CheckResult, Claim, Outcome, Provenance
from storyproof.formats.lock import read_lock, write_lock
from storyproof.formats.test_files import SuiteFile, read_suite_file
from storyproof.workspace.project import Project


class Ledger:
    """The lock that governs `tests`, as it was read. Test ids are relative to the lock's `folder`."""

    def __init__(self, tests: Path, project: Project) -> None:
        self.tests = tests.resolve()
        self.base = self.tests.parent if self.tests.is_file() or self.tests.suffix == ".py" else self.tests
        self.folder = _lock_folder(self.base, project.root)
        self.path = self.folder / LOCK_NAME
        self._project = project
        self.reload()

    def reload(self) -> None:
        self.lock: Lock = read_lock(self.path)
        self.file = functools.cache(lambda name: read_suite_file(self.folder / name))

    @contextlib.contextmanager
    def editing(self) -> Iterator[None]:
        """Keep other processes out while the lock and its tests change, and then write the lock."""
        with FileLock(self._project.data_folder() / "locks" / digest(str(self.folder))):
            self.reload()
            yield
            write_lock(self.path, self.lock)

    def name_of(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.folder)).as_posix()

    def id_of(self, test: str) -> str:
        """A test's id in the lock, from its id relative to the tests that were named."""
        file, _, name = test.partition("::")
        return f"{self.name_of(self.base / file)}::{name}"

    def files(self) -> dict[str, SuiteFile]:
        """The test files that carry criterion marks."""
        found = [self.tests] if self.tests.is_file() else sorted(self.tests.rglob("*test*.py"))
        paths = [p for p in found if not any(part.startswith(".") for part in p.relative_to(self.base).parts)]
        marked = [
            path for path in paths if path.is_file() and os.access(path, os.R_OK) and b"criterion" in path.read_bytes()
        ]
        return {self.name_of(path): self.file(self.name_of(path)) for path in marked}

    def identified(self, story: Story) -> Story:
        """The story with the ids that its criteria had before."""
        known = self.lock.stories.get(story.key, LockedStory())
        return keep_ids(story, {name: criterion.text for name, criterion in known.criteria.items()}, known.retired)

    def note_story(self, story: Story, criteria: Mapping[str, LockedCriterion] | None = None, **changes: str) -> None:
        """Record a story's criteria. Without `criteria`, each keeps what is known of it and gets today's text."""
        known = self.lock.stories.get(story.key, LockedStory())
        current = criteria or {
            c.id: replace(known.criteria.get(c.id, LockedCriterion("")), text=c.wording, inferred=c.inferred)
            for c in story.criteria
        }
        gone = {**known.retired, **{name: criterion.text for name, criterion in known.criteria.items()}}
        retired = {name: text for name, text in gone.items() if name not in current}
        noted = replace(known, criteria=current, retired=retired, **changes)  # type: ignore[arg-type]
        self.lock = replace(self.lock, stories={**self.lock.stories, story.key: noted})

    def _fingerprint(self, test: str) -> str | None:
        file, _, name = test.partition("::")
        return self.file(file).fingerprint(name)

    def unchanged(self, test: str) -> LockedTest | None:
        """What the lock says of a test, if the test is still as it was then."""
        entry = self.lock.tests.get(test)
        return entry if entry and entry.fingerprint == self._fingerprint(test) else None

    def provenance(self, test: str) -> Provenance:
        if entry := self.unchanged(test):
            return Provenance(entry.basis, entry.passed)
        name, _, function = test.partition("::")
        file = self.file(name)
        written = file.function(function)
        # With the lock lost, a generated test must not pass for a person's: that would make a guess a violation.
        forgotten = not any(known.startswith(f"{name}::") for known in self.lock.tests)
        if written and written.basis and file.generated and (file.intact or forgotten):
            return Provenance(written.basis)
        return Provenance(Basis.PERSON)

    def claims(self, stories: Sequence[Story]) -> list[Claim]:
        wordings = {criterion.id: digest(criterion.wording) for story in stories for criterion in story.criteria}
        stale = {
            criterion
            for test, entry in self.lock.tests.items()
            for criterion, wording in entry.written_for.items()
            if wordings.get(criterion, wording) != wording and self.unchanged(test)
        }
        # Once a person has written tests for a criterion, its mutants say whether anything is still left out.
        by_people = {
            criterion
            for name, file in self.files().items()
            for function, written in file.functions.items()
            for criterion in written.criteria
            if not (file.generated and written.basis)
        }
        locked = {name: entry for story in self.lock.stories.values() for name, entry in story.criteria.items()}
        gaps = {name: entry.gaps + entry.open for name, entry in locked.items() if name not in by_people}
        for name, criterion in locked.items():
            gaps[name] = (*(decision.gap for decision in criterion.decided if decision.gap), *gaps.get(name, ()))
        return [Claim(c, c.id in stale, gaps.get(c.id, ())) for story in stories for c in story.criteria]

    def note_written(self, name: str, stories: Sequence[Story]) -> None:
        """Record the tests of a file that was just generated. One that is as it was keeps its history."""
        self.file.cache_clear()
        file, tests = self.file(name), {t: e for t, e in self.lock.tests.items() if not t.startswith(f"{name}::")}
        criteria = [criterion for story in self.lock.stories.values() for criterion in story.criteria.values()]
        upheld = {test for criterion in criteria for decision in criterion.decided for test in decision.upheld}
        for test in file.tests():
            written = file.function(test)
            entry = self.unchanged(f"{name}::{test}")
            if written and written.basis:
                basis = Basis.PERSON if file.fingerprint(test) in upheld else written.basis
                fingerprint, written_for = file.fingerprint(test) or "", _wordings(stories, written.criteria)
                tests[f"{name}::{test}"] = LockedTest(basis, fingerprint, written_for, bool(entry and entry.passed))
        self.lock = replace(self.lock, tests=tests)

    def note_results(self, results: Sequence[CheckResult], stories: Sequence[Story]) -> None:
        """Record which tests have passed, and the wording that each new or edited test was written for."""
        tests = {test: entry for test, entry in self.lock.tests.items() if self._still_there(test)}
        for result in results:
            test = self.id_of(result.id)
            if "::" in result.id and (fingerprint := self._fingerprint(test)):
                entry = self.unchanged(test) or LockedTest(result.basis, fingerprint, {})
                written_for = {**_wordings(stories, result.criteria), **entry.written_for}
                tests[test] = replace(
                    entry, written_for=written_for, passed=entry.passed or result.outcome is Outcome.PASSED
                )
        self.lock = replace(self.lock, tests=tests)

    def _still_there(self, test: str) -> bool:
        """A missing generated file will be written again, so its tests keep their history meanwhile."""
        missing = not (self.folder / test.partition("::")[0]).exists()
        return self._fingerprint(test) is not None or (missing and self.lock.tests[test].basis is not Basis.PERSON)

    def confirm(self, stories: Sequence[Story]) -> None:
        """Accept every test of these stories as right for today's wording."""
        tests = {
            test: replace(entry, written_for={**entry.written_for, **_wordings(stories, tuple(entry.written_for))})
            for test, entry in self.lock.tests.items()
        }
        self.lock = replace(self.lock, tests=tests)


def _wordings(stories: Sequence[Story], criteria: tuple[str, ...]) -> dict[str, str]:
    return {c.id: digest(c.wording) for story in stories for c in story.criteria if c.id in criteria}


def _lock_folder(base: Path, root: Path) -> Path:
    """The tests' own folder, unless part of a suite was named and its lock is above, or one lock is below."""
    above = [
        folder for folder in (base, *base.parents) if folder == base or (folder.is_relative_to(root) and folder != root)
    ]
    if found := next((folder for folder in above if (folder / LOCK_NAME).exists()), None):
        return found
    below = [*base.glob(f"[!.]*/{LOCK_NAME}"), *base.glob(f"[!.]*/[!.]*/{LOCK_NAME}")]
    return below[0].parent if len(below) == 1 else base
