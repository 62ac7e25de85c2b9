"""From a model's recent past to the chance that its next answer is right, with the uncertainty of that chance.

A rate is a beta distribution: a prior, and observations that count for less with each newer one.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from storyproof.domain.evidence import Track

HALF_LIFE = 20  # observations
WINDOW = 8 * HALF_LIFE  # older ones would weigh under half a percent

_SPREAD = 1.0  # standard deviations from a rate to either of its bounds
_BENCHMARK_WEIGHT = 10  # a benchmark is other work than the user's, so it is worth no more outcomes than this
_GUESS_WEIGHT = 2
_SIZE_WEIGHT = 8
_WELL_FORMED_GUESS = 0.98
_ESCALATED_FAILURE_WEIGHT = 0.25


@dataclass(frozen=True)
class Rate:
    """A share with its bounds, and the number of observations behind it."""

    value: float
    low: float
    high: float
    samples: int = 0

    def __mul__(self, other: "Rate") -> "Rate":
        return Rate(self.value * other.value, self.low * other.low, self.high * other.high, self.samples)

    def document(self) -> dict[str, float]:
        return {name: round(value, 4) for name, value in vars(self).items()}


@dataclass(frozen=True)
class Estimate:
    """How often a model's reply is well formed, and how often such a reply then proves right."""

    well_formed: Rate
    outcomes: Rate

    @property
    def quality(self) -> Rate:
        return self.outcomes * self.well_formed


def estimate(track: Track, parameters: int | None = None) -> Estimate:
    """`parameters` is the model's size, which is the only hint where there is no benchmark."""
    passed, samples = track.benchmark
    if samples:
        prior = (passed + 1) / (samples + 2), min(samples, _BENCHMARK_WEIGHT) + _GUESS_WEIGHT
    elif parameters:
        prior = min(max(0.5 + 0.25 * math.log10(parameters / 1e9), 0.1), 0.85), _SIZE_WEIGHT
    else:
        prior = 0.5, _GUESS_WEIGHT
    # Work at which another model failed is harder than most, so failing at it too says little.
    outcomes = [
        (trial.succeeded, _ESCALATED_FAILURE_WEIGHT if trial.escalated and not trial.succeeded else 1.0)
        for trial in track.outcomes
    ]
    replies = [(sound, 1.0) for sound in track.well_formed]
    return Estimate(_rate(replies, _WELL_FORMED_GUESS, _GUESS_WEIGHT), _rate(outcomes, *prior))


def _rate(newest_first: Iterable[tuple[bool, float]], prior: float, prior_weight: float) -> Rate:
    good, total, count = prior * prior_weight, prior_weight, 0
    for count, (is_good, weight) in enumerate(newest_first, 1):
        faded = weight * 0.5 ** ((count - 1) / HALF_LIFE)
        good, total = good + faded * is_good, total + faded
    mean = good / total
    margin = _SPREAD * math.sqrt(mean * (1 - mean) / (total + 1))
    return Rate(mean, max(mean - margin, 0.0), min(mean + margin, 1.0), count)
