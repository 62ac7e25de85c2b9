"""Orders scenarios by simplicity, and proposes simpler ones."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from storyproof.core.values import DataInstance, Scenario, Value
from storyproof.inputs.parts import is_number, leaves


def size(scenario: Scenario) -> tuple[int, int, int, float]:
    """Return a sort key that puts few calls, no negative numbers, short text and small numbers first."""
    numbers = [float(value) for value in leaves(scenario) if is_number(value)]
    return len(scenario.calls), sum(number < 0 for number in numbers), len(str(scenario)), sum(map(abs, numbers))


def simpler(scenario: Scenario) -> Iterator[Scenario]:
    """Yield the scenarios that are one step simpler: a call or an argument less, or a plainer value."""
    calls = scenario.calls
    for position, call in enumerate(calls):
        if position:
            yield Scenario(calls[:position] + calls[position + 1 :])
        optional = {p.name for p in call.target.parameters if p.default is not None and not p.positional_only}
        for name, value in call.arguments:
            changes = [tuple((dict(call.arguments) | {name: plain}).items()) for plain in _plainer(value)]
            if name in optional:
                changes.append(tuple(pair for pair in call.arguments if pair[0] != name))
            for arguments in changes:
                yield Scenario((*calls[:position], replace(call, arguments=arguments), *calls[position + 1 :]))


def _plainer(value: Value) -> Iterator[Value]:
    match value:
        case bool():
            return
        case int() | float() | Decimal():
            magnitude = abs(float(value))
            yield from (type(value)(plain) for plain in (0, 1, 2, 10, 100) if plain < magnitude)
            if magnitude < 2**63 and value != int(value):
                yield type(value)(int(value))
        case str() if len(value) > 1:
            yield "a"
        case list():
            for position, item in enumerate(value):
                yield value[:position] + value[position + 1 :]
                yield from ([*value[:position], plain, *value[position + 1 :]] for plain in _plainer(item))
        case DataInstance():
            for name, item in value.fields:
                yield from (
                    replace(value, fields=tuple((dict(value.fields) | {name: p}).items())) for p in _plainer(item)
                )
