"""Holds what is known of a web application's operations, and describes them to a writer."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

from storyproof.english.reading.word_classes import roots
from storyproof.writers.requests.openapi import Api, Operation, RequestField

Shape: TypeAlias = Any  # a dict of shapes, a list of at most one, or the name of a type
KeyPath: TypeAlias = tuple[str | int, ...]  # the keys that lead to a part of an answer

SIGNED_UP = "user"  # the role of whoever `sign_up` makes
_LONGEST_DESCRIPTION = 600


class Recipe(NamedTuple):
    """How a test gets a value: as it stands, from a pattern, from the signed-in account, or from a resource's `key`."""

    kind: Literal["literal", "fresh", "account", "made"]
    value: Any
    key: str = ""


@dataclass(frozen=True)
class Endpoint:
    """An operation, with what trying it showed.

    `recipes` make a request by the dotted paths of its fields, and `accepted` says that the application took it from
    the role `caller`. `guarded` says that it turned a visitor away. `shape` is the keys and types of the answer.
    """

    operation: Operation
    recipes: Mapping[str, Recipe] = field(default_factory=dict)
    accepted: bool = False
    guarded: bool = False
    caller: str = ""
    shape: Shape = None
    refusal: str = ""

    def __str__(self) -> str:
        return str(self.operation)

    @cached_property
    def fields(self) -> dict[str, RequestField]:
        return {".".join(one.path): one for one in self.operation.fields if one.place != "header"}

    @cached_property
    def names(self) -> frozenset[str]:
        """The names of its fields, and the keys of its answer."""
        return frozenset({*self.fields, *(str(way[-1]) for way, _ in walk_shape(self.shape) if way)})

    @cached_property
    def plain_keys(self) -> dict[str, tuple[KeyPath, Shape]]:
        """The way to each plain value in its answer, and its type, by key. The outermost of a name counts."""
        plain = [(way, part) for way, part in walk_shape(self.shape) if way and isinstance(way[-1], str)]
        found: dict[str, tuple[KeyPath, Shape]] = {}
        for way, part in plain:
            if not (
                isinstance(part, dict) or (isinstance(part, list) and any(isinstance(item, dict) for item in part))
            ):
                found.setdefault(str(way[-1]), (way, part))
        return found

    @property
    def resource(self) -> str:
        """The resource that its path names last, if that is one that a test can make."""
        in_path = [self.recipes.get(name) for name in re.findall(r"\{([^}]+)\}", self.operation.path)]
        return str(in_path[-1].value) if in_path and in_path[-1] and in_path[-1].kind == "made" else ""

    @property
    def was_tried(self) -> bool:
        """Whether a request can be made at all: there is a value for each parameter of its path."""
        return all(name in self.recipes for name, one in self.fields.items() if one.place == "path")

    @property
    def body_place(self) -> str:
        """`json`, `form`, or nothing for a request with no body."""
        return next((one.place for one in self.operation.fields if one.place in ("json", "form")), "")


@dataclass(frozen=True)
class Maker:
    """The endpoint that creates a resource. `way` leads to the new thing in its answer, if that holds it.

    `pages` were seen to show the new thing.
    """

    endpoint: Endpoint
    way: KeyPath | None
    pages: tuple[Endpoint, ...] = ()


@dataclass(frozen=True)
class SignUp:
    """How a new user comes to be signed in. With no `register`, Django creates the user; with no `token`, a cookie."""

    register: Endpoint | None
    sign_in: Endpoint
    token: KeyPath | None
    scheme: str


@dataclass(frozen=True)
class WebInterface:
    """A web application as a writer may see it. `sign_in_fixtures` are the project's own, by role."""

    api: Api = field(default_factory=Api)
    endpoints: tuple[Endpoint, ...] = ()
    makers: Mapping[str, Maker] = field(default_factory=dict)
    sign_up: SignUp | None = None
    sign_in_fixtures: Mapping[str, str] = field(default_factory=dict)
    form_pages: tuple[str, ...] = ()
    tables: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @cached_property
    def words(self) -> str:
        """Everything that any description could hold."""
        tables = [f"{name} {' '.join(columns)}" for name, columns in self.tables.items()]
        return "\n".join([*map(_in_full, self.endpoints), *tables])

    @property
    def ways_in(self) -> list[Endpoint]:
        """The endpoints that register a user and sign one in."""
        return [one for one in (self.sign_up.register, self.sign_up.sign_in) if one] if self.sign_up else []

    def find_reader(self, resource: str) -> Endpoint | None:
        """Return the endpoint that shows one item of a resource."""
        readers = (one for one in self._readable() if one.resource == resource and one.shape != "redirect")
        return next((one for one in readers if one.operation.path.rstrip("/").endswith("}")), None)

    def find_page(self, form: Endpoint) -> Endpoint | None:
        """Return the page that lists what a form changes: one that was seen to, or else the nearest above its path."""
        for resource, maker in self.makers.items():
            if maker.pages and (maker.endpoint is form or resource == form.resource):
                return min(maker.pages, key=lambda page: resource not in page.operation.path)
        forms = {one.operation.path for one in self.endpoints if one.body_place}
        pages = (one for one in self._readable() if one.shape == "html" and one.operation.path not in forms)
        above = [one for one in pages if form.operation.path.startswith(one.operation.path) and not one.resource]
        return max(above, key=lambda one: len(str(one)), default=None)

    def _readable(self) -> Iterator[Endpoint]:
        return (one for one in self.endpoints if one.accepted and one.operation.method == "GET")

    def ranked(self, text: str) -> list[Endpoint]:
        """Return the endpoints, first those that share the rarest words with a text."""
        words = {str(one): _words(one) for one in self.endpoints}
        told = roots(text.replace("/", " ").replace("_", " "))
        rarity = {word: 1 / count for word in told if (count := sum(word in own for own in words.values()))}
        return sorted(self.endpoints, key=lambda one: -sum(rarity.get(word, 0) for word in words[str(one)]))

    def describe(self, text: str, room: int) -> str:
        """Describe the endpoints within `room` characters. Those that bear least on the text get one line, or none."""
        ranked, told = self.ranked(text), dict[str, str]()
        for describe in (str, _in_short, _in_full):
            for endpoint in ranked:
                longer = {**told, str(endpoint): describe(endpoint)}
                told = longer if sum(map(len, longer.values())) + len(longer) <= room else told
        lines = [told[str(endpoint)] for endpoint in self.endpoints if str(endpoint) in told]
        return "\n".join([*lines, *[f"({len(ranked) - len(lines)} more are left out)"] * (len(lines) < len(ranked))])


