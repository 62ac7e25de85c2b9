"""Finds the inputs at which code changes its behaviour, by narrowing in on one number at a time.

Drawn values hit a threshold on an argument. They miss one on a value that is worked out from the arguments, such as
`price * 0.9 + fee >= 7313`, and that is where the mutants of such a line differ from it.
"""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import TypeAlias

from storyproof.core.values import Scenario, Value
from storyproof.inputs.parts import Place, is_number, replace_at, walk
from storyproof.runners.pytest.search.probe_client import ProbeResult

_DIALS = 60
_MOST_GAPS = 40
_LADDER = (0, *(10**power for power in range(8)))
_CUTS = 4

Reading: TypeAlias = tuple[int, ProbeResult]  # a setting of a dial, and what the code did there


@dataclass(frozen=True)
class _Dial:
    """One number of a scenario. It turns in whole units for an int, else in hundredths."""

    scenario: Scenario
    place: Place
    kind: type[Value]

    def at(self, setting: int) -> Scenario:
        turned: Scenario = replace_at(
            self.scenario, self.place, setting if self.kind is int else self.kind(setting) / 100
        )
        return turned


def find_edges(
    starts: Sequence[Scenario], play: Callable[[Sequence[Scenario]], list[ProbeResult]]
) -> list[ProbeResult]:
    """Give the plays on both sides of each change found. `play` may leave out the inputs that crash."""
    pick = random.Random(0)
    dials = [
        pick.choice(own)
        for scenario in pick.sample(starts, min(len(starts), _DIALS))
        if (own := [_Dial(scenario, place, type(leaf)) for place, leaf in walk(scenario) if is_number(leaf)])
    ]
    readings = _read([(dial, _LADDER) for dial in dials], play)
    gaps = [(dial, gap) for dial, found in zip(dials, readings, strict=True) for gap in _gaps(found)][:_MOST_GAPS]
    edges: list[ProbeResult] = []
    while gaps:
        # Each gap shrinks to a part of itself, or is given up, so this ends.
        edges += (side for _, (low, high) in gaps if high[0] - low[0] == 1 for _, side in (low, high))
        gaps = [(dial, (low, high)) for dial, (low, high) in gaps if high[0] - low[0] > 1]
        readings = _read([(dial, _between(low[0], high[0])) for dial, (low, high) in gaps], play)
        gaps = [
            (dial, gap)
            for (dial, (low, high)), inner in zip(gaps, readings, strict=True)
            if inner
            for gap in islice(_gaps([low, *inner, high], flat=_shape(low[1]) == _shape(high[1])), 1)
        ]
    return edges


def _read(
    requests: Sequence[tuple[_Dial, Sequence[int]]], play: Callable[[Sequence[Scenario]], list[ProbeResult]]
) -> list[list[Reading]]:
    asked = [[(setting, dial.at(setting)) for setting in settings] for dial, settings in requests]
    played = {id(one.scenario): one for one in play([scenario for row in asked for _, scenario in row])}
    return [[(setting, played[id(scenario)]) for setting, scenario in row if id(scenario) in played] for row in asked]


def _gaps(readings: Sequence[Reading], *, flat: bool = False) -> Iterator[tuple[Reading, Reading]]:
    """Yield the neighbours between which the code takes another path, or a constant result begins to move."""
    for low, high in pairwise(readings):
        if _shape(low[1]) != _shape(high[1]) or (flat and low[1].outcomes != high[1].outcomes):
            yield low, high
        flat = low[1].outcomes == high[1].outcomes


def _shape(one: ProbeResult) -> object:
    return one.route, re.sub(r"-?[\d.]+", "", "".join(one.outcomes))


def _between(low: int, high: int) -> list[int]:
    return sorted({low + (high - low) * cut // _CUTS for cut in range(1, _CUTS)} - {low})
