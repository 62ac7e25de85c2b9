"""The values worth trying for one parameter, given the numbers and words that the rules mention."""

import ast
import datetime
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from storyproof.core.conversion import NUMERIC, literal, typed
from storyproof.core.expressions import ExpressionError, Undefined, constants, parse
from storyproof.core.rules import ANYTHING, Rule
from storyproof.core.signatures import Parameter, Target, Type, TypeKind
from storyproof.core.values import DataInstance, EnumMember, Value
from storyproof.inputs.constraints import admits, list_limit_numbers, with_documented_limits

KEY = "alpha"  # the plainest text, and so the one that an observer is asked about
MONDAY = datetime.date(2025, 3, 3)
STEPS = {TypeKind.INT: Fraction(1), TypeKind.DECIMAL: Fraction(1, 100), TypeKind.FLOAT: Fraction(1, 100)}
MAX_ELEMENTS = 120  # in a list or a text that is made up to reach a limit on its length

_TYPICAL = {
    TypeKind.INT: ("5", "1", "2", "3", "12", "37", "100", "255", "1001", "1999", "12345", "0"),
    TypeKind.DECIMAL: ("10", "1", "0.05", "0.6", "2.5", "7.35", "19.99", "42.75", "100", "1234.56", "0"),
    TypeKind.FLOAT: ("5", "1", "0.5", "2.25", "12", "37.5", "100", "1234.5", "0"),
}
_TEXTS = (KEY, "Bravo7", "charlie_9", "DELTA", "12345678", "9lives", "two words", "Echo-Fox.5!", "Golf4Hotel2India")


@dataclass(frozen=True)
class Mentions:
    """What rules say near each name: the constants that it is compared with, and whether it is read at all."""

    near: dict[str, list[Value]]
    everything: list[Value]

    def __contains__(self, name: str) -> bool:
        return name in self.near or ANYTHING in self.near


def find_mentions(rules: Sequence[Rule]) -> Mentions:
    """Collect the names that some rules read, each with the constants that stand near it."""
    near: dict[str, list[Value]] = {name: [] for rule in rules for name in rule.regardless}
    for rule in (rule for rule in rules if rule.part):
        near.setdefault(rule.part, []).extend(constants(rule.when))
    texts = [text for rule in rules for text in rule.expressions]
    for node in (node for text in texts for node in ast.walk(parse(text))):
        if isinstance(node, ast.Name | ast.Attribute):
            near.setdefault(node.id if isinstance(node, ast.Name) else node.attr, [])
        elif (
            isinstance(node, ast.Compare | ast.Call | ast.BinOp | ast.Subscript)
            and len(inner := list(ast.walk(node))) < 32
        ):
            for name in (
                n.id if isinstance(n, ast.Name) else n.attr for n in inner if isinstance(n, ast.Name | ast.Attribute)
            ):
                near.setdefault(name, []).extend(constants(ast.unparse(node)))
    return Mentions(near, [value for text in texts for value in constants(text)])


def read_default(parameter: Parameter, target: Target) -> list[Value]:
    """Return the parameter's default as a list of one, or none if it has no default that can be read."""
    try:
        return [literal(parameter.default, parameter.type, target)] if parameter.default else []
    except (ExpressionError, Undefined):
        return []


def list_candidates(parameter: Parameter, said: Mentions, target: Target, doc: str = "") -> list[Value]:
    """Return values for a parameter, the plainest first. One that no rule reads is not varied: another story may.

    Those outside its domain come last, for the rules that say that they are refused.
    """
    name, default = parameter.name, read_default(parameter, target)
    is_setting = parameter.type.kind in (TypeKind.BOOL, TypeKind.ENUM, TypeKind.LITERAL)
    if parameter.default is not None and (name not in said if is_setting else name not in said.near):
        return default
    type_ = with_documented_limits(parameter, f"{doc}\n{target.doc}")
    values = [*default, *_make_values(type_, name, said, target)]
    if type_.limits or type_.pattern:
        at_edges = Mentions(
            {**said.near, name: [*said.near.get(name, ()), *list_limit_numbers(type_)]}, said.everything
        )
        values = sorted([*values, *_make_values(type_, name, at_edges, target)], key=lambda v: not admits(type_, v))
        values = values if name in said else values[:1]
    if is_setting and name not in said:
        return values[:1]
    if parameter.type.optional and name in said:
        values.append(None)
    return list({repr(value): value for value in values}.values())


