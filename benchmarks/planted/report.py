"""The results of one set, as a Markdown table and as JSON."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .scoring import Contender, Row, Share, shares, times

_LABELS = {
    "revealed_pure": "Revealed, pure functions",
    "revealed": "Revealed, all",
    "revealed_by_any_test_pure": "Revealed by any test, pure functions",
    "revealed_by_any_test": "Revealed by any test, all",
    "enshrined": "Enshrined",
    "falsely_proven": "Falsely proven",
    "false_alarms": "False alarms",
    "noise": "Noise",
    "proven": "Proven",
    "seconds_per_story": "Seconds per story",
    "seconds_per_five_criterion_story": "Seconds per five-criterion story",
    "cpu_seconds_per_story": "CPU seconds per story",
    "stories_timed_from_cache": "Stories timed with cached replies",
    "highest_load": "Highest load average while timed",
    "errors": "Criteria whose run failed",
}


@dataclass(frozen=True)
class Standing:
    """How one contender fared on one set."""

    contender: Contender
    rows: Sequence[Row]

    @property
    def measures(self) -> dict[str, Share | float]:
        errors = sum(bool(row.buggy.error or row.correct.error) for row in self.rows)
        return {**shares(self.rows, self.contender.lacks), **times(self.rows), "errors": errors}

    def findings(self, row: Row) -> list[str]:
        return [name for name, holds in row.findings.items() if holds and name not in self.contender.lacks]

    def document(self) -> dict[str, Any]:
        measures = self.measures.items()
        return {
            "measures": {name: dataclasses.asdict(it) if isinstance(it, Share) else it for name, it in measures},
            "criteria": [
                {
                    "item": row.item.name,
                    "group": row.item.group,
                    "id": row.bug.criterion,
                    "bug": row.bug.kind,
                    **dict(zip(("with_bug", "once_fixed", "on_correct_code"), row.verdicts, strict=True)),
                    "findings": self.findings(row),
                    "error": row.buggy.error or row.correct.error or None,
                }
                for row in self.rows
            ],
        }

    def listing(self) -> Iterator[str]:
        """A line for each criterion, and under it the reasons for its verdicts."""
        yield f"{self.contender.name}: verdict with the bug -> once fixed | on correct code"
        for row in self.rows:
            verdicts = "{:>8} -> {:8} | {:8}".format(*row.verdicts)
            findings = " ".join(self.findings(row))
            yield f"  {row.item.name:24} {row.bug.criterion:12} {row.bug.kind:13} {verdicts} {findings}".rstrip()
            for label, trial in (("with the bug", row.buggy), ("correct code", row.correct)):
                if reason := trial.error or trial.given.reasons.get(row.bug.criterion):
                    yield f"      {label}: {reason}"


def table(title: str, standings: Sequence[Standing]) -> str:
    """Measures down the side and contenders across. A dash stands where a measure has no meaning."""
    columns = [standing.measures for standing in standings]
    rows = [[title, *(standing.contender.name for standing in standings)]]
    rows += [[label, *(str(column.get(name, "-")) for column in columns)] for name, label in _LABELS.items()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