def build_interface(
    api: Api, findings: Mapping[str, Any], sign_in: Mapping[str, str], tables: Mapping[str, Any]
) -> WebInterface:
    """Build the interface from what the probe reported."""
    endpoints = {}
    for operation in api.operations:
        found = dict(findings["found"].get(str(operation), {}))
        recipes = {name: Recipe(*recipe) for name, recipe in found.pop("recipes", {}).items()}
        endpoints[str(operation)] = Endpoint(operation, recipes, **found)
    makers = {
        name: Maker(endpoints[maker["operation"]], _way(maker["way"]), tuple(endpoints[n] for n in maker["pages"]))
        for name, maker in findings["makers"].items()
    }
    how = findings["sign_up"]
    sign_up = how and SignUp(
        endpoints.get(how["register"]), endpoints[how["sign_in"]], _way(how["token"]), how["scheme"]
    )
    fixtures = {role: name for role, name in sign_in.items() if not (sign_up and role == SIGNED_UP)}
    return WebInterface(
        api, tuple(endpoints.values()), makers, sign_up, fixtures, tuple(findings["form_pages"]), tables
    )


def walk_shape(shape: Shape) -> Iterator[tuple[KeyPath, Shape]]:
    """Yield the way to each part of a shape, and the part, outermost first."""
    pending: list[tuple[KeyPath, Shape]] = [((), shape)]
    for way, part in pending:
        yield way, part
        inner = part.items() if isinstance(part, dict) else enumerate(part) if isinstance(part, list) else ()
        pending += [((*way, key), item) for key, item in inner]


def spell_shape(shape: Shape) -> str:
    """Write a shape as `{id: int, tags: [str]}`."""
    if isinstance(shape, dict):
        return "{" + ", ".join(f"{key}: {spell_shape(part)}" for key, part in shape.items()) + "}"
    return f"[{', '.join(map(spell_shape, shape))}]" if isinstance(shape, list) else str(shape or "no body")


def _way(keys: Sequence[str | int] | None) -> KeyPath | None:
    return None if keys is None else tuple(keys)


def _words(endpoint: Endpoint) -> frozenset[str]:
    operation = endpoint.operation
    return frozenset(roots(re.sub(r"[\W_]", " ", " ".join([str(operation), operation.summary, *endpoint.fields]))))


def _in_short(endpoint: Endpoint) -> str:
    lines = [f"{endpoint}{'  (needs sign-in)' * endpoint.guarded}  {endpoint.operation.summary[:100]}".rstrip()]
    for place in ("query", "json", "form", "header"):
        if fields := [_spell_field(one) for one in endpoint.operation.fields if one.place == place]:
            lines.append(f"  {place}: {', '.join(fields)}")
    if endpoint.accepted:
        lines.append(f"  answer: {spell_shape(endpoint.shape)}")
    elif returned := sorted(endpoint.operation.returns):
        lines.append(f"  answer has: {', '.join(returned)}")
    return "\n".join(lines)


def _in_full(endpoint: Endpoint) -> str:
    lines, operation = [_in_short(endpoint)], endpoint.operation
    sent = {n: _example(r) for n, r in endpoint.recipes.items() if endpoint.fields[n].place != "path"}
    if endpoint.accepted and sent:
        lines.append(f"  accepts: {json.dumps(sent, ensure_ascii=False)}")
    elif endpoint.guarded and not endpoint.accepted:
        lines.append("  none of the requests that code made up was accepted; try one of your own")
    doc = " ".join(operation.description.removeprefix(operation.summary).split())
    return "\n".join(
        [*lines, *[f"  doc: {textwrap.shorten(doc, _LONGEST_DESCRIPTION, placeholder=' ...')}"] * bool(doc)]
    )


def _spell_field(one: RequestField) -> str:
    kind = "|".join(one.choices[:8]) or one.format or (one.type if one.type != "string" else "")
    return f"{'.'.join(one.path)}{'*' * one.required}{f' ({kind})' * bool(kind)}"


def _example(recipe: Recipe) -> Any:
    if recipe.kind in ("made", "account"):
        return f"<{recipe.value} {recipe.key}>" if recipe.key else f"<the account's {recipe.value}>"
    return recipe.value.replace("{}", "1") if recipe.kind == "fresh" else recipe.value
