"""The measures, defined once for every contender."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from .items import Bug, Item

_ALARMS = ("violated", "disputed")


@dataclass(frozen=True)
class Observation:
    """What some tests said of one version of the code: a verdict for each criterion, an outcome for each test."""

    verdicts: Mapping[str, str] = field(default_factory=dict)
    outcomes: Mapping[str, str] = field(default_factory=dict)
    reasons: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Trial:
    """Tests written for some code, run on that code and then on the correct code. `error` says why there are none."""

    given: Observation = Observation()
    fixed: Observation = Observation()
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    load: float = 0.0
    error: str = ""
    replayed: bool = False  # whether its times include what cached replies once took
    prompts: Sequence[str] = ()

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Trial":
        return cls(**data | {"given": Observation(**data["given"]), "fixed": Observation(**data["fixed"])})

    def turned(self, before: str, after: str) -> bool:
        """Whether some test had one outcome on the given code and another on the correct code."""
        return any(
            was == before and self.fixed.outcomes.get(test) == after for test, was in self.given.outcomes.items()
        )


class Contender(Protocol):
    """A way to get tests. `lacks` names the measures that have no meaning for it."""

    name: str
    lacks: frozenset[str]

    def trial(self, item: Item, code: str) -> Trial: ...


@dataclass(frozen=True)
class Row:
    """One criterion: the trial with its bug planted, and that of its story's correct code."""

    item: Item
    bug: Bug
    buggy: Trial
    correct: Trial

    @property
    def verdicts(self) -> tuple[str, ...]:
        """With the bug; the same tests once it is fixed; with tests written for the correct code."""
        observations = (self.buggy.given, self.buggy.fixed, self.correct.given)
        return tuple(seen.verdicts.get(self.bug.criterion, "missing") for seen in observations)

    @property
    def findings(self) -> dict[str, bool]:
        with_bug, once_fixed, on_correct = self.verdicts
        return {
            "revealed": with_bug in _ALARMS and once_fixed not in (*_ALARMS, "missing"),
            "revealed_by_any_test": self.buggy.turned("failed", "passed"),
            "enshrined": self.buggy.turned("passed", "failed"),
            "falsely_proven": with_bug == "proven",
            "false_alarms": on_correct == "violated",
            "noise": on_correct == "disputed",
            "proven": on_correct == "proven",
        }


@dataclass(frozen=True)
class Share:
    count: int
    of: int

    def __str__(self) -> str:
        return f"{self.count}/{self.of} ({self.count / self.of:.0%})" if self.of else "-"


def shares(rows: Sequence[Row], lacks: Iterable[str] = ()) -> dict[str, Share]:
    """Each measure as a share of the criteria. A trial that failed stays in the count, having found nothing."""
    found = {}
    for measure in (name for name in rows[0].findings if name not in lacks):
        if measure.startswith("revealed"):
            pure = [row for row in rows if row.item.group == "pure"]
            found[f"{measure}_pure"] = Share(sum(row.findings[measure] for row in pure), len(pure))
        found[measure] = Share(sum(row.findings[measure] for row in rows), len(rows))
    return found


def times(rows: Sequence[Row]) -> dict[str, float]:
    """Mean times to write and run the tests for a story's correct code, over the stories where that worked."""
    stories = {row.item.name: (len(row.item.criteria), row.correct) for row in rows if not row.correct.error}.values()
    samples = {
        "seconds_per_story": [trial.seconds for _, trial in stories],
        "cpu_seconds_per_story": [trial.cpu_seconds for _, trial in stories],
        "seconds_per_five_criterion_story": [trial.seconds for criteria, trial in stories if criteria == 5],
    }
    means = {name: round(statistics.mean(values), 1) for name, values in samples.items() if values}
    return means | {
        "stories_timed_from_cache": sum(trial.replayed for _, trial in stories),
        "highest_load": max((trial.load for _, trial in stories), default=0),
    }
