"""Makes a pool of inputs for one target: typical values, and both sides of every limit that its rules draw.

The *pool* holds many inputs, from which `traits` picks a few. It depends only on the rules and the signature, so the
same story always gives the same tests. A comparison's *margin* at an input is its left side minus its right, and a
limit lies where a margin changes its sign.
"""

import ast
import datetime
import itertools
import math
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction

from storyproof.core.expressions import Undefined, evaluate, free_names
from storyproof.core.rules import Effect, all_of, operands
from storyproof.core.signatures import Parameter, TypeKind
from storyproof.core.values import Value
from storyproof.inputs.candidates import find_mentions, list_candidates
from storyproof.inputs.parts import Place, is_number, measure_complexity, replace_at, shift, walk
from storyproof.writers.rules.rulebook import Point, Rulebook

MAX_SAMPLES = 500
MAX_SEARCHES = 400


def make_pool(book: Rulebook, parameters: Sequence[Parameter], known: Mapping[str, list[Value]]) -> list[Point]:
    """Return inputs in a fixed order. There are none if a required parameter has a type that cannot be made.

    `known` gives all the values that some of the parameters can have.
    """
    said = find_mentions(book.rules)
    options = {p.name: known.get(p.name) or list_candidates(p, said, book.target) for p in parameters}
    if any(not options[parameter.name] and parameter.default is None for parameter in parameters):
        return []
    options = {name: values for name, values in options.items() if values}
    samples = _sample_points(options)
    plain = _find_plainest_valid(book, samples)
    settings = [
        p.name
        for p in parameters
        if p.type.kind in (TypeKind.BOOL, TypeKind.ENUM, TypeKind.LITERAL) and p.name in options
    ]
    bases = [
        plain | dict(zip(settings, values, strict=True))
        for values in _sample_combinations([options[name] for name in settings], 12)
    ]
    bases += [plain | {name: 1999} for name, values in options.items() if repr(1999) in map(repr, values)]
    bases = list({repr(base): base for base in (*bases, *_satisfy_rules(book, plain, options))}.values())
    varied = [base | {name: value} for base in bases for name, values in options.items() for value in values[:150]]
    pool = _deduplicate([*bases, *varied[:: 1 + len(varied) // (MAX_SAMPLES * 3)], *samples])
    edges = [
        *_search_limits(book, pool, {name for name, values in options.items() if len(values) > 1}),
        plain | {name: 0 for name in options if repr(0) in map(repr, options[name])},
    ]
    edges += _repair_invalid(book, edges, options)
    edges += [*_embed_texts(book, pool), *_shift_all_moments(book, plain, options)]
    flags = [name for name, value in plain.items() if isinstance(value, bool) and len(options[name]) > 1][:4]
    return _deduplicate(
        [*pool, *edges, *({**point, name: not point[name]} for point in edges[-150:] for name in flags)]
    )


def _sample_combinations(options: list[list[Value]], most: int) -> list[tuple[Value, ...]]:
    if math.prod(map(len, options)) <= most:
        return list(itertools.product(*options))
    draw = random.Random(0)
    return [tuple(values[0] for values in options), *(tuple(map(draw.choice, options)) for _ in range(most))]


def _sample_points(options: dict[str, list[Value]]) -> list[dict[str, Value]]:
    return [
        dict(zip(options, values, strict=True)) for values in _sample_combinations(list(options.values()), MAX_SAMPLES)
    ]


def _find_plainest_valid(book: Rulebook, samples: list[dict[str, Value]]) -> dict[str, Value]:
    valid = (sample for sample in sorted(samples, key=measure_complexity) if book.error(sample) is None)
    return samples[0] if book.error(samples[0]) is None else next(valid, samples[0])


def _satisfy_rules(
    book: Rulebook, plain: dict[str, Value], options: dict[str, list[Value]]
) -> Iterator[dict[str, Value]]:
    """Yield, for each way in which a rule can apply, the plainest input changed one value at a time until it does."""
    for rule in book.rules:
        for alternative in operands(rule.when, ast.Or):
            point, met = plain, list[str]()
            for test in operands(alternative, ast.And):
                met.append(test)
                so_far = replace(rule, when=all_of(*met))
                names = sorted(free_names(test) & options.keys())
                tries = itertools.chain([point], (point | {n: v} for n in names for v in options[n]))
                point = next((attempt for attempt in tries if book.applies(so_far, attempt)), point)
            yield point


def _repair_invalid(book: Rulebook, points: list[Point], options: dict[str, list[Value]]) -> list[Point]:
    """Return inputs in which a second number has moved, where moving one to its limit broke a rule about it."""
    numbers = {name: sorted(values) for name, values in options.items() if {*map(type, values)} in ({int}, {Decimal})}
    mended: list[Point] = []
    for point in [point for point in points if book.error(point)][:40] if len(numbers) > 1 else ():
        for name, values in numbers.items():
            attempts = ({**point, name: value} for value in values if value >= 0)
            mended += itertools.islice((attempt for attempt in attempts if book.error(attempt) is None), 1)
    return mended


def _embed_texts(book: Rulebook, pool: list[Point]) -> Iterator[Point]:
    """Yield inputs in which one text holds another, as written and in other cases, where a rule looks for that."""
    pairs = {pair for rule in book.rules for pair in re.findall(r"(\w+)(?:\.lower\(\))? (?:not )?in (\w+)", rule.when)}
    for (inner, outer), point in itertools.product(sorted(pairs), pool[:80]):
        if isinstance(point.get(inner), str) and isinstance(point.get(outer), str):
            yield from ({**point, outer: point[outer] + text} for text in (point[inner], point[inner].swapcase()))


def _shift_all_moments(book: Rulebook, plain: dict[str, Value], options: dict[str, list[Value]]) -> Iterator[Point]:
    """Yield the plainest input at other times, where the day of the week or the time of day matters."""
    moments = {name: value for name, value in plain.items() if isinstance(value, datetime.date)}
    if len(moments) > 1 and any(".weekday()" in rule.when or ".hour" in rule.when for rule in book.rules):
        for step in dict.fromkeys(value - moments[name] for name in moments for value in options[name] if value):
            yield plain | {name: value + step for name, value in moments.items()}


def _deduplicate(points: list[dict[str, Value]] | list[Point]) -> list[Point]:
    return list({repr(point): point for point in points}.values())


def measure_margins(book: Rulebook, point: Point) -> dict[str, Fraction]:
    """Return, for each comparison in the rules, how far its left side is above its right at an input."""
    seen: dict[str, Fraction] = {}

    def watch(key: str, kind: str, value: Value) -> None:
        if kind == "margin":
            seen.setdefault(key, Fraction(value))

    names = book.bind_names(point)
    for rule in book.rules:
        book.applies(rule, point, watch)
        if len(rule.expressions) > 1 and rule.effect is not Effect.ROUNDS:
            try:
                evaluate(rule.value, names, watch)
            except Undefined:
                continue
    for part in {rule.part for rule in book.rules if rule.effect in (Effect.AT_MOST, Effect.AT_LEAST)}:
        book.expect(point, part, watch)
    return seen


@dataclass(frozen=True)
class _Move:
    """Moves one number or moment of an input by some of its smallest steps."""

    start: Point
    place: Place
    leaf: Value

    def __call__(self, steps: int) -> Point:
        steps = max(-400, min(steps, 400)) if type(self.leaf) is datetime.date else steps
        return dict(replace_at(dict(self.start), self.place, shift(self.leaf, steps)))

    def keeps_sign(self, steps: int) -> bool:
        return not is_number(self.leaf) or self.leaf < 0 or bool(shift(self.leaf, steps) >= 0)


def _list_moves(start: Point, movable: set[str]) -> Iterator[_Move]:
    """Yield a move for each number and moment. Of a list, only the first item moves."""
    for place, leaf in walk({name: start[name] for name in start if name in movable}):
        is_first = all(isinstance(step, str) or step == 0 for step in place)
        if is_first and (is_number(leaf) or isinstance(leaf, datetime.date | datetime.timedelta)):
            yield _Move(start, place, leaf)


def _search_limits(book: Rulebook, pool: list[Point], movable: set[str]) -> Iterator[Point]:
    """Move one number at a time until a comparison flips, and yield the inputs on either side of the flip.

    Candidate values already meet a limit on a lone parameter. This finds those on sums, spans and results.
    """
    starts: dict[object, Point] = {}
    for point in sorted(pool, key=lambda point: measure_complexity(dict(point))):
        if book.error(point) is None:
            regime = tuple(book.applies(rule, point) for rule in book.rules)
            starts.setdefault((regime, *(value for value in point.values() if isinstance(value, bool))), point)
    searches = 0
    for start in starts.values():
        here = measure_margins(book, start)
        for move, far in itertools.product(_list_moves(start, movable), (7, 400, 20_000_000, -7, -400, -20_000_000)):
            there = measure_margins(book, move(far))
            for key in [key for key in here if key in there and _sign(here[key]) != _sign(there[key])][:6]:
                searches += 1
                if searches > MAX_SEARCHES:
                    return
                flip = _bisect_flip(book, move, key, far)
                here.pop(key)
                # Well past a cap it has more to take off, and past a floor the rounding shows.
                is_limit = not any(key.startswith(f"{rule.when}@") for rule in book.rules)
                past = (flip + flip // 2, flip * 2 + 37) if is_limit else ()
                yield from (move(steps) for steps in (flip - 1, flip, flip + 1, *past) if move.keeps_sign(steps))
            if far == -20_000_000:
                here = measure_margins(book, start)


def _bisect_flip(book: Rulebook, move: _Move, key: str, far: int) -> int:
    """Return the fewest steps towards `far` at which a comparison's margin changes its sign."""
    sign = _sign(measure_margins(book, move.start)[key])
    near = 0
    while abs(far - near) > 1:
        middle = (near + far) // 2
        margin = measure_margins(book, move(middle)).get(key)
        near, far = (middle, far) if margin is not None and _sign(margin) == sign else (near, middle)
    return far


def _sign(number: Fraction) -> int:
    return (number > 0) - (number < 0)
