"""A check is one call with what is expected of it: one row of a generated test."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from storyproof.core.rules import Rule
from storyproof.core.signatures import Target
from storyproof.core.values import Call, Value
from storyproof.core.verdicts import Basis


class CheckKind(Enum):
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

    With an `observer`, that member shows the `expected` value afterwards; else with a `part`, that field of the
    result does. `raises` is the exception, also for a call that must fail and leave the state as expected.

    An input is `invented` if the story neither names it nor draws a line next to it, so the code may rightly refuse it.
    """

    rule: Rule
    basis: Basis
    call: Call
    claimed: CheckKind
    expected: Value = None
    raises: str = ""
    part: str = ""
    observer: Target | None = None
    setup: tuple[Call, ...] = ()
    other: Call | None = None
    point: Mapping[str, Value] = field(default_factory=dict, compare=False)  # its arguments and its object's state
    invented: bool = False
    beside_error: bool = field(default=False, compare=False)  # its input is next to a stated error's

    @property
    def calls(self) -> tuple[Call, ...]:
        """All the calls that the test makes, in order, apart from reading the observer."""
        return (*self.setup, self.call, *filter(None, [self.other]))
