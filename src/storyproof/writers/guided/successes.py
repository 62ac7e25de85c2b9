"""Lists what can be checked of an accepted request, each as a phrase and the test that it stands for."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, TypeAlias

from storyproof.core.values import source
from storyproof.writers.guided.facts import CriterionFacts, mentions
from storyproof.writers.guided.listings import list_listing_checks
from storyproof.writers.guided.refusals import DraftStep
from storyproof.writers.guided.web_draft import WebDraft
from storyproof.writers.interfaces.request_code import select_body_values, spell_request, spell_subscripts
from storyproof.writers.interfaces.web import Endpoint, KeyPath, WebInterface

_Phrase: TypeAlias = tuple[str, DraftStep]

_MOST_KEYS = 16
_STORES = "stores the sent values"
_IDENTITY = re.compile(r"(?i)(id|code|key|slug|number|token)$")


def list_success_checks(endpoint: Endpoint, web: WebInterface, facts: CriterionFacts) -> dict[str, list[DraftStep]]:
    """Return the checks that this endpoint's answer allows, each with the step that makes its test."""
    if not endpoint.accepted or (facts.refusals and not facts.successes):
        return {}
    phrases = [("succeeds", _nothing), *_answer_phrases(endpoint, facts), *_writing_phrases(endpoint, web, facts)]
    phrases += _page_phrases(endpoint, web, facts)
    phrases += list_listing_checks(endpoint, web) if endpoint.operation.method == "GET" else ()
    found: dict[str, list[DraftStep]] = {phrase: [partial(_expect_success, step)] for phrase, step in phrases}
    if endpoint.operation.method in ("PUT", "PATCH") and _STORES in found:
        found[_STORES].append(partial(_expect_success, partial(_stores_again, _list_stored(endpoint, facts))))
    bounds = [phrase for phrase in found if re.match(r"filtered by .*(start|end|from|to$|min|max|since|until)", phrase)]
    if len(bounds) == 2:
        found[f"{bounds[0]} and {bounds[1].split()[-1]}"] = [*found.pop(bounds[0]), *found.pop(bounds[1])]
    return found


def _expect_success(step: DraftStep, draft: WebDraft) -> None:
    facts = draft.facts
    if facts.successes:
        draft.check(f"response.status_code in {source([*facts.successes])}", " or ".join(map(str, facts.successes)))
    else:
        draft.check("response.ok", "success")
    step(draft)


def _answer_phrases(endpoint: Endpoint, facts: CriterionFacts) -> Iterator[_Phrase]:
    keys = find_key_paths(endpoint)
    named = [key for key in keys if facts.names(key) and key not in endpoint.operation.path.split("/")]
    if named := [key for key in named if 0 not in keys[key]] or named:
        yield "returns the named fields", partial(_has, named)
    for key, way in list(keys.items())[:_MOST_KEYS]:
        yield f"returns {key}", partial(_has, [key])
        if (
            0 not in way
            and endpoint.operation.method == "POST"
            and key not in endpoint.fields
            and _IDENTITY.search(key)
        ):
            yield f"{key} is unique", partial(_is_unique, key)
        for value in _values(endpoint, key, facts):
            yield f"{key} is {source(value)}", partial(_equals, key, value, True)
            is_optional = not endpoint.fields[key].required if key in endpoint.fields else isinstance(value, bool)
            if is_optional and endpoint.operation.method == "POST":
                yield f"{key} defaults to {source(value)}", partial(_equals, key, value, False)
    if endpoint.operation.method == "GET" and endpoint.resource and endpoint.shape != "redirect":
        yield "returns the item", _returns_the_item
    if "message" not in endpoint.operation.path:
        yield "returns a message", _has_a_message
    for text in facts.messages:
        yield f"says {source(text)}", partial(_says, text)
    for header in facts.headers:
        yield f"sets {header}", partial(_sets_header, header)
        yield f"echoes {header}", partial(_echoes_header, header)
    if endpoint.shape == "redirect" and endpoint.resource and endpoint.operation.method == "GET":
        yield "redirects to the item's address", _redirects


