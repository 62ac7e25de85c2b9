"""A suite's links together with the lock that remembers them. The lock's test ids are relative to its own folder."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from storyproof.core.audit_findings import AuditFinding, FindingAnswer
from storyproof.core.described_tests import DescribedTest
from storyproof.core.links import Link, LinkSource
from storyproof.core.lock import LinkState, LockedAudit, LockedCriterion, LockedLink, digest
from storyproof.core.story import Story
from storyproof.core.verdicts import CriterionToJudge, without_parameters
from storyproof.link.audit.by_code import audit_by_code
from storyproof.link.audit.records import renew_audit
from storyproof.link.described_suite import DescribedSuite, read_suite
from storyproof.link.linker import Linker, Pair
from storyproof.project.lock.suite import LockedSuite


class LinkedSuite:
    """The links of some stories' tests, as the lock has them now. Changes are written by `LockedSuite.editing`."""

    def __init__(
        self, locked_suite: LockedSuite, stories: Sequence[Story], suite: DescribedSuite | None = None
    ) -> None:
        self.locked_suite = locked_suite
        recorded = {
            (self._from_lock(test), criterion): link
            for story in locked_suite.lock.stories.values()
            for criterion, entry in story.criteria.items()
            for test, link in entry.links.items()
        }
        self.linker = Linker(suite or read_suite(locked_suite.tests), stories, recorded, locked_suite.lock.stories)
        self._update_history(recorded)

    def reloaded(self) -> "LinkedSuite":
        """Return the same suite and stories with the links that the lock has now."""
        fresh = LinkedSuite(self.locked_suite, self.linker.stories, self.linker.suite)
        fresh.linker.adopt_ranking(self.linker)
        return fresh

    def criteria_to_judge(self, *, is_selection: bool = False, with_doubts: bool = False) -> list[CriterionToJudge]:
        """Return the stories' criteria, with all that the lock and the links say of them.

        A run that can prove a criterion asks for doubts, so that code also looks at tests that have had no audit.
        """
        linked = {link.criterion for link in self.linker.links if link.source is not LinkSource.MARK and not link.kept}
        criteria = self.linker.with_trust(
            self.locked_suite.criteria_to_judge(self.linker.stories, is_selection=is_selection, linked=linked)
        )
        findings = {name: _undismissed(audit) for name, audit in self.audits().items()}
        doubts = {
            name: tuple(audit_by_code(self.linker.criteria[name], tests, amounts=False))
            for name, tests in self.audited_tests.items()
            if with_doubts and name not in findings
        }
        return [
            replace(one, findings=findings.get(one.criterion.id, ()), doubts=doubts.get(one.criterion.id, ()))
            for one in criteria
        ]

    @cached_property
    def audited_tests(self) -> dict[str, list[DescribedTest]]:
        """The tests of each criterion that has some of people's own. Suggested ones count only if there is no other."""
        suite = self.linker.suite
        generated = {file.name for file in suite.files if file.generated}
        links: dict[str, list[Link]] = {}
        for link in sorted(self.linker.links, key=lambda link: suite.tests[link.test].file in generated):
            links.setdefault(link.criterion, []).append(link)
        tests = {
            name: [suite.tests[k.test] for k in [k for k in own if not k.kept] or own] for name, own in links.items()
        }
        return {
            name: tests[name] for name in self.linker.criteria if name in tests and tests[name][0].file not in generated
        }

    def audits(self, *, everything: bool = False) -> dict[str, LockedAudit]:
        """Return the audit of each criterion that has had one, or of all, brought in step with its tests."""
        locked = {
            name: c.audit for story in self.locked_suite.lock.stories.values() for name, c in story.criteria.items()
        }
        return {
            name: renew_audit(self.linker.criteria[name], tests, before and _with_ids(before, self._from_lock))
            for name, tests in self.audited_tests.items()
            if (before := locked.get(name)) or everything
        }

    def keep(self, suggestions: Iterable[Link], dropping: Iterable[Pair] = ()) -> None:
        """Put suggestions into the lock, where they count as links that nobody has confirmed."""
        tests = self.linker.suite.tests
        kept = {(k.test, k.criterion): LockedLink(LinkState.SUGGESTED, tests[k.test].fingerprint) for k in suggestions}
        self.save({**kept, **dict.fromkeys(dropping)})

    def save(
        self, changes: Mapping[Pair, LockedLink | None] | None = None, audits: Mapping[str, LockedAudit] | None = None
    ) -> None:
        """Put the links into the lock, with some changed or, if given as None, removed, and with new audits."""
        by_criterion: dict[str, dict[str, LockedLink]] = {}
        for (test, criterion), link in sorted({**self.linker.record, **(changes or {})}.items()):
            by_criterion.setdefault(criterion, {}).update({self.locked_suite.id_of(test): link} if link else {})
        for story in self.linker.stories:
            self.locked_suite.record_story(story)
        unlinked = {pair for pair, link in (changes or {}).items() if link is None or link.state is LinkState.REJECTED}
        emptied = {criterion for _, criterion in unlinked}  # to take a test away on purpose is not to lose it
        self._update_criteria(
            lambda name, c: replace(c, links=by_criterion.get(name, {}), tested=c.tested and name not in emptied)
        )
        self._update_wordings(dict.fromkeys(unlinked))
        locked = {name: _with_ids(audit, self.locked_suite.id_of) for name, audit in (audits or {}).items()}
        self._update_criteria(lambda name, entry: replace(entry, audit=locked.get(name, entry.audit)))

    def _update_criteria(self, updated: Callable[[str, LockedCriterion], LockedCriterion]) -> None:
        stories = {
            key: replace(story, criteria={name: updated(name, entry) for name, entry in story.criteria.items()})
            for key, story in self.locked_suite.lock.stories.items()
        }
        self.locked_suite.lock = replace(self.locked_suite.lock, stories=stories)

    def _from_lock(self, test: str) -> str:
        file, _, name = test.partition("::")
        return f"{Path(os.path.relpath(self.locked_suite.folder / file, self.locked_suite.base)).as_posix()}::{name}"

    def _update_history(self, recorded: Mapping[Pair, LockedLink]) -> None:
        """Let a test's history follow it, and let only the tests that someone vouches for make a criterion stale."""
        moves = {self.locked_suite.id_of(old): self.locked_suite.id_of(new) for old, new in self.linker.moves.items()}
        tests = {}
        for test, entry in self.locked_suite.lock.tests.items():
            function = without_parameters(test)
            tests[moves.get(function, function) + test.removeprefix(function)] = entry
        self.locked_suite.lock = replace(self.locked_suite.lock, tests=tests)
        linker = self.linker
        pairs = {(linker.moves.get(test, test), criterion) for test, criterion in recorded}
        present = {
            (test, criterion)
            for test, criterion in pairs
            if test in linker.suite.tests and criterion in linker.criteria
        }
        unlinked: dict[Pair, str | None] = dict.fromkeys(
            present - {(link.test, link.criterion) for link in linker.links}
        )
        kept = {(k.test, k.criterion): digest(linker.criteria[k.criterion].wording) for k in linker.links if k.kept}
        self._update_wordings(unlinked | kept)

    def _update_wordings(self, wordings: Mapping[Pair, str | None]) -> None:
        """Change the wording that tests were written for, or forget it where it is given as None."""
        changes = {
            (self.locked_suite.id_of(test), criterion): wording for (test, criterion), wording in wordings.items()
        }
        tests = {}
        for test, entry in self.locked_suite.lock.tests.items():
            now = {c: changes.get((without_parameters(test), c), old) for c, old in entry.written_for.items()}
            tests[test] = replace(entry, written_for={c: wording for c, wording in now.items() if wording})
        self.locked_suite.lock = replace(self.locked_suite.lock, tests=tests)


def _undismissed(audit: LockedAudit) -> tuple[AuditFinding, ...]:
    return tuple(finding for finding in audit.findings.values() if finding.answer is not FindingAnswer.DISMISSED)


def _with_ids(audit: LockedAudit, converted: Callable[[str], str]) -> LockedAudit:
    return replace(audit, findings={key: replace(one, test=converted(one.test)) for key, one in audit.findings.items()})
