"""Picks the few functions and classes that a story is about, and writes the stubs that a model sees of them."""

import difflib
import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from storyproof.domain.signatures import Kind, Outline, Role, Target, Type
from storyproof.domain.story import Story
from storyproof.errors import InputError
from storyproof.generate.reading.english import stem as word_stem

MAX_UNITS = 5
MAX_MEMBERS = 16
MAX_DESCRIPTION = 6_000  # characters: about a fifth of the embedded model's context
_MAX_DOC = 1_500
_MAX_CHOICES = 40
_TINY = 3  # so few functions and classes that choosing among them would only risk a miss

_NAMED = 100.0  # the story spells out its name, which outweighs any overlap of words
_SHARE_OF_BEST = 0.5
_SHARE_OF_STORY = 0.4
_ENOUGH_SHARED = 3
_NAME, _PARAMETER, _DOC = 3.0, 2.0, 1.0

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+")
_IDENTIFIER = re.compile(r"[^\W\d]\w*")
_AS_CODE = re.compile(r"`[^`\n]+`|\b\w+(?:\.[^\W\d]\w*)+|\b\w+\(")
_STOP_TEXT = """a all also an and any are as at be been but by can cannot do does each else every for from get given has
have how i if in into is it its may more must my no not of on one only or other our per return returns self set shall
should so than that the their them then there they this to up user want was we what when where which while who will
with without would you your"""
_STOP_WORDS = frozenset(_STOP_TEXT.split())

# A function alone, or a class: its constructor, then its members.
_Unit = tuple[Target, ...]


def find_targets(story: Story, outline: Outline, chosen: Sequence[str] = ()) -> tuple[Target, ...]:
    """The targets that a story is about, best first; a class is its constructor followed by its members.

    `chosen` names them instead, as `name`, `Class.method`, `module:name` or `module.name`. Without it the result
    is empty if nothing fits.
    """
    units = _units(outline.targets)
    reading = _Reading.of(story, units)
    if chosen:
        picked = _flat(_chosen(name, units, reading) for name in chosen)
        return _flat(tuple(sorted(unit, key=lambda one: one.role is not Role.CONSTRUCTOR)) for unit in _units(picked))
    ranked = sorted(((reading.fit(unit), unit) for unit in units), key=lambda pair: -pair[0])
    if len(units) > _TINY:
        ranked = [(fit, unit) for fit, unit in ranked if fit > 0 and reading.is_more_than_chance(unit)]
        ranked = [(fit, unit) for fit, unit in ranked if fit >= _SHARE_OF_BEST * min(ranked[0][0], _NAMED)]
    kept: list[_Unit] = []
    for _, unit in ranked[:MAX_UNITS]:
        candidate = [*kept, _narrowed(unit, reading)]
        if not kept or len(_stubs(_flat(candidate), _MAX_DOC)) <= MAX_DESCRIPTION:
            kept = candidate
    return _flat(kept)


def _units(targets: Iterable[Target]) -> list[_Unit]:
    grouped: dict[tuple[str, str], list[Target]] = {}
    for target in targets:
        grouped.setdefault((target.module, target.name.partition(".")[0]), []).append(target)
    return [tuple(group) for group in grouped.values()]


def _flat(units: Iterable[_Unit]) -> tuple[Target, ...]:
    return tuple({target.id: target for unit in units for target in unit}.values())


@dataclass(frozen=True)
class _Reading:
    """A story's words, each weighted by how rare it is in the code, and the names that it spells out."""

    weights: dict[str, float]
    names: frozenset[str]
    title: frozenset[str]
    size: int

    @classmethod
    def of(cls, story: Story, units: list[_Unit]) -> "_Reading":
        text = "\n".join([story.title, story.narrative, *(criterion.wording for criterion in story.criteria)])
        counts = Counter(_stems(text)) + Counter(_stems(story.title))
        spread = Counter(stem for unit in units for stem in {stem for target in unit for stem in _vocabulary(target)})
        weights = {
            stem: (1 + math.log(count)) * math.log(1 + len(units) / spread[stem])
            for stem, count in counts.items()
            if stem in spread
        }
        # A plain word such as "total" names a function only where it is written as code.
        names = {word for code in _AS_CODE.findall(text) for word in _IDENTIFIER.findall(code)}
        names |= {word for word in _IDENTIFIER.findall(text) if len(_WORD.findall(word)) > 1}
        return cls(weights, frozenset(names), frozenset(_stems(story.title)), len(counts))

    def fit(self, unit: _Unit) -> float:
        """How well the story fits: 0 for not at all, up to 100 by shared words, and more if it is named."""
        strongest: dict[str, float] = {}
        for target in unit:
            for stem, strength in _vocabulary(target).items():
                strongest[stem] = max(strength, strongest.get(stem, 0))
        shared = {stem: strength for stem, strength in strongest.items() if stem in self.weights}
        overlap = sum(self.weights[stem] * strength for stem, strength in shared.items())
        # A large class shares some words with any story, so size counts against it.
        overlap /= math.sqrt(10 + len(strongest))
        return 2 * _NAMED + overlap if self._names(unit) else min(overlap, _NAMED)

    def is_more_than_chance(self, unit: _Unit) -> bool:
        """Whether the story speaks of half of a name with its parameters, or the code of much of the story."""
        shared = {stem for target in unit for stem in _vocabulary(target) if stem in self.weights}
        name = set(_stems(unit[0].name))
        if self._names(unit) or (name and name <= self.title):
            return True
        if len(shared) >= max(_SHARE_OF_STORY * self.size, _ENOUGH_SHARED):
            return True
        faces = (name | {stem for stem, worth in _vocabulary(one).items() if worth > _DOC} for one in unit)
        is_spoken_of = any(len(face & shared) >= max(len(face) / 2, 2) for face in faces)
        return is_spoken_of and len(shared) >= min(_SHARE_OF_STORY * self.size, _ENOUGH_SHARED)

    def member_fit(self, target: Target) -> float:
        overlap = sum(self.weights.get(stem, 0) * strength for stem, strength in _vocabulary(target).items())
        return overlap + _NAMED * (_last_name(target) in self.names)

    def _names(self, unit: _Unit) -> bool:
        # Many classes have an `add`, so only a method's longer name points to its class.
        methods = {_last_name(one) for one in unit if one.role is not Role.PROPERTY and "_" in _last_name(one)}
        return not self.names.isdisjoint({unit[0].name.partition(".")[0], *methods})


