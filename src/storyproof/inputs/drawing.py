"""Draws inputs from signatures. Faults hide at thresholds, so values lie around the constants of code and tests."""

import ast
import datetime
import random
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal

from storyproof.core.signatures import Parameter, Role, Target, Type, TypeKind
from storyproof.core.values import Call, DataInstance, EnumMember, Scenario, Value
from storyproof.inputs.parts import is_number, leaves
from storyproof.inputs.samples import Samples, literal

_LARGEST = 10**12
_LONGEST_TEXT = 1024
_MOST_ITEMS = 30
_DAYS = [datetime.date(*day) for day in ((2025, 6, 2), (2024, 2, 28), (2025, 1, 31), (2025, 12, 31), (2025, 3, 1))]
_TEXTS = ("", "a", "b", "A", " a ", "1", "Aa1!", "a b", "a@b.co")
_SCALARS = {bool: TypeKind.BOOL, int: TypeKind.INT, float: TypeKind.FLOAT, Decimal: TypeKind.DECIMAL, str: TypeKind.STR}


class NoValueError(Exception):
    """Nothing is known from which a value could be made."""


class Inputs:
    """A seeded source of scenarios. `partial` collects the targets of which some parameter had to be left out."""

    def __init__(self, in_code: Iterable[Decimal | str], in_tests: Iterable[Decimal | str], samples: Samples) -> None:
        self._random = random.Random(0)
        self._samples = samples
        code, tests = list(dict.fromkeys(in_code)), list(dict.fromkeys(in_tests))
        self._limits = [value for value in code if isinstance(value, Decimal) and abs(value) < _LARGEST] or [Decimal(1)]
        self._numbers = [
            value for value in tests if isinstance(value, Decimal) and abs(value) < _LARGEST
        ] or self._limits
        self._words = [value for value in code if isinstance(value, str) and len(value) < 80]
        self._texts = [value for value in tests if isinstance(value, str) and len(value) < 200] or list(_TEXTS)
        self._focus: Sequence[Decimal] = ()
        self._earlier: list[Value] = []
        self._passed: dict[str, Value] = {}
        self.partial: set[str] = set()

    def scenario(self, subject: Sequence[Target]) -> Scenario:
        """Call a function, or a constructor and then some members of its object. Raises `NoValueError`."""
        self._earlier, self._passed, self._focus = [], {}, ()
        first, *members = subject
        calls = [self._call(first)]
        observers = [member for member in members if _is_observer(member)]
        # A method such as `pop()` looks like an observer, yet acts.
        actions = [member for member in members if member.role is not Role.PROPERTY]
        for _ in range(self._random.randint(0, 7) if actions else 0):
            # Limits on attempts and the like show only after a run of calls.
            burst = self._count() if self._chance(0.15) else 1
            action = self._random.choice(actions)
            try:
                calls += [self._call(action)] * burst
            except NoValueError:
                self.partial.add(action.id)
        return Scenario((*calls, *map(Call, observers)))

    def variation(self, scenario: Scenario, focus: Iterable[Decimal | str]) -> Scenario:
        """Draw one argument anew, most often around the `focus` values."""
        self._focus = sorted(value for value in focus if isinstance(value, Decimal) and abs(value) < _LARGEST)
        self._earlier = leaves(scenario)
        self._passed = {}
        places = [(n, parameter) for n, call in enumerate(scenario.calls) for parameter in call.target.parameters]
        if not places:
            return scenario
        position, parameter = self._random.choice(places)
        call = scenario.calls[position]
        arguments = dict(call.arguments)
        try:
            if parameter.name in arguments and self._chance(0.8) and leaves(old := arguments[parameter.name]) != [old]:
                arguments[parameter.name] = self._vary(old, parameter.type)
            else:
                arguments[parameter.name] = self._argument(call.target, parameter)
        except NoValueError:
            return scenario
        changed = replace(call, arguments=tuple(arguments.items()))
        return Scenario((*scenario.calls[:position], changed, *scenario.calls[position + 1 :]))

    def _call(self, target: Target) -> Call:
        arguments = []
        for parameter in target.parameters:
            if parameter.default is not None and not parameter.positional_only and self._chance(0.4):
                continue
            try:
                arguments.append((parameter.name, self._argument(target, parameter)))
            except NoValueError:
                self.partial.add(target.id)
                if parameter.default is None or parameter.positional_only:
                    raise
        return Call(target, tuple(arguments))

    def _argument(self, target: Target, parameter: Parameter) -> Value:
        # Calls on one object matter to each other when they share a key, such as the same user.
        key = f"{parameter.name}:{parameter.type.kind}"
        if key in self._passed and self._chance(
            0.75 if parameter.type.kind in (TypeKind.STR, TypeKind.UNKNOWN) else 0.2
        ):
            return self._passed[key]
        samples = self._samples.get((target.id, parameter.name), [])
        if samples and self._chance(0.7 if parameter.type.kind is TypeKind.STR else 0.2):
            value = self._random.choice(samples)
        else:
            try:
                value = self._value(parameter.type)
            except NoValueError:
                samples = samples or _default(parameter)
                if not samples:
                    raise
                value = self._like(self._random.choice(samples))
        self._passed[key] = value
        return value

    def _value(self, type_: Type) -> Value:
        if type_.kind is TypeKind.NONE or (type_.optional and type_.kind is not TypeKind.UNKNOWN and self._chance(0.2)):
            return None
        match type_.kind:
            case TypeKind.LITERAL if type_.choices:
                return self._random.choice(type_.choices)
            case TypeKind.ENUM if type_.choices:
                return EnumMember(type_.module, type_.name, str(self._random.choice(type_.choices)))
            case TypeKind.RECORD:
                fields = [field for field in type_.fields if field.default is None or self._chance(0.6)]
                return DataInstance(type_.module, type_.name, tuple((f.name, self._value(f.type)) for f in fields))
            case TypeKind.LIST | TypeKind.SET | TypeKind.TUPLE | TypeKind.DICT if type_.items:
                return self._collection(type_)
        value = self._scalar(type_.kind)
        self._earlier.append(value)
        return value

    def _collection(self, type_: Type) -> Value:
        if type_.kind is TypeKind.TUPLE and not type_.variadic:
            return tuple(self._value(item) for item in type_.items)
        size = self._count() if self._chance(0.06) else self._random.choice((0, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4))
        items = [self._value(type_.items[0]) for _ in range(size)]
        try:
            if type_.kind is TypeKind.DICT:
                return {key: self._value(type_.items[-1]) for key in items}
            return items if type_.kind is TypeKind.LIST else set(items) if type_.kind is TypeKind.SET else tuple(items)
        except TypeError as unhashable:
            raise NoValueError from unhashable

    def _scalar(self, kind: TypeKind) -> Value:
        match kind:
            case TypeKind.BOOL:
                return self._chance(0.5)
            case TypeKind.INT:
                return int(self._number(Decimal(1)))
            case TypeKind.FLOAT | TypeKind.DECIMAL:
                number = round(self._number(Decimal(self._random.choice(("1", "0.01", "0.01", "0.5", "0.001")))), 4)
                return float(number) if kind is TypeKind.FLOAT else Decimal(f"{number.normalize():f}")
            case TypeKind.STR:
                return self._text()
            case TypeKind.DATE | TypeKind.DATETIME:
                return self._moment(kind)
            case TypeKind.TIME:
                hour, minute = int(self._number(Decimal(1))) % 24, self._random.choice((0, 0, 1, 30, 59))
                return datetime.time(hour, minute)
            case TypeKind.TIMEDELTA:
                return self._duration()
        raise NoValueError

    def _number(self, step: Decimal) -> Decimal:
        pick, roll = self._random.choice, self._random.random()
        limit = pick(self._focus) if self._focus and self._chance(0.7) else pick(self._limits)
        others = [value for value in self._earlier if is_number(value) and value]
        if roll < 0.2:
            return Decimal(pick((0, 1, 1, 1, 2, 2, 3, 5, 10)))
        if roll < 0.32:
            return pick(self._numbers)
        if roll < 0.42:
            return step * self._random.randint(0, min(int(2 * abs(limit) / step), _LARGEST) + 10)
        if roll < 0.52:
            other = pick(self._limits) or Decimal(1)
            limit = pick((limit + other, abs(limit - other), limit * other, limit / other, limit * pick((2, 3, 10))))
        elif roll < 0.75 and others:
            # A threshold is often on a sum, a difference or a product of inputs.
            other = Decimal(str(pick(others)))
            limit = pick((other, other, other + limit, other + limit, limit - other, other - limit, limit / other))
        return min(limit, Decimal(_LARGEST)).max(-_LARGEST) + step * pick((-1, 0, 0, 1))

    def _text(self) -> str:
        pick, roll = self._random.choice, self._random.random()
        if roll < 0.35 and self._words:
            return pick(self._words)
        if roll < 0.45:
            return pick(_TEXTS)
        text = pick(self._texts)
        if roll < 0.55:
            return pick((text.upper(), text.lower(), f" {text} ", text[1:], text + pick(self._words or self._texts)))
        if roll < 0.7:
            length = min(abs(int(self._number(Decimal(1)))), _LONGEST_TEXT)
            return text[:length].ljust(length, text[-1:] or "a")
        return text

    def _moment(self, kind: TypeKind) -> Value:
        pick = self._random.choice
        wanted = datetime.date if kind is TypeKind.DATE else datetime.datetime
        earlier = [value for value in self._earlier if type(value) is wanted and 1000 < value.year < 8000]
        if earlier and self._chance(0.85):
            base, sign = pick(earlier), pick((1, 1, 1, -1))
            if self._chance(0.1) and (base.month, base.day) != (2, 29):  # an anniversary, or the day beside it
                years = sign * (int(self._number(Decimal(1))) % 150)
                return base.replace(year=base.year + years) + datetime.timedelta(pick((-1, 0, 0, 1)))
            days = datetime.timedelta(abs(int(self._number(Decimal(1)))) % 4000)
            return base + sign * (days if kind is TypeKind.DATE else self._duration())
        day = pick(_DAYS) + datetime.timedelta(pick((0, self._random.randrange(7), self._random.randrange(366))))
        return day if kind is TypeKind.DATE else datetime.datetime.combine(day, self._scalar(TypeKind.TIME))

    def _duration(self) -> datetime.timedelta:
        unit = self._random.choice((1, 60, 3600, 86_400))
        seconds = int(self._number(Decimal(1))) * unit % (4000 * 86_400)
        return datetime.timedelta(seconds=seconds + self._random.choice((0, 0, 0, 1, -1, 60, -60)))

    def _like(self, sample: Value) -> Value:
        """Make a value of a sample's shape. The keys of a dict stay: without a type they are likely to be fields."""
        match sample:
            case dict():
                return {key: self._like(item) if self._chance(0.5) else item for key, item in sample.items()}
            case list() if sample:
                return [
                    self._like(self._random.choice(sample)) for _ in range(self._random.randint(0, len(sample) + 2))
                ]
            case tuple():
                return tuple(self._like(item) for item in sample)
        return self._value(Type(_SCALARS[type(sample)])) if type(sample) in _SCALARS else sample

    def _vary(self, value: Value, type_: Type) -> Value:
        """Change one part of a list or a record."""
        if isinstance(value, DataInstance) and type_.fields:
            fields, chosen = dict(value.fields), self._random.choice(type_.fields)
            fields[chosen.name] = self._vary(fields.get(chosen.name), chosen.type)
            return replace(value, fields=tuple(fields.items()))
        if isinstance(value, list) and value and type_.items:
            position = self._random.randrange(len(value))
            return [self._vary(item, type_.items[0]) if n == position else item for n, item in enumerate(value)]
        return self._like(value) if type_.kind is TypeKind.UNKNOWN else self._value(type_)

    def _count(self) -> int:
        counts = [int(limit) for limit in self._limits if 2 <= limit < _MOST_ITEMS] or [3]
        return self._random.choice(counts) + self._random.choice((-1, 0, 1))

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability


def _is_observer(member: Target) -> bool:
    return member.role is Role.PROPERTY or (
        not member.parameters and member.returns.kind not in (TypeKind.NONE, TypeKind.UNKNOWN)
    )


def _default(parameter: Parameter) -> list[Value]:
    try:
        values = literal(ast.parse(parameter.default or "None", mode="eval").body)
    except SyntaxError:
        return []
    return [value for value in values if type(value) in _SCALARS]