def _make_values(type_: Type, name: str, said: Mentions, target: Target) -> Iterator[Value]:
    near = said.near.get(name, [])
    kind = type_.kind
    if kind is TypeKind.UNKNOWN and not type_.name and name in said:
        kind = TypeKind.STR if any(isinstance(value, str) for value in near) else TypeKind.INT
    if kind in NUMERIC:
        yield from _make_numbers(kind, near, said.everything, read=name in said)
    elif kind is TypeKind.STR and "result" in said.near and name in said.near:
        yield from _make_texts_to_edit([*near, *said.near["result"]])
    elif kind is TypeKind.STR:
        yield from _make_texts(near, read=name in said)
    elif kind in (TypeKind.DATE, TypeKind.DATETIME, TypeKind.TIMEDELTA):
        moments = _make_moments(kind, said)
        yield from (moment.replace(tzinfo=datetime.UTC) for moment in moments) if type_.aware else moments
    elif kind is TypeKind.RECORD:
        yield from _make_records(type_, said, target)
    elif kind in (TypeKind.LIST, TypeKind.SET) or (kind is TypeKind.TUPLE and type_.variadic):
        yield from _make_collections(type_, name, said, target)
    elif kind is TypeKind.DICT and [item.kind for item in type_.items[:1]] == [TypeKind.STR]:
        for values in _make_collections(Type(TypeKind.LIST, items=type_.items[1:]), name, said, target):
            yield {f"{KEY}{place or ''}": value for place, value in enumerate(values)}
    else:
        yield from {
            TypeKind.BOOL: (False, True),
            TypeKind.LITERAL: type_.choices,
            TypeKind.ENUM: [EnumMember(type_.module, type_.name, str(choice)) for choice in type_.choices],
        }.get(kind, ())


