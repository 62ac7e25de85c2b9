"""Picks the cases on which implementations are compared: around the story's numbers, and within what it covers."""

import datetime
import random
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from storyproof.core.signatures import Role
from storyproof.core.values import Call, Scenario, Value
from storyproof.english.reading.tokens import tokenise
from storyproof.inputs.constraints import find_outside_domain
from storyproof.inputs.drawing import Inputs, NoValueError
from storyproof.inputs.parts import is_number, leaves, measure_complexity
from storyproof.inputs.shrinking import simpler
from storyproof.python.nodes import constants
from storyproof.writers.reference.implementations import Implementation
from storyproof.writers.reference.probe import RAISED, UNKNOWN
from storyproof.writers.reference.probe_client import ReferenceProbe
from storyproof.writers.reference.subjects import ReferenceSubject, Unit

ROUNDS = 4
CASES_PER_ROUND = 250
MAX_CALLS = 10

_NAMES = ("alpha", "bravo", "charlie", "delta", "Echo5")
_BELOW_ZERO = re.compile(r"(?<![\w)])[-−][$€£]?\d")


def find_cases(player: ReferenceProbe, implementations: Sequence[Implementation]) -> list[Scenario]:
    """Return cases, the plainest first. Each round varies and extends those that raised nothing in the one before."""
    subject, sources = player.subject, [one.source for one in implementations]
    stated = [value for value in _read_values(subject) if isinstance(value, Decimal) or value.strip()]
    written = [value for one in implementations for value in sorted(constants(one.tree), key=str)]
    limits = [*stated, *(value for value in written if isinstance(value, Decimal) or len(value.split()) < 2)]
    inputs, draw = Inputs(limits, [*stated, *_NAMES], {}), random.Random(0)
    numbers = [value for value in limits if isinstance(value, Decimal)]
    largest = 20 * max([*map(abs, numbers), Decimal(500)])
    found: dict[str, Scenario] = {}
    tried: set[str] = set()
    accepted: list[Scenario] = []
    for _ in range(ROUNDS):
        drawn = {str(case): case for case in _draw_cases(subject, inputs, numbers, accepted, draw)}
        cases = [case for text, case in drawn.items() if text not in tried and _is_ordinary(case, largest)]
        tried |= drawn.keys()
        for case, *seen in zip(cases, *player.play(sources, cases), strict=True):
            raised = {one[""].startswith(RAISED) for one in seen}
            if len(raised) == 1 and all(one[""] != UNKNOWN for one in seen) and _is_covered(case, subject, *raised):
                found[str(case)] = case
                accepted += [] if True in raised else [case]
    return sorted(found.values(), key=measure_oddity)


def measure_oddity(case: Scenario) -> float:
    """Say how far from plain a case is."""
    values = leaves(case)
    is_empty = any(value in ([], {}, ()) for call in case.calls for _, value in call.arguments)
    return len(case.calls) + len(values) / 4 + sum(map(_measure_value, values)) + 2 * is_empty


def _read_values(subject: ReferenceSubject) -> Iterator[Decimal | str]:
    for token in tokenise(subject.wording, frozenset()):
        if token.key == "STR":
            yield token.text
        elif token.key in ("NUM", "PCT", "ORD"):
            yield Decimal(token.number.numerator) / token.number.denominator


def _draw_cases(
    subject: ReferenceSubject,
    inputs: Inputs,
    limits: Sequence[Decimal],
    accepted: Sequence[Scenario],
    draw: random.Random,
) -> Iterator[Scenario]:
    for _ in range(CASES_PER_ROUND):
        roll = draw.random()
        try:
            if not accepted or roll < 0.1:
                calls = _draw_calls(subject, draw.choice(subject.units), inputs)
                yield Scenario(calls[: draw.randint(1, len(calls))])
                continue
            case = min(draw.choices(accepted, k=3), key=_measure_arguments)
            if case.calls[0].target.role is Role.CONSTRUCTOR and roll < 0.65:
                unit = next(unit for unit in subject.units if unit[0] == case.calls[0].target)
                calls = tuple(_relate(call, case, limits, draw) for call in _draw_calls(subject, unit, inputs)[1:4])
                again = case.calls[1:][-1:] * draw.randint(1, 3)
                yield from _list_prefixes(case, again if roll < 0.2 else calls)
            elif roll < 0.85:
                yield inputs.variation(case, ())
            else:
                yield draw.choice([case, *simpler(case)])
        except NoValueError:
            continue


def _relate(call: Call, case: Scenario, limits: Sequence[Decimal], draw: random.Random) -> Call:
    """Return a call with some arguments as earlier calls had them, or a limit further on, so that the calls matter."""

    def related(name: str, value: Value) -> Value:
        earlier = [old for one in case.calls for key, old in one.arguments if key == name and type(old) is type(value)]
        roll = draw.random()
        if isinstance(value, str) and roll < 0.9:
            return draw.choice(earlier if earlier and roll < 0.5 else _NAMES)
        if earlier and limits and type(value) is int and roll < 0.4:
            return draw.choice(earlier) + int(draw.choice(limits)) + draw.choice((-1, 0, 0, 1))
        return earlier[-1] if earlier and roll < 0.7 else value

    return Call(call.target, tuple((name, related(name, value)) for name, value in call.arguments))


def _measure_arguments(case: Scenario) -> float:
    """Say how odd a case's values are, however many it has."""
    values = leaves(case)
    return sum(map(_measure_value, values)) / max(len(values), 1)


def _measure_value(value: Value) -> float:
    """Zero and one count as odd, since many wrong formulas are right for them. So does a text of one letter."""
    is_telling = len(value) > 3 if isinstance(value, str) else isinstance(value, bool) or value not in (0, 1)
    return measure_complexity(value) + (not is_telling) / 2


def _draw_calls(subject: ReferenceSubject, unit: Unit, inputs: Inputs) -> tuple[Call, ...]:
    observers = subject.observers(unit[0]).values()
    return inputs.scenario([one for one in unit if one not in observers and one.role is not Role.PROPERTY]).calls


def _list_prefixes(case: Scenario, more: Sequence[Call]) -> Iterator[Scenario]:
    return (Scenario((*case.calls, *more[:count])) for count in range(1, len(more) + 1))


def _is_ordinary(case: Scenario, largest: Decimal) -> bool:
    """Say whether a case is short, and keeps to declared limits, to cents and to the story's order of magnitude."""
    numbers = [Decimal(str(value)) for value in leaves(case) if is_number(value)]
    return (
        len(case.calls) <= MAX_CALLS
        and len(str(case)) <= 600
        and all(abs(number) <= largest and number == round(number, 2) for number in numbers)
        and not any(find_outside_domain(call.target, dict(call.arguments)) for call in case.calls)
    )


def _is_covered(case: Scenario, subject: ReferenceSubject, raises: bool) -> bool:
    """Say whether the story covers a case. A negative input is covered where it is refused, or the story has one."""
    calls = case.calls[:-1] if raises else case.calls
    values = leaves(Scenario(calls))
    is_negative = any(is_number(value) and value < 0 for value in values) or any(
        isinstance(value, datetime.timedelta) and value.days < 0 for value in values
    )
    return not is_negative or _BELOW_ZERO.search(subject.wording) is not None