def _last_name(target: Target) -> str:
    return target.name.rpartition(".")[2]


def _vocabulary(target: Target) -> dict[str, float]:
    """The stems in a target's docstring, parameters and name, each with the strength of its best place."""
    types = [found for parameter in target.parameters for found in (parameter.type, *parameter.type.items)]
    details = [str(word) for found in [*types, target.returns] for word in (found.name, *found.choices[:_MAX_CHOICES])]
    places = [
        (_DOC, " ".join([target.doc[:_MAX_DOC], target.module.rpartition(".")[2], *details])),
        (_PARAMETER, " ".join(parameter.name for parameter in target.parameters)),
        (_NAME if target.role is not Role.PROPERTY else _PARAMETER, _last_name(target)),
    ]
    return {stem: strength for strength, text in places for stem in _stems(text)}


@lru_cache(maxsize=20_000)
def _stems(text: str) -> tuple[str, ...]:
    words = map(str.lower, _WORD.findall(text))
    return tuple(word_stem(word) for word in words if len(word) > 1 and word not in _STOP_WORDS)


def _narrowed(unit: _Unit, reading: _Reading) -> _Unit:
    """A class with only the members that fit the story best, still in their own order."""
    best = {target.id for target in sorted(unit[1:], key=reading.member_fit, reverse=True)[:MAX_MEMBERS]}
    return (unit[0], *(target for target in unit[1:] if target.id in best))


def _chosen(name: str, units: list[_Unit], reading: _Reading) -> _Unit:
    wanted = name.strip().removesuffix("()").replace("::", ":")
    pairs = [(target, unit) for unit in units for target in unit]
    for matches in (_is_exactly, _is_roughly):
        found = [(target, unit) for target, unit in pairs if matches(target, wanted)]
        if len(found) > 1:
            listed = ", ".join(target.id for target, _ in found[:8]) + (", ..." if len(found) > 8 else "")
            raise InputError("target_ambiguous", f"--target {name} could be any of {listed}; give one in full")
        for target, unit in found:
            if target.role is Role.FUNCTION:
                return (target,)
            if target.role is Role.CONSTRUCTOR:
                return _narrowed(unit, reading)
            # A method cannot be called without an object, nor its effect be seen without the properties.
            needed = _narrowed(tuple(one for one in unit if one.role in (Role.CONSTRUCTOR, Role.PROPERTY)), reading)
            return tuple(one for one in unit if one is target or one in needed)
    spellings = {text.lower(): one.id for one, _ in pairs for text in (_last_name(one), one.name, one.id)}
    close = [spellings[text] for text in difflib.get_close_matches(wanted.lower(), spellings)]
    listed = ", ".join(dict.fromkeys(close or [unit[0].id for unit in units[:8]]))
    advice = f"did you mean {listed}?" if close else f"it has {listed or 'none'}{', ...' if len(units) > 8 else ''}"
    raise InputError("target_not_found", f"--target {name}: the code has no such public function or class; {advice}")


def _is_exactly(target: Target, wanted: str) -> bool:
    return wanted in (target.name, target.id, f"{target.module}.{target.name}")


def _is_roughly(target: Target, wanted: str) -> bool:
    """Whether `wanted` is the end of the target's path, or names it from a package that may re-export it."""
    dotted = wanted.replace(".py:", ":").replace(":", ".").replace("/", ".")
    package = dotted.removesuffix(f".{target.name}")
    is_inside = package != dotted and f"{target.module}.".startswith(f"{package}.")
    return is_inside or f".{target.module}.{target.name}".endswith(f".{dotted}")


