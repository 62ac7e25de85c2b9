"""Turns a scenario that gives its own figures into a check.

An example is "Given a product with 50 available, when I reserve 10, then the available quantity is 40". Each figure
goes to the field, the action or the key of the answer that shares most words with it. If one has no place, there is no
check.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from storyproof.core.http import without_statuses
from storyproof.english.words import stems
from storyproof.writers.guided.facts import CriterionFacts
from storyproof.writers.guided.refusals import DraftStep, expect_refusal
from storyproof.writers.guided.web_draft import WebDraft
from storyproof.writers.interfaces.request_code import spell_subscripts
from storyproof.writers.interfaces.web import Endpoint, WebInterface

_SCENARIO = re.compile(r"(?is)\bgiven\b(.*?)\bwhen\b(.*?)\bthen\b([^\n]*(?:\n\W*and\b[^\n]*)*)")
_NUMBER = re.compile(r"(?<![\w./-])[$€£]?(\d{1,9}(?:\.\d{1,4})?)(?![\w/%-]|\.\d)")
_CHANGE = re.compile(r"(?i)\b(?:(increas|ris|grow)|decreas|drop|fall|reduc)\w* by \W?$")
_AMPLE = "1000"  # for an amount that the scenario leaves open, so that its other steps can draw on it


@dataclass(frozen=True)
class _Figure:
    """A number, with the stems of the words in its part of the sentence. `sign` is set if it is a change."""

    value: str
    words: frozenset[str]
    sign: str = ""


@dataclass(frozen=True)
class _Example:
    """The maker's `fields`, the actions that follow it, the request's own values, and what each key must then be."""

    fields: Mapping[str, str]
    actions: tuple[tuple[Endpoint, Mapping[str, str]], ...]
    sent: Mapping[str, str]
    expected: Mapping[str, _Figure]


def list_figure_checks(endpoint: Endpoint, web: WebInterface, facts: CriterionFacts) -> dict[str, list[DraftStep]]:
    """Return the scenario as a check of this endpoint, if all its figures have a place there."""
    scenario = _SCENARIO.search(without_statuses(facts.text) if facts.says("status|http") else facts.text)
    if not (scenario and endpoint.resource and endpoint.accepted):
        return {}
    given, when, then = ([*_read_figures(part)] for part in scenario.groups())
    start = _place_given(given, endpoint.resource, web)
    amounts = _list_amounts(endpoint)
    sent = dict(zip(amounts, (figure.value for figure in when), strict=False))
    if start is None or len(sent) != len(when) or len(when) != len(amounts):
        return {}
    reader = web.find_reader(endpoint.resource) or endpoint
    numeric = [key for key, (_, kind) in reader.plain_keys.items() if kind in ("int", "float")]
    expected = {_choose_name(figure, numeric): figure for figure in then}
    example = _Example(*start, sent, expected)
    if not then:
        return {"refused when it is past the stated figures": [partial(_is_refused, example)]} if given and when else {}
    return {} if "" in expected else {"gives the stated figures": [partial(_gives_figures, example, reader)]}


def _read_figures(text: str) -> Iterator[_Figure]:
    for part in re.split(r",\s|\band\b", text):
        if found := _NUMBER.search(part):
            change = _CHANGE.search(part[: found.start(1)])
            sign = "" if not change else "+" if change[1] else "-"
            yield _Figure(found[1], frozenset(stems(part)), sign)


def _list_amounts(endpoint: Endpoint) -> list[str]:
    """Return the numbers that a request needs in its body, other than ids."""
    numbers = (name for name, recipe in endpoint.recipes.items() if type(recipe.value) in (int, float))
    return [name for name in numbers if endpoint.fields[name].place in ("json", "form") and not name.endswith("id")]


def _choose_name(figure: _Figure, names: Iterable[str]) -> str:
    """Return the name that shares most words with a figure, or nothing if that is no single one."""
    counts = {name: len(figure.words.intersection(stems(name))) for name in names}
    best = [name for name, count in counts.items() if count and count == max(counts.values())]
    return best[0] if len(best) == 1 else ""


def _place_given(
    figures: list[_Figure], resource: str, web: WebInterface
) -> tuple[dict[str, str], tuple[tuple[Endpoint, Mapping[str, str]], ...]] | None:
    """Give each figure to an action that it names, as "20 reserved" names `reserve`, or else to the maker."""
    amounts = _list_amounts(web.makers[resource].endpoint)
    acting = {
        one.operation.path.rstrip("/").rpartition("}/")[2]: one
        for one in web.endpoints
        if one.accepted and one.resource == resource and "}/" in one.operation.path.rstrip("/")
        if len(_list_amounts(one)) == 1
    }
    fields: dict[str, str] = {}
    actions = []
    for figure in figures:
        if action := acting.get(_choose_name(figure, acting)):
            actions.append((action, dict.fromkeys(_list_amounts(action), figure.value)))
        elif name := _choose_name(figure, amounts) or next(iter(amounts), ""):
            if name in fields:
                return None
            fields[name] = figure.value
        else:
            return None
    return (dict.fromkeys(amounts[:1] * bool(actions), _AMPLE) | fields), tuple(actions)


def _arrange(example: _Example, draft: WebDraft) -> None:
    draft.thing(draft.endpoint.resource, example.fields)
    for action, values in example.actions:
        request = draft.request(action, values)
        draft.set_up.append(request)
    draft.overrides |= example.sent


def _is_refused(example: _Example, draft: WebDraft) -> None:
    expect_refusal(partial(_arrange, example), (400, 409, 422), draft)


def _gives_figures(example: _Example, reader: Endpoint, draft: WebDraft) -> None:
    """Check the figures in a fresh look at the item, so that a change which was not stored shows."""
    _arrange(example, draft)
    look = draft.request(reader)
    draft.set_up += [f"earlier = {look}"] * any(figure.sign for figure in example.expected.values())
    draft.check("response.ok", "success")
    draft.checks.append(f"stored = {'response' if reader is draft.endpoint else look}")
    for key, figure in example.expected.items():
        way = spell_subscripts(reader.plain_keys[key][0])
        value = f"earlier.json(){way} {figure.sign} {figure.value}" if figure.sign else figure.value
        draft.check(f"same(stored.json(){way}, {value})", f"{key} {figure.sign}{figure.value}", "stored")
