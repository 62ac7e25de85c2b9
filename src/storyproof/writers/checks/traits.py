"""Picks few inputs from the pool that between them meet every limit, setting and rounding.

A *trait* is one reason to test an input, such as being the nearest below a limit or rounding an exact half. Inputs are
picked greedily until every trait is met.
"""

import ast
import datetime
import itertools
import math
import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

from storyproof.core.expressions import constants, free_names
from storyproof.core.rules import ADJUSTMENTS, Effect, Rule, operands
from storyproof.core.signatures import TypeKind
from storyproof.core.values import EnumMember, Value
from storyproof.core.verdicts import Basis
from storyproof.inputs.parts import Place, leaves, measure_complexity, walk
from storyproof.writers.checks.check import Check
from storyproof.writers.checks.pool import measure_margins
from storyproof.writers.checks.ruled_target import RuledTarget
from storyproof.writers.rules.rulebook import Point

MAX_ROWS = 24  # per rule, unless its inputs are few enough to try them all
MAX_EXHAUSTIVE = 48


class InputPicker:
    """Picks among the inputs of one subject's pool, each of which is known by its index."""

    def __init__(self, subject: RuledTarget) -> None:
        self.subject, self.book = subject, subject.book
        self.margins = [measure_margins(self.book, point) for point in subject.pool]

    @property
    def has_edits(self) -> bool:
        """Whether the rules say what is done to a text or a list."""
        return self.book.target.returns.kind in (TypeKind.STR, TypeKind.LIST) and any(
            r.effect is Effect.ROUNDS for r in self.book.rules
        )

    def pick(self, rule: Rule, checks: dict[int, Check], only: tuple[str, ...] = ()) -> list[int]:
        """Pick inputs greedily, the plainest first among equals, until they have every trait that any of them has."""
        pool = self.subject.pool
        edgy = {i for i in checks if any(gap == 0 and not _is_own(key, rule) for key, gap in self.margins[i].items())}
        order = sorted(
            checks, key=lambda i: (checks[i].basis is Basis.MODEL, i in edgy, measure_complexity(dict(pool[i])), i)
        )
        if self.has_edits and rule.effect is not Effect.RAISES:
            return order[:MAX_ROWS]
        if (
            not only
            and len(order) <= MAX_EXHAUSTIVE
            and all(isinstance(v, bool | str | EnumMember) for i in order for v in pool[i].values())
            and (rule.effect is Effect.RAISES or " for c in " not in rule.when)
        ):
            words = {value for other in self.book.rules for value in constants(other.when)}
            fold = str.lower if ".lower()" in rule.when else str
            known = [i for i in order if all(fold(v) in words for v in pool[i].values() if isinstance(v, str))]
            placed = [i for i in order if any(self._list_text_positions(pool[i]))]
            return sorted(order if rule.effect is Effect.RAISES else {*(known or order[:1]), *placed})
        nearest: dict[tuple[str, int], Fraction] = {}
        for key, gap in ((key, gap) for index in order for key, gap in self.margins[index].items()):
            side = (key, (gap > 0) - (gap < 0))
            nearest[side] = min(nearest.get(side, abs(gap)), abs(gap))
        traits = {index: set(self._list_traits(rule, index, nearest)) for index in order}
        if only:
            traits = {
                i: {t for t in found if isinstance(t, tuple) and t[0] in only and rule.when in str(t[1])}
                for i, found in traits.items()
            }
        chosen: list[int] = []
        missing = set().union(*traits.values())
        while missing and len(chosen) < MAX_ROWS:
            best = max(order, key=lambda index: min(len(traits[index] & missing), 4))
            chosen.append(best)
            missing -= traits[best]
        return sorted(chosen, key=lambda index: _sort_key(pool[index]))

    def _list_traits(self, rule: Rule, index: int, nearest: dict[tuple[str, int], Fraction]) -> Iterator[Hashable]:
        """Yield what makes an input worth testing: the limits that it touches, how it rounds, which tests decide."""
        point = self.subject.pool[index]
        settings = [(path, value) for path, value in _list_fields(point) if isinstance(value, bool | EnumMember)]
        # A share of a tiny amount can round to nothing, and so hide that it was charged.
        large = [name for name, value in point.items() if type(value) in (int, Decimal) and value > 1000]
        large = [] if rule.effect is Effect.RAISES else [name for name in large if name not in free_names(rule.when)]
        seen: list[tuple[str, str, Value]] = []
        self.book.applies(rule, point, lambda *event: seen.append(event))
        truths = tuple(dict.fromkeys((key, value) for key, kind, value in seen if kind == "truth"))
        # A fault in one alternative of a condition shows only where the others do not hold.
        choices = [operands(part, ast.Or) for part in operands(rule.when, ast.And)]
        alone = all(sum(self.book.applies(replace(rule, when=one), point) for one in some) <= 1 for some in choices)
        if rule.effect is not Effect.RAISES:
            self.book.expect(point, rule.part, lambda *event: seen.append(event))
        # For an amount near 0 most formulas give the same, so that input alone does not do for a setting.
        is_tiny = any(type(value) in (int, float, Decimal) and value < 1 for value in point.values())
        yield from (("setting", setting) for setting in settings)
        yield from (("setting", setting, "with an amount") for setting in settings if not is_tiny)
        if rule.effect is Effect.RETURNS:  # an exception to another rule shows only where that one applies too
            yield from (
                ("over", r.id)
                for r in self.book.rules
                if r.id in rule.beats + rule.assumed and self.book.applies(r, point)
            )
        yield from (("truths", truths, setting) for setting in (None, *settings) if alone)
        for key, gap in self.margins[index].items():
            side = (key, (gap > 0) - (gap < 0))
            own = _is_own(key, rule)
            if rule.effect in ADJUSTMENTS and not own:
                yield "side", key, gap > 0  # another criterion's limit is for its own tests to meet
            elif abs(gap) == nearest[side] and (alone or not own):
                yield "nearest", side
                yield from (("nearest", side, setting) for setting in (*settings, *large) if own)
            elif abs(gap) > 4 * nearest[side] and own:
                yield "far", side
        for key, kind, value in seen:
            if kind == "rounding":
                part = value - math.floor(value)
                yield (
                    "rounding",
                    key,
                    (part > 0) + (2 * part >= 1) + (2 * part > 1),
                    2 * part == 1 and math.floor(value) % 2,
                )
                yield from ([("barely", key, 2 * part > 1)] if 0 < min(part, 1 - part) <= Fraction(1, 20) else [])
        for path, value in _list_fields(point) if rule.effect is not Effect.RAISES else ():
            if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
                yield "size", path, (value > 0) + (value > 1) + (value > 150), value != int(value)
            elif isinstance(value, str):
                yield "text", path, value if repr(value) in rule.when else ""
        for name, step in re.findall(r"(\w+) % ([1-9]\d*)", rule.when):
            yield "halfway", name, isinstance(point.get(name), int) and 2 * (point[name] % int(step)) == int(step)
        if " not in " in rule.when and alone:  # each near miss of a known word is a different mistake
            yield from (
                ("text", name, value) for name, value in point.items() if isinstance(value, str) and name in rule.when
            )
        yield from (("placing", placing) for placing in self._list_text_positions(point))
        yield from ["calendar"] if _has_misleading_days(point) else []
        yield from (("length", name, min(len(value), 3)) for name, value in point.items() if isinstance(value, list))
        yield from _list_arrangements(point, rule)
        yield from (
            ("edge", edge) for edge in self.subject.find_touched_limits(point) if rule.effect is not Effect.RAISES
        )

    def _list_text_positions(self, point: Point) -> Iterator[Hashable]:
        """Yield where a required part stands in a longer text and in what case: "starts with" is not "contains"."""
        texts = [(name, value) for name, value in point.items() if isinstance(value, str)]
        for (inner, part), (outer, text) in itertools.permutations(texts, 2):
            if any(f"in {outer}" in rule.when for rule in self.book.rules):
                yield inner, outer, part in text, part.lower() in text.lower()
        for (name, text), rule in itertools.product(texts, self.book.rules):
            if f"{name}.startswith(" in rule.when or f"{name}.endswith(" in rule.when:
                words = (word for word in constants(rule.when) if isinstance(word, str) and word != text)
                yield from ((name, word, text.startswith(word), text.endswith(word)) for word in words if word in text)