def _page_phrases(endpoint: Endpoint, web: WebInterface, facts: CriterionFacts) -> Iterator[_Phrase]:
    """Yield where a form leads, if the criterion names one page after "redirect", and which fields a page asks for."""
    goal = re.search(r"(?i)redirect\w*[^.,;]*? to ([^.,;]*)", facts.text)
    pages = [one.operation.path for one in web.endpoints if one.shape == "html" and "{" not in one.operation.path]
    named = [path for path in pages if goal and mentions(goal[1], path.strip("/").rpartition("/")[2] or "main")]
    if endpoint.shape == "redirect" and len(named) == 1 and named != [endpoint.operation.path]:
        yield f"leads to {named[0]}", partial(_leads_to, named[0])
    forms = [one for one in web.endpoints if one.body_place == "form"] if endpoint.shape == "html" else []
    forms = [one for one in forms if endpoint.operation.path == one.operation.path or web.find_page(one) is endpoint]
    if fields := [name for one in forms[:1] for name in one.fields if facts.names(name) and name != "submit"]:
        yield "has a form with the named fields", partial(_asks_for, fields)


def _leads_to(path: str, draft: WebDraft) -> None:
    draft.check(f'response.location.partition("?")[0].endswith({source(path)})', f"a redirect to {path}")


def _asks_for(fields: list[str], draft: WebDraft) -> None:
    for name in fields:
        draft.check(f"{source(name)} in response.inputs", f"a field {name}")


def _writing_phrases(endpoint: Endpoint, web: WebInterface, facts: CriterionFacts) -> Iterator[_Phrase]:
    if shown := _list_echoed(endpoint):
        yield _STORES, partial(_stores, _list_stored(endpoint, facts))
    if endpoint.operation.method == "POST":
        yield "repeating it makes nothing new", _repeats
    for name in shown:
        yield f"stores {name}", partial(_stores, [name])
    if endpoint.operation.method in ("PUT", "PATCH") and endpoint.resource and len(shown) > 1:
        yield "keeps the other fields", partial(_keeps_others, shown)
    is_account = any("password" in name for name in endpoint.fields)
    if endpoint.body_place == "form" and not (shown or is_account) and web.find_page(endpoint):
        yield _STORES, _shows_afterwards
    is_removal = endpoint.operation.method == "DELETE" or re.search("delete|remove", endpoint.operation.path)
    if endpoint.resource and (view := web.find_reader(endpoint.resource) or web.find_page(endpoint)):
        if is_removal:
            yield "removes the item", _removes
        elif (endpoint.operation.writes or view.shape == "html" != endpoint.shape) and not endpoint.body_place:
            yield "changes the item", partial(_changes, view)


def _list_echoed(endpoint: Endpoint) -> list[str]:
    """Return the fields of the request's body that its answer shows."""
    body = [name for name, one in endpoint.fields.items() if one.place in ("json", "form") and "." not in name]
    shown = [name for name in body if name in find_key_paths(endpoint) and "password" not in name]
    return [name for name in shown if name not in endpoint.recipes or endpoint.recipes[name].kind != "account"]


def _list_stored(endpoint: Endpoint, facts: CriterionFacts) -> list[str]:
    """Return the echoed fields that a request needs or that the criterion names, or else the first."""
    shown = _list_echoed(endpoint)
    return [name for name in shown if name in endpoint.recipes or facts.names(name)] or shown[:1]


def find_key_paths(endpoint: Endpoint) -> dict[str, KeyPath]:
    """Return the way to each plain value in the endpoint's answer, by its key."""
    return {key: way for key, (way, _) in endpoint.plain_keys.items()}


def _values(endpoint: Endpoint, key: str, facts: CriterionFacts) -> list[Any]:
    """Return the values of the criterion that a key could have."""
    kind = endpoint.plain_keys[key][1]
    if not facts.names(key.removeprefix("is_")):
        return []
    if kind == "bool":
        if any("password" in name for name in endpoint.fields):
            return []  # signing up or in is not what sets an account's flags
        stated = [value for value in (True, False) if facts.says(str(value))]
        is_negated = facts.says(rf"(not |in|un){re.escape(key.removeprefix('is_')[:5])}")
        return stated or ([False] if is_negated and facts.says("default") else [True, False])
    is_null = re.search(rf"(?i)(?<!\w){re.escape(key)}`?[^`,;]{{0,45}}`?\b(null|none)\b", facts.text)
    return [None] if is_null else [*(facts.numbers if kind in ("int", "float") else facts.texts)]


def _answer(draft: WebDraft, key: str) -> str:
    """Spell the dict that holds a key. If it is an item of a list, one is made first."""
    way = find_key_paths(draft.endpoint)[key]
    if 0 in way and not any(line.startswith("first = ") for line in draft.set_up):
        dict(list_listing_checks(draft.endpoint, draft.web)).get("lists all", _make_one)(draft)
    if 0 in way:
        draft.needs(f"response.json(){spell_subscripts(way[: way.index(0)])}[0]")
    return f"response.json(){spell_subscripts(way[:-1])}"


