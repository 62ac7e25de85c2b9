"""Lists, replaces and measures the parts of an input.

A *leaf* is a plain value inside a scenario, a record or a collection. Its *place* is the names and positions that lead
to it, as `("order", "lines", 0, "price")` does.
"""

import datetime
import math
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

from storyproof.core.values import Call, DataInstance, Scenario, Value

Place: TypeAlias = tuple[Value, ...]


def walk(value: Value, place: Place = ()) -> Iterator[tuple[Place, Value]]:
    """Yield each leaf with its place."""
    if (parts := _split(value)) is None:
        yield place, value
    else:
        for key, part in parts.items():
            yield from walk(part, (*place, key))


def leaves(value: Value) -> list[Value]:
    """Return the plain values inside a value, without their places."""
    return [leaf for _, leaf in walk(value)]


def replace_at(value: Value, place: Place, leaf: Value) -> Value:
    """Return a copy of a value with another leaf in one place."""
    if (parts := _split(value)) is None:
        return leaf
    parts = {**parts, place[0]: replace_at(parts[place[0]], place[1:], leaf)}
    match value:
        case Scenario():
            return Scenario(tuple(parts.values()))
        case Call():
            return replace(value, arguments=tuple(parts.items()))
        case DataInstance():
            return replace(value, fields=tuple(parts.items()))
    return parts if isinstance(value, dict) else type(value)(parts.values())


def _split(value: Value) -> dict[Value, Value] | None:
    """Return a value's parts by their names or positions, or None for a leaf."""
    match value:
        case dict():
            return value
        case list() | tuple():
            return dict(enumerate(value))
        case DataInstance():
            return dict(value.fields)
        case Call():
            return dict(value.arguments)
        case Scenario():
            return dict(enumerate(value.calls))
    return None


def is_number(value: Value) -> bool:
    """Say whether a value is a number. True and False are not."""
    return type(value) in (int, float, Decimal)


def shift(value: Value, steps: int) -> Value:
    """Move a number or a moment by some of its smallest steps."""
    match value:
        case Decimal():
            return value + Decimal(steps).scaleb(-2)
        case float():
            return round(value + steps / 100, 2)
        case datetime.datetime() | datetime.timedelta():
            return value + datetime.timedelta(seconds=steps)
        case datetime.date():
            return value + datetime.timedelta(days=steps)
    return value + steps


def measure_complexity(value: Value) -> float:
    """Measure how far from plain a value is, so that tests use the simplest input that makes their point."""
    match value:
        case bool():
            return 0.5 * value
        case int() | float() | Decimal():
            return math.log10(1 + abs(Fraction(value))) / 4 + (value <= 0) + 0.2 * (value != int(value))
        case str():
            return len(value) / 40 + (not value.isalpha()) / 4
        case dict():
            return sum(map(measure_complexity, value.values()))
        case DataInstance():
            return sum(measure_complexity(item) for _, item in value.fields)
        case list() | tuple() | set():
            return sum(1 + measure_complexity(item) for item in value) if value else 2
    return 0