def describe(targets: Sequence[Target]) -> str:
    """Python stubs of the targets and of the types that they use, within `MAX_DESCRIPTION` characters.

    To fit, docstrings are shortened first, and then the last stubs are left out.
    """
    for doc_limit in (_MAX_DOC, 400, 120, 0):
        text = _stubs(targets, doc_limit)
        if len(text) <= MAX_DESCRIPTION:
            return text
    text = _stubs(targets, 0, types_last=True)[:MAX_DESCRIPTION]
    return text.rpartition("\n")[0] or text


def _stubs(targets: Sequence[Target], doc_limit: int, *, types_last: bool = False) -> str:
    classes = {(target.module, target.name) for target in targets if target.role is Role.CONSTRUCTOR}
    used = [found for target in targets for found in (*(one.type for one in target.parameters), target.returns)]
    types: dict[tuple[str, str], str] = {}
    for found in _types_within(used, set()):
        if found.module and found.kind is not Kind.UNKNOWN and (found.module, found.name) not in classes:
            types.setdefault((found.module, found.name), _type_stub(found, doc_limit))
        if found.alias:
            types.setdefault(("", found.alias), f"{found.alias} = {_spelled(replace(found, optional=False))}")
    stubs = [_unit_stub(unit, doc_limit) for unit in _units(targets)]
    return "\n\n".join([*stubs, *types.values()] if types_last else [*types.values(), *stubs])


def _types_within(types: Iterable[Type], seen: set[tuple[str, str]]) -> Iterator[Type]:
    """Yield each type after those that it is made of."""
    for found in types:
        yield from _types_within(found.items, seen)
        if found.fields and (found.module, found.name) not in seen:
            seen.add((found.module, found.name))
            yield from _types_within([field.type for field in found.fields], seen)
        yield found


def _type_stub(found: Type, doc_limit: int) -> str:
    if found.kind is Kind.ENUM:
        lines = [f"{choice} = ..." for choice in found.choices[:_MAX_CHOICES]]
        return _block(f"class {found.name}(Enum)", found.doc, doc_limit, lines)
    lines = [f"{one.name}: {_spelled(one.type)}" + (f" = {one.default}" if one.default else "") for one in found.fields]
    head = f"class {found.name}(TypedDict)" if found.kind is Kind.DICT else f"@dataclass\nclass {found.name}"
    return _block(head, found.doc, doc_limit, lines)


def _unit_stub(unit: _Unit, doc_limit: int) -> str:
    first = unit[0]
    if first.role is Role.FUNCTION and "." not in first.name:
        return _block(first.declaration, first.doc, doc_limit)
    if first.returns.kind is Kind.RECORD and first.role is Role.CONSTRUCTOR:
        fields = {parameter.name for parameter in first.parameters}
        members = [_member_stub(target, doc_limit) for target in unit[1:] if _last_name(target) not in fields]
        return "\n".join([_type_stub(first.returns, doc_limit), *(textwrap.indent(text, "    ") for text in members)])
    doc = first.doc if first.role is Role.CONSTRUCTOR else ""
    members = [_member_stub(target, doc_limit) for target in unit]
    return _block(f"class {first.name.partition('.')[0]}", doc, doc_limit, members)


def _member_stub(target: Target, doc_limit: int) -> str:
    if target.role is Role.CONSTRUCTOR:
        return f"{target.declaration}: ..."
    if target.role is Role.PROPERTY and not target.declaration.startswith(("def ", "async def ")):
        return f"{_last_name(target)}: {_spelled(target.returns)}"
    mark = "@property\n" if target.role is Role.PROPERTY else ""
    if target.role is Role.FUNCTION:
        mark = "@classmethod\n" if re.search(r"\(cls\b", target.declaration) else "@staticmethod\n"
    return _block(mark + target.declaration, target.doc, doc_limit)


def _block(head: str, doc: str, doc_limit: int, lines: Sequence[str] = ()) -> str:
    if doc and doc_limit:
        text = doc if len(doc) <= doc_limit else doc[:doc_limit].rpartition(" ")[0] + " ..."
        text = text.replace('"""', "'''")
        lines = [f'"""{text}\n"""' if "\n" in text or text.endswith(('"', "\\")) else f'"""{text}"""', *lines]
    return f"{head}:\n" + textwrap.indent("\n".join(lines), "    ") if lines else f"{head}: ..."


def _spelled(found: Type) -> str:
    items = [_spelled(item) for item in found.items] + ["..."] * found.variadic
    if found.name or found.kind is Kind.UNKNOWN:
        text = found.name or "Any"
    elif found.kind is Kind.LITERAL:
        text = f"Literal[{', '.join(map(repr, found.choices[:_MAX_CHOICES]))}]"
    else:
        text = f"{found.kind}[{', '.join(items)}]" if items else str(found.kind)
    return f"{text} | None" if found.optional else text