def _nothing(draft: WebDraft) -> None:
    """Leave the status as the only check."""


def _make_one(draft: WebDraft) -> None:
    """Make the thing that the path names, or else the first kind, so that a list has something in it."""
    named = [noun for noun in draft.web.makers if noun in draft.endpoint.operation.path]
    for resource in (named or list(draft.web.makers))[-1 if named else 0 :][:1]:
        draft.make(resource, name="first")


def _has(keys: list[str], draft: WebDraft) -> None:
    for key in keys:
        holder, may_be_null = _answer(draft, key), draft.endpoint.plain_keys[key][1] == "null"
        condition = f"{source(key)} in {holder}" if may_be_null else f'{holder}.get({source(key)}) not in (None, "")'
        draft.check(condition, f"it to have {key}")


def _is_unique(key: str, draft: WebDraft) -> None:
    request = draft.request(draft.endpoint)
    draft.set_up.append(f"earlier = {request}.json(){spell_subscripts(find_key_paths(draft.endpoint)[key])}")
    draft.check(f"{_answer(draft, key)}.get({source(key)}) not in (None, earlier)", f"a new {key}")


def _equals(key: str, value: Any, is_sent: bool, draft: WebDraft) -> None:
    if key in draft.endpoint.fields and draft.endpoint.fields[key].place != "path":
        draft.overrides[key] = source(value) if is_sent and value is not None else None
    comparison = "is" if value is None or isinstance(value, bool) else "=="
    holder = _answer(draft, key)
    draft.check(f'{holder}.get({source(key)}, "missing") {comparison} {source(value)}', f"{key} {source(value)}")


def _returns_the_item(draft: WebDraft) -> None:
    resource = draft.endpoint.resource
    draft.make(resource, name="other")
    thing, maker, keys = draft.thing(resource), draft.web.makers[resource].endpoint, find_key_paths(draft.endpoint)
    for key in (key for key in ("id", *maker.recipes) if key in keys and 0 not in keys[key] and "password" not in key):
        draft.check(f"same({_answer(draft, key)}.get({source(key)}), {thing}[{source(key)}])", f"the item's {key}")
    for name in [n for n, recipe in maker.recipes.items() if recipe.kind == "fresh" and not keys][:1]:
        draft.check(f"{thing}[{source(name)}] in response.text", f"the item's {name}")


def _has_a_message(draft: WebDraft) -> None:
    draft.check("response.location or any(map(str.isalpha, response.text))", "a message")


def _says(text: str, draft: WebDraft) -> None:
    draft.visit_result()
    draft.check(f"page.says({source(text)})", f"it to say {text}", "page")


def _sets_header(header: str, draft: WebDraft) -> None:
    request = draft.request(draft.endpoint)
    draft.set_up.append(f"earlier = {request}.headers[{source(header)}]")
    is_an_id = header.lower().endswith("id")
    draft.check(
        f"response.headers[{source(header)}] not in (None, {'earlier' if is_an_id else source('')})", f"a new {header}"
    )


def _echoes_header(header: str, draft: WebDraft) -> None:
    value = source("12345678-1234-4234-8234-123456789012")
    draft.options = f"headers={{{source(header)}: {value}}}"
    draft.check(f"response.headers[{source(header)}] == {value}", f"the {header} that was sent")


def _redirects(draft: WebDraft) -> None:
    resource = draft.endpoint.resource
    for name, recipe in draft.web.makers[resource].endpoint.recipes.items():
        if str(recipe.value).startswith("http"):
            draft.check(f"response.location == {draft.thing(resource)}[{source(name)}]", f"a redirect to its {name}")


def _stores(names: list[str], draft: WebDraft, rank: int = 1) -> None:
    endpoint = draft.endpoint
    draft.overrides |= {name: draft.distinct(endpoint, name, rank) for name in names}
    for name in names:
        draft.check(
            f"same({_answer(draft, name)}.get({source(name)}), sent[{source(name)}])", f"the {name} that was sent"
        )
    made = next((noun for noun, maker in draft.web.makers.items() if maker.endpoint is endpoint), "")
    if (resource := made or endpoint.resource) and (reader := draft.web.find_reader(resource)):
        own = {n: r for n, r in reader.recipes.items() if r.kind == "made" and r.value == made}
        way = spell_subscripts(draft.web.makers[made].way or ()) if made else ""
        values = {
            n: f"response.json(){way}[{source(r.key)}]" if n in own else draft.code(r)
            for n, r in reader.recipes.items()
        }
        draft.checks.append(f"stored = {spell_request(draft.client(reader.caller), reader, values)}")
        draft.check("stored.ok", "it to be stored", "stored")
        for name in (name for name in names if name in find_key_paths(reader)):
            kept = f"stored.json(){spell_subscripts(find_key_paths(reader)[name])}"
            draft.check(f"same({kept}, sent[{source(name)}])", f"the {name} that was sent", "stored")


