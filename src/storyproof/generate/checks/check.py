"""A check is one call with what is expected of it: one row of a generated test."""

from dataclasses import dataclass
from enum import Enum, auto

from storyproof.domain.rules import Rule
from storyproof.domain.signatures import Target
from storyproof.domain.values import Call, Value
from storyproof.domain.verdicts import Basis

KEY = "alpha"  # the plainest text, and so the one that a gauge is asked about


class Claimed(Enum):
    """What a check claims of its call."""

    EQUALS = auto()
    DIFFERS = auto()
    RAISES = auto()
    ACCEPTS = auto()
    AT_MOST = auto()
    AT_LEAST = auto()
    EXCEEDS_BY = auto()  # the result is that of `other` plus the expected amount
    TIMES = auto()  # the result is that of `other` times the expected factor


@dataclass(frozen=True)
class Check:
    """After the `setup` calls, `call` does what is `claimed`.

    With a `gauge`, it is that gauge which shows the `expected` value afterwards; else with a `part`, that field of
    the result. `raises` is the exception, also for a call that must fail and leave its gauge as expected.
    """

    rule: Rule
    basis: Basis
    call: Call
    claimed: Claimed
    expected: Value = None
    raises: str = ""
    part: str = ""
    gauge: Target | None = None
    setup: tuple[Call, ...] = ()
    other: Call | None = None
