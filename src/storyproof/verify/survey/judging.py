"""Gives mutants their statuses. A `Judge` holds no path of this machine, so it can work on any other."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from storyproof.domain.verdicts import MutantStatus
from storyproof.sandbox import Ending, Hunt, Replacement, Session

# A mutant that is wrongly taken for an endless loop hides a survivor. CPU time does not depend on how busy the
# machine is, so its limit can be the tighter one.
_SPARE_CPU_SECONDS = 1.0
_SPARE_SECONDS = 5.0
_SLOWDOWN = 10
_MOST_HINTS = 12
_LITERAL = re.compile(r"""'[^']*'|"[^"]*"|\b\d+""")
_WORD = re.compile(r"[^\W\d_]{2,}|\d\d+")

_Trie: TypeAlias = dict[str, "_Trie"]  # of runs that passed: whatever begins one has passed too


class Edit(NamedTuple):
    """A mutant as a splice, with the places of its tests, the likeliest killer first."""

    start: int
    end: int
    text: str
    tests: tuple[int, ...]
    at_import: bool


class Docket(NamedTuple):
    """Mutants of one function or statement. What kills one is tried first on the next."""

    file: int  # a place among the layout's code files
    edits: tuple[Edit, ...]


class Ruling(NamedTuple):
    """A mutant's status, and the test that failed if it is known. Without a status, `obstacle` says why."""

    status: MutantStatus | None
    killer: str | None = None
    obstacle: str = ""


@dataclass(eq=False)
class Judge:
    """Runs a docket's mutants. Only tests that pass in the same order on the unchanged code can kill.

    `tests` passed on the unchanged code and are in the project's order; `slowest` is the longest that one took.
    `deadline` is by the wall clock, which machines share.
    """

    tests: Sequence[str]
    slowest: float
    sources: Mapping[int, str]
    deadline: float | None = None
    _passed: _Trie = field(default_factory=dict)
    _whole: Hunt | None = None

    def __call__(self, session: Session, docket: Docket) -> list[Ruling]:
        """Rule on the mutants in turn, and on fewer if the time runs out."""
        path, source = session.layout.code_files[docket.file], self.sources[docket.file]
        killers: dict[int | None, list[str]] = defaultdict(list)
        hinted: dict[int, list[str]] = {}
        rulings = []
        for edit in docket.edits:
            if self.deadline is not None and time.time() >= self.deadline:
                break
            line_start = source.rfind("\n", 0, edit.start) + 1
            # The entries of a table have little to do with each other, unlike the lines of a function.
            neighbours = killers[line_start if edit.at_import else None]
            covering = dict.fromkeys(self.tests[place] for place in edit.tests)
            if line_start not in hinted:
                hinted[line_start] = _sharing_values(source[line_start:].partition("\n")[0], covering)
            likely = (name for name in (*neighbours, *hinted[line_start]) if name in covering)
            order = list(dict.fromkeys(likely) | covering)
            mutant = Replacement(path, source[: edit.start] + edit.text + source[edit.end :])
            ruling = self._quickly(session, mutant, order, edit.at_import) or self._by_the_book(session, mutant)
            if ruling.killer and ruling.killer not in neighbours:
                neighbours.append(ruling.killer)
            rulings.append(ruling)
        return rulings

    def _quickly(self, session: Session, mutant: Replacement, ids: list[str], at_import: bool) -> Ruling | None:
        """Rule by these tests in this order, unless they would have failed anyway."""
        hunt = self._hunt(session, ids, replacement=mutant, at_import=at_import)
        ran = ids[: ids.index(hunt.test) + 1] if hunt.test else ids
        is_evidence = hunt.applied and (hunt.ending is Ending.PASSED or self._pass_unchanged(session, ran))
        return _ruling(hunt) if is_evidence else None

    def _by_the_book(self, session: Session, mutant: Replacement) -> Ruling:
        """Tests that need each other, or pytest's protocol, are run as the project runs them."""
        self._whole = self._whole or self._hunt(session, self.tests, direct=False)
        if self._whole.ending is not Ending.PASSED:
            culprit = self._whole.test or "a test"
            return Ruling(None, obstacle=f"{culprit} no longer passes on the unchanged code ({self._whole.ending})")
        hunt = self._hunt(session, self.tests, replacement=mutant, direct=False)
        return _ruling(hunt) if hunt.applied else Ruling(None, obstacle=f"no test loaded the new {mutant.path.name}")

    def _pass_unchanged(self, session: Session, ids: Sequence[str]) -> bool:
        node: _Trie | None = self._passed
        for name in ids:
            node = node.get(name) if node else None
        if node is None:
            if self._hunt(session, ids).ending is not Ending.PASSED:
                return False
            node = self._passed
            for name in ids:
                node = node.setdefault(name, {})
        return True

    def _hunt(self, session: Session, ids: Sequence[str], **how: Any) -> Hunt:
        usual = _SLOWDOWN * self.slowest
        return session.hunt(ids, timeout=_SPARE_SECONDS + usual, cpu_seconds=_SPARE_CPU_SECONDS + usual, **how)


def _sharing_values(line: str, tests: Iterable[str]) -> list[str]:
    """The cases whose ids have most in common with the strings and numbers of a line, as `test_fee[50]` has."""
    words = set(_WORD.findall(" ".join(_LITERAL.findall(line.lower()))))
    if not words:
        return []
    cases = {name: name.partition("[")[2].lower() for name in tests}
    scores: Counter[str] = Counter()
    for word in sorted(words):
        having = [name for name, case in cases.items() if word in case]
        for name in having:
            scores[name] += 1000 * len(word) // len(having)
    return [name for name, _ in scores.most_common(_MOST_HINTS)]


def _ruling(hunt: Hunt) -> Ruling:
    statuses = {Ending.PASSED: MutantStatus.SURVIVED, Ending.TIMEOUT: MutantStatus.TIMEOUT}
    return Ruling(statuses.get(hunt.ending, MutantStatus.KILLED), hunt.test)
