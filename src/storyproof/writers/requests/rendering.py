"""Spells requests as Python. Values that the story leaves open are ordinary ones, which no limit refuses."""

import keyword
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from storyproof.core.values import source
from storyproof.writers.requests.drafts import Untestable
from storyproof.writers.requests.openapi import Api, Operation, RequestField
from storyproof.writers.requests.operations import find_creator
from storyproof.writers.requests.situations import ANONYMOUS, IMPOSTOR, DescribedValue, FieldLimit, Length
from storyproof.writers.requests.words import to_number

_ARGUMENTS = {"path": "at", "query": "params", "header": "headers", "json": "json", "form": "data"}
_NO_UUID = '"00000000-0000-4000-8000-000000000000"'
_BY_FORMAT = {
    "email": 'text() + "@example.com"',
    "uri": '"https://example.com/" + text()',
    "url": '"https://example.com/" + text()',
    "date": '"2040-06-15"',
    "date-time": '"2040-06-15T12:00:00Z"',
    "time": '"12:00:00"',
    "uuid": _NO_UUID,
}
_WIDTH = 116
_MOST_MADE = 4  # things that must be made so that another can be
_TAKEN = {
    "api",
    "text",
    "send",
    "response",
    "request",
    "duplicate",
    "made",
    "has",
    "says",
    "told",
    "arranged",
    "key_of",
}


@dataclass(frozen=True)
class StoryValues:
    """What the whole story shows of a service: the values that it refuses, and who may use each operation."""

    refused: tuple[FieldLimit, ...] = ()
    callers: Mapping[Operation, str] = field(default_factory=dict)
    usual_caller: str = ANONYMOUS

    def allows(self, one: RequestField, value: Fraction) -> bool:
        return not any(limit.field.name == one.name and limit.holds(value) for limit in self.refused)


class RequestScript:
    """The lines of one test, and the fixtures that they use."""

    def __init__(self, api: Api, sign_in: Mapping[str, str], story_values: StoryValues) -> None:
        self._api, self._sign_in, self._story_values = api, sign_in, story_values
        self.lines: list[str] = []
        self.fixtures = ["api"]
        self._made: dict[Operation, str] = {}

    def add(self, template: str, parts: Sequence[str] = (), indent: str = "") -> None:
        """Add a line with `{}` as a call of `send`, spread over several if it is long."""
        line = template.replace("{}", f"send({', '.join(parts)})", 1) if parts else template
        if parts and len(indent + line) > _WIDTH:
            line = template.replace("{}", "".join(["send(\n", *(f"    {part},\n" for part in parts), ")"]), 1)
        self.lines += [indent + one for one in line.split("\n")]

    def forget_created(self) -> None:
        """Let later requests make their own things."""
        self._made.clear()

    def spell_request(
        self, operation: Operation, caller: str, values: Mapping[RequestField, Any], body: Any = None, indent: str = ""
    ) -> list[str]:
        """Return the arguments of `send`. Lines that make what the request refers to are added first."""
        if operation.unsendable:
            raise Untestable(f"{operation} takes {operation.unsendable}, and only JSON and forms are sent")
        groups: dict[str, dict[str, Any]] = {}
        wanted = [one for one in operation.fields if one.required and (body is None or one.place != "json")]
        for one in dict.fromkeys([*wanted, *values]):
            within = groups.setdefault(_ARGUMENTS[one.place], {})
            for name in one.path[:-1]:
                within = within.setdefault(name, {})
            if (value := values.get(one, ...)) is DescribedValue.OMITTED and one.place == "path":
                raise Untestable(f"{one.name} is part of the path, so it cannot be left out")
            if value is not DescribedValue.OMITTED:
                within[one.name] = self._spell_value(one, value, operation, caller, indent)
        if envelopes := {one.path[:-1] for one in operation.fields if one.place == "json"}:
            only = envelopes.pop() if len(envelopes) == 1 else ()
            groups.setdefault("json", {only[0]: {}} if only else {})
        if caller == IMPOSTOR:
            groups.setdefault("headers", {})["Authorization"] = '"Bearer " + text()'
        spelled = {name: _spell_mapping(group) for name, group in groups.items()}
        spelled |= {} if body is None else {"json": source(body)}
        signed_in = [self._sign_in[caller]] if caller in self._sign_in else []
        self.fixtures += [name for name in signed_in if name not in self.fixtures]
        start = ["api", source(operation.method), source(operation.path), *signed_in]
        return [*start, *(f"{name}={text}" for name, text in spelled.items())]

    def name_request(self, name: str, parts: Sequence[str]) -> list[str]:
        """Keep a request's values in a variable, and return the arguments of `send` that use it."""
        named = [part for part in parts if re.match(r"\w+=", part)]
        if named:
            self.add(f"{name} = dict({', '.join(named)})")
        return [*(part for part in parts if part not in named), *[f"**{name}"] * bool(named)]

    def spell_duplicate(
        self, operation: Operation, caller: str, values: Mapping[RequestField, Any], taken: Sequence[RequestField]
    ) -> list[str]:
        """Return the arguments of a request that has the `taken` fields of the one named `request`, and new texts."""
        texts = (one for one in operation.fields if one.required and one.place in ("json", "form") and one.example)
        renewed = {one: DescribedValue.WRONG for one in texts if one.type == "string" and not one.choices}
        parts = self.name_request("duplicate", self.spell_request(operation, caller, {**renewed, **values}))
        for one in taken:
            place = "".join(f"[{source(key)}]" for key in (_ARGUMENTS[one.place], *one.path))
            self.add(f"duplicate{place} = request{place}")
        return parts

    def _spell_value(self, one: RequestField, value: Any, operation: Operation, caller: str, indent: str) -> str:
        if value is ...:
            return self._create_referenced(one, operation, caller, indent) or _spell_ordinary_value(
                one, self._story_values
            )
        if isinstance(value, Length):
            return f"text({value.characters})"
        if value is DescribedValue.UNKNOWN:
            return "987654321" if one.type == "integer" else _BY_FORMAT.get(_guess_format(one), "text()")
        if value is DescribedValue.WRONG:
            return _spell_ordinary_value(
                RequestField(one.path, one.place, one.type, format=one.format, low=one.low), self._story_values
            )
        return "text()" if value is DescribedValue.MALFORMED else source(value)

    def _create_referenced(self, one: RequestField, operation: Operation, caller: str, indent: str) -> str:
        """Return a variable that holds the identifier of something that exists, if the field is such an identifier."""
        maker = None if one.choices else find_creator(one, operation, self._api)
        if maker is None:
            if one.place == "path" and not (one.example or one.choices):
                raise Untestable(f"nothing makes or lists a {one.name}; write a seeded one into the path")
            return ""
        if maker not in self._made:
            if len(self._made) > _MOST_MADE:
                raise Untestable(f"too much must be made before {operation}")
            name = re.sub(r"\W", "_", one.name, flags=re.ASCII)
            while keyword.iskeyword(name) or name in (*_TAKEN, *self._made.values(), "id") or name[0].isdigit():
                name = f"the_{name}"
            self._made[maker] = name
            own = caller if caller in self._sign_in else self._story_values.usual_caller
            parts = self.spell_request(maker, self._story_values.callers.get(maker, own), {}, indent=indent)
            keys = dict.fromkeys((one.name, re.sub(r".*(_|(?=I))", "", one.name).lower(), "id"))
            self.add("made = {}", parts, indent)
            self.add(f"{name} = key_of(made, {', '.join(map(source, keys))})", indent=indent)
        return self._made[maker]