def _stores_again(names: list[str], draft: WebDraft) -> None:
    """Check a second update, which also takes each flag back to false."""
    request = draft.request(draft.endpoint, {name: draft.distinct(draft.endpoint, name, 1) for name in names})
    draft.set_up.append(request)
    _stores(names, draft, rank=2)


def _repeats(draft: WebDraft) -> None:
    """Send the same request twice, and check that the second answer is about the same item."""
    for name, recipe in draft.endpoint.recipes.items():
        if recipe.kind == "fresh":
            draft.overrides[name] = variable = draft.variable(name)
            draft.set_up.append(f"{variable} = {draft.code(recipe)}")
    request = draft.request(draft.endpoint, draft.values())
    draft.set_up.append(f"earlier = {request}")
    if (way := find_key_paths(draft.endpoint).get("id")) and 0 not in way:
        draft.check(f"response.json(){spell_subscripts(way)} == earlier.json(){spell_subscripts(way)}", "the same item")


def _changes(view: Endpoint, draft: WebDraft) -> None:
    """Check that the item looks different afterwards. The first of each two looks takes a page's notices away."""
    draft.thing(draft.endpoint.resource)
    request, is_page = draft.request(view), view.shape == "html"
    draft.set_up += [*[request] * is_page, f"earlier = {request}"]
    draft.checks += [*[request] * is_page, f"afterwards = {request}"]
    draft.check("afterwards.stable_text != earlier.stable_text", "the item to have changed", "afterwards")


def _keeps_others(shown: list[str], draft: WebDraft) -> None:
    endpoint, resource = draft.endpoint, draft.endpoint.resource
    maker = draft.web.makers[resource].endpoint
    changed = next((name for name in shown if name in endpoint.recipes), shown[0])
    others = [name for name in shown if name != changed and name not in endpoint.recipes]
    plain = [
        n for n in others if n in maker.fields and maker.fields[n].type not in ("array", "object") and n[-3:] != "_id"
    ]
    thing = draft.thing(resource, {name: draft.distinct(maker, name, 1) for name in plain})
    _stores([changed], draft)
    for name in (name for name in others if name in find_key_paths(maker)):
        draft.check(f"same({_answer(draft, name)}.get({source(name)}), {thing}[{source(name)}])", f"its earlier {name}")


def _shows_afterwards(draft: WebDraft) -> None:
    page, recipes = draft.web.find_page(draft.endpoint), draft.endpoint.recipes
    texts = [name for name in select_body_values(draft.endpoint, draft.values()) if recipes[name].kind == "fresh"]
    if page and texts:
        draft.checks += [draft.request(page) + "  # it may only tell of the change", f"page = {draft.request(page)}"]
        draft.check(f"sent[{source(texts[0])}] in page.text", f"the new {texts[0]}", "page")


def _removes(draft: WebDraft) -> None:
    resource = draft.endpoint.resource
    draft.thing(resource)
    other = draft.make(resource, name="other")
    texts = [name for name, recipe in draft.web.makers[resource].endpoint.recipes.items() if recipe.kind == "fresh"]
    if (page := draft.web.find_page(draft.endpoint)) and texts:
        draft.checks += [draft.request(page) + "  # it may still tell of the removal", f"page = {draft.request(page)}"]
        draft.check(f"{draft.thing(resource)}[{source(texts[0])}] not in page.text", "the item to be gone", "page")
        draft.check(f"{other}[{source(texts[0])}] in page.text", "the other item to stay", "page")
    elif reader := draft.web.find_reader(resource):
        draft.checks.append(f"afterwards = {draft.request(reader)}")
        draft.check("afterwards.refused", "the item to be gone", "afterwards")
        own = {n: f"{other}[{source(r.key)}]" for n, r in reader.recipes.items() if r[:2] == ("made", resource)}
        draft.checks.append(f"kept = {draft.request(reader, own)}")
        draft.check("kept.ok", "the other item to stay", "kept")