def _is_own(decision: str, rule: Rule) -> bool:
    return decision.startswith((f"{rule.when}@", f"{rule.value}@"))


def _list_arrangements(point: Point, rule: Rule) -> Iterator[Hashable]:
    """Yield a date's day of the week, where that matters, and where a list has its greatest and least numbers."""
    for name, value in point.items():
        if isinstance(value, datetime.date) and re.search(r"\.weekday\(|days_on\(", rule.when + rule.value):
            yield "weekday", name, value.weekday()
        elif isinstance(value, list) and len(value) > 1 and {*map(type, value)} <= {int, float, Decimal}:
            yield from (("end", name, end, pick, value[end] == pick(value)) for end in (0, -1) for pick in (min, max))


def _has_misleading_days(point: Point) -> bool:
    """Say whether two dates stand in another order than their days of the month do."""
    dates = sorted(value for value in leaves(dict(point)) if type(value) is datetime.date)
    return any(earlier.day > later.day for earlier, later in itertools.pairwise(dates))


def _sort_key(point: Point) -> list[tuple[float, str]]:
    return [(float(v), "") if isinstance(v, int | float | Decimal) else (0, repr(v)) for v in point.values()]


def _list_fields(point: Point) -> Iterator[tuple[Place, Value]]:
    """Yield each leaf with the names that lead to it, so that all the items of a list count as one field."""
    return ((tuple(step for step in place if isinstance(step, str)), leaf) for place, leaf in walk(dict(point)))