def _spell_mapping(group: Mapping[str, Any]) -> str:
    pairs = (
        f"{source(name)}: {_spell_mapping(text) if isinstance(text, dict) else text}" for name, text in group.items()
    )
    return f"{{{', '.join(pairs)}}}"


def _guess_format(one: RequestField) -> str:
    return one.format or ("email" if "email" in one.name.lower() else "")


def _spell_ordinary_value(one: RequestField, story_values: StoryValues) -> str:
    given = one.choices[0] if one.choices else one.example
    if one.type in ("integer", "number"):
        if given and re.fullmatch(r"-?\d{1,30}(\.\d{1,30})?", given) and story_values.allows(one, Fraction(given)):
            return source(to_number(Fraction(given)))
        return source(to_number(_choose_allowed_number(one, 1, story_values)))
    if one.type == "array":
        item = RequestField(one.path, one.place, one.item)
        return "[]" if one.item == "object" else f"[{_spell_ordinary_value(item, story_values)}]"
    if one.type != "string":
        return "False" if one.type == "boolean" else "{}"
    if given is not None and (one.choices or _guess_format(one) != "email"):
        return source(given)
    length = min(int(_choose_allowed_number(one, 12, story_values)), 10**6)
    if "password" in one.name.lower() and length > 4:
        return f'"Aa1!" + text({length - 4})'
    return _BY_FORMAT.get(_guess_format(one), "text()" if length == 12 else f"text({length})")


def _choose_allowed_number(one: RequestField, usual: int, story_values: StoryValues) -> Fraction:
    """Return a value that the specification and the story allow, and if possible one that is at no limit."""

    def allowed(value: Fraction) -> bool:
        within = (one.low is None or value >= one.low) and (one.high is None or value <= one.high)
        return within and story_values.allows(one, value) and (value > 0 or one.type != "string")

    limits = [edge for limit in story_values.refused if limit.field.name == one.name for _, edge, _ in limit.bounds]
    edges = [edge for edge in (*limits, one.low, one.high) if edge is not None]
    near = (math.floor(edge) + step for step in (2, -2, 1, -1, 0) for edge in edges)
    candidates = [Fraction(value) for value in (usual, *near)]
    roomy = (value for value in candidates if all(allowed(value + step) for step in (-1, 0, 1)))
    return next(roomy, next(filter(allowed, [*candidates, *edges]), Fraction(usual)))
