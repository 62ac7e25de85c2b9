"""Keeps inputs within what their types, their docstrings and the story's prose say that they can be."""

import datetime
import functools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

from storyproof.core.conversion import NUMERIC, exact
from storyproof.core.expressions import Undefined, constants, evaluate
from storyproof.core.signatures import Parameter, Target, Type, TypeKind
from storyproof.core.values import DataInstance, Value

_NUMBER = r"(-?\d+(?:\.\d+)?)"
_FILLER = r"(?:(?!\b(?:if|when|unless|for|and|or|free|not)\b)[^\d.;\n])"
_LINK = r"(?:is|are|must be|should be|ranges?|runs?|go|goes|in|from|between)\b"
# Each is followed by the end of its clause: "total is 0 to 50 for free delivery" states no domain.
_END = r"(?: [^\W\d]+)?(?: \(?inclusive\)?)?\s*(?:[.,;)\]]|$)"
_STATEMENTS = (
    (rf"{_NUMBER} ?(?:to|and|through|-|–|\.\.) ?{_NUMBER}", ("value >= {0}", "value <= {1}")),
    (rf"(?:at least|>=) {_NUMBER}", ("value >= {0}",)),
    (rf"(?:at most|<=) {_NUMBER}", ("value <= {0}",)),
    (r"(?<![\w-])positive", ("value > 0",)),
    (r"non-?negative", ("value >= 0",)),
)
_USUAL = {
    **dict.fromkeys(("percent", "percentage", "pct", "score"), (0, 100)),
    **dict.fromkeys(("rating", "stars"), (1, 5)),
    "month": (1, 12),
    "hour": (0, 23),
    "age": (0, 110),
}
_AWARE = re.compile(r"(?i)(?<!not )\b(?:tz-?)?aware\b|\b(?:with|has|have|needs|carry) a (?:time ?zone|tzinfo)")


def read_stated_limits(name: str, text: str) -> tuple[str, ...]:
    """Return what a text says that a number can be, as in "rating is 1 to 5", as conditions on `value`."""
    spelled = re.escape(name.removesuffix("s")).replace("_", "[_ ]")
    start = r"(?:^|[.;] )[\s*-]*(?:the |an? |:param [\w ]*?)?"
    lead = rf"(?im){start}`?{spelled}s?`?(?: ?\([^\d)]*\))?(?::| {_LINK}| (?=\()){_FILLER}{{0,60}}?"
    return tuple(
        condition.format(*found.groups())
        for statement, conditions in _STATEMENTS
        if (found := re.search(f"{lead}{statement}{_END}", text))
        for condition in conditions
    )


def guess_usual_limits(name: str, stated: Iterable[Value]) -> tuple[str, ...]:
    """Return the range that a name such as `month` implies, if every number that the story `stated` lies inside it."""
    low, high = _USUAL.get(name.rpartition("_")[2], (None, None))
    if low is None or high is None or any(isinstance(n, Fraction) and not low < n < high for n in stated):
        return ()
    return f"value >= {low}", f"value <= {high}"


def with_documented_limits(parameter: Parameter, doc: str) -> Type:
    """Return a parameter's type, with what the docstring says of its values."""
    type_ = parameter.type
    if type_.kind is TypeKind.DATETIME and _AWARE.search(doc):
        return replace(type_, aware=True)
    if type_.kind in (*NUMERIC, TypeKind.UNKNOWN):
        return replace(type_, limits=(*type_.limits, *_cached_limits(parameter.name, doc)))
    return type_


_cached_limits = functools.lru_cache(maxsize=4096)(read_stated_limits)


def list_limit_numbers(type_: Type) -> list[Value]:
    """Return the numbers in a type's limits."""
    return [number for limit in type_.limits for number in constants(limit)]


def admits(type_: Type, value: Value, doc: str = "") -> bool:
    """Say whether a value, and all that it holds, keeps to its type's limits."""
    if value is None:
        return True
    if type_.aware and isinstance(value, datetime.datetime) and value.tzinfo is None:
        return False
    if type_.pattern and isinstance(value, str) and not _matches(type_.pattern, value):
        return False
    return all(holds(limit, {"value": value}) for limit in type_.limits) and all(
        admits(inner, item, doc) for inner, item in _list_contents(type_, value, doc)
    )


def find_outside_domain(target: Target, arguments: Mapping[str, Value]) -> list[Parameter]:
    """Return the parameters whose arguments break a limit that their type or the docstring states."""
    return [
        p
        for p in target.parameters
        if not admits(with_documented_limits(p, target.doc), arguments.get(p.name), target.doc)
    ]


def find_touched_limits(type_: Type, value: Value, doc: str = "") -> Iterator[tuple[str, Value]]:
    """Yield each limit that a value, or something in it, only just keeps to, with the number that does."""
    if isinstance(value, int | float | Decimal):
        step = 1 if isinstance(value, int) else 0
        for limit in (limit for limit in type_.limits if "%" not in limit):
            if exact(value) in constants(limit) or not all(holds(limit, {"value": value + s}) for s in (-step, step)):
                yield limit, value
    for inner, item in _list_contents(type_, value, doc):
        yield from find_touched_limits(inner, item, doc)


def holds(condition: str, names: dict[str, Value]) -> bool:
    """Say whether a limit holds. One that cannot be worked out, such as a number's on a text, forbids nothing."""
    try:
        return bool(evaluate(condition, {name: exact(value) for name, value in names.items()}))
    except Undefined:
        return True


def _matches(pattern: str, text: str) -> bool:
    try:
        return re.search(pattern, text) is not None
    except re.error:
        return True  # pydantic's own syntax; the test builds the value, and is skipped if that fails


def _list_contents(type_: Type, value: Value, doc: str) -> Iterator[tuple[Type, Value]]:
    if isinstance(value, DataInstance):
        given = dict(value.fields)
        yield from (
            (with_documented_limits(f, f"{type_.doc}\n{doc}"), given[f.name]) for f in type_.fields if f.name in given
        )
    elif isinstance(value, list | set | tuple | dict) and (type_.kind is not TypeKind.TUPLE or type_.variadic):
        items = value.values() if isinstance(value, dict) else value
        yield from ((inner, item) for inner in type_.items[-1:] for item in items)