def _make_numbers(kind: TypeKind, near: list[Value], everything: list[Value], *, read: bool) -> Iterator[Value]:
    typical = [Fraction(text) for text in _TYPICAL[kind]]
    limits = [value for value in near if isinstance(value, Fraction)]
    around = [limit * times + step * STEPS[kind] for limit in limits for times in (1, 2, 10) for step in (0, -1, 1)]
    blocks = list(dict.fromkeys(limit for limit in limits if limit > 1))[:5]
    around += [limit / 2 for limit in limits]  # which a test for a multiple must tell from the whole
    around += [low + size + step * STEPS[kind] for low, size in itertools.permutations(blocks, 2) for step in (0, 1)]
    # A rate of n/d gives an exact half at odd multiples of d/2, which is where ways of rounding differ.
    periods = {
        rate.denominator * STEPS[kind] for rate in everything if isinstance(rate, Fraction) and rate.denominator > 1
    }
    for period, start in itertools.product(sorted(periods)[:3], (Fraction(0), *blocks)):
        around += [(start // period + odd) * period + period / 2 for odd in (1, 2)]
    # Nothing says that a function takes a negative number, unless a rule draws a line at or below one.
    signed = any(limit <= 1 for limit in limits)
    below = [-STEPS[kind], Fraction(-20)] if signed else []
    for number in (*typical, *around, *below) if read else typical[:1]:
        if (number >= 0 or signed) and (number / STEPS[kind]).denominator == 1:
            yield typed(number, Type(kind))


def _list_boundary_values(values: Sequence[Value]) -> list[int]:
    """Return each number among some values as a whole one, with its two neighbours."""
    return [int(value) + step for value in values if isinstance(value, Fraction) for step in (-1, 0, 1)]


def _make_texts(near: list[Value], *, read: bool) -> Iterator[str]:
    words = [value for value in near if isinstance(value, str)]
    lengths = _list_boundary_values(near)
    lengths = [length for length in dict.fromkeys(lengths) if 0 <= length <= MAX_ELEMENTS * 10]
    yield from (word for word in words if len(word) > 1)
    if len(set(words)) > 1 and not lengths:  # one of a few known words: a few near misses are enough
        yield from (*words, words[0].swapcase(), words[-1].capitalize(), _TEXTS[0], "")
        return
    yield from _TEXTS if read else _TEXTS[:1]
    for length, text in itertools.product(
        lengths, ("abcdefgh", "Abcdefg1", "ABCDEFG1", "abcdefg1", "Ab1!efgh", "1bcdefgH", "12345678")
    ):
        yield (text * length)[:length]
        yield (text[-1] + text * length)[:length] if length < len(text) else text[:length]
    for word in words:
        yield from (
            word.swapcase(),
            word.capitalize(),
            f"al{word}pha",
            f"{word}alpha",
            f"alpha{word}",
            f"Alpha{word}7beta",
        )
    yield from ("", " ") if read else ()


def _make_texts_to_edit(near: list[Value]) -> Iterator[str]:
    """Yield texts in either case and in digits, of each length that matters, with each mark at the ends and inside."""
    marks = dict.fromkeys(mark for value in near if isinstance(value, str) for mark in value + "x")
    lengths = _list_boundary_values(near)
    lengths = [length for length in dict.fromkeys([4, *lengths]) if 1 < length <= MAX_ELEMENTS]
    for length, letters in itertools.product(lengths, ("abcdefgh", "ABCDEFGH", "12345678")):
        text = (letters * length)[:length]
        yield from (text, text.capitalize(), text.capitalize().swapcase())
        for mark, times in itertools.product(marks, (1, 3)):
            yield from (mark * times + text, text + mark * times, text[:2] + mark * times + text[2:])
    yield from ("", " ")


def _make_moments(kind: TypeKind, said: Mentions) -> Iterator[Value]:
    limits = _list_boundary_values(said.everything)
    named = [value for value in said.everything if type(value) is datetime.date]
    days = [0, 1, 2, 3, 4, 5, 6, 7, 9, 14, 30, 45, 400, *(limit for limit in limits if 0 < limit < 4000)]
    if kind is TypeKind.DATE:
        yield from (MONDAY + datetime.timedelta(days=offset) for offset in days)
        yield from (day + datetime.timedelta(days=step) for day in named for step in (-1, 0, 1) if 1 < day.year < 9999)
        return
    spans = [datetime.timedelta(seconds=seconds) for seconds in (0, 60, 3600, *limits) if 0 <= seconds < 10**9]
    spans += [datetime.timedelta(days=offset) for offset in days[:10]]
    if kind is TypeKind.TIMEDELTA:
        yield from spans
        return
    if "hour" in said.near:  # some limits are times of day
        spans += [datetime.timedelta(hours=-9 + step, seconds=limit) for limit in limits for step in (-1, 0, 1)]
    yield from (datetime.datetime(2025, 3, 3, 9) + span for span in spans)


def _make_records(type_: Type, said: Mentions, target: Target) -> Iterator[DataInstance]:
    """Yield the plainest record, each variation of one field, and then every field varied at once."""
    options = {
        field.name: [value for value in list_candidates(field, said, target, type_.doc) if admits(field.type, value)]
        for field in type_.fields
    }
    if any(not options[field.name] and field.default is None for field in type_.fields):
        return
    options = {name: values for name, values in options.items() if values}
    plain = {name: values[0] for name, values in options.items()}
    varied = [plain | {name: value} for name, values in options.items() for value in values[1:]]
    mixed = [
        {
            name: values[(turn * (place + 1) + turn // (place + 2)) % len(values)]
            for place, (name, values) in enumerate(options.items())
        }
        for turn in range(1, 150)
    ]
    for fields in (plain, *varied, *mixed):
        yield DataInstance(type_.module, type_.name, tuple(fields.items()))


def _make_collections(type_: Type, name: str, said: Mentions, target: Target) -> Iterator[Value]:
    element = type_.items[0] if type_.items else Type(TypeKind.INT)
    loose = Mentions({**said.near, "item": said.near.get("item", [])}, said.everything)
    loose.near["item"] = [*loose.near["item"], *list_limit_numbers(element)]
    items = [item for item in _make_values(element, "item", loose, target) if admits(element, item)]
    near = [*said.near.get(name, []), *said.near.get("result", [])]
    sizes = _list_boundary_values(near)
    build = {TypeKind.LIST: list, TypeKind.SET: set, TypeKind.TUPLE: tuple}[type_.kind]
    if not items:
        yield build()
        return
    lists = [[item] for item in items[:60]] + [[]]
    lists += [[items[0], _make_distinct(item, 1)] for item in items[:60]] + [[items[0], items[0]]]
    if "result" in said.near:  # the list is rearranged, so either order of two must be tried
        lists = [[_make_distinct(item, 1), items[0]] for item in items[:40]] + lists[len(items[:60]) :]
    for size, turn in itertools.product(dict.fromkeys([3, *sizes]), range(12)):
        if 0 < size <= MAX_ELEMENTS:
            lists.append(
                [_make_distinct(items[(turn * 7 + place * (turn % 4)) % len(items)], place) for place in range(size)]
            )
    yield from map(build, lists)


def _make_distinct(item: Value, place: int) -> Value:
    """Return a record whose texts differ from its neighbours', since they often identify it."""
    if not isinstance(item, DataInstance) or not place:
        return item
    fields = tuple((name, f"{value}{place + 1}" if value == _TEXTS[0] else value) for name, value in item.fields)
    return DataInstance(item.module, item.type, fields)
