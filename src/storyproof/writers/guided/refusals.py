"""Lists the ways in which a request to an endpoint can be wrong, each as a phrase and the test that it stands for."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

from storyproof.core.values import source
from storyproof.writers.guided.facts import CriterionFacts, StatedLimit, mentions
from storyproof.writers.guided.web_draft import WebDraft
from storyproof.writers.interfaces.web import SIGNED_UP, Endpoint, Recipe, WebInterface

DraftStep: TypeAlias = Callable[[WebDraft], None]
# The statuses that could answer a fault, its phrase, and a step for each test of it.
_Fault: TypeAlias = tuple[tuple[int, ...], str, list[DraftStep]]

_INVALID, _MISSING, _DENIED, _CONFLICT = (400, 413, 415, 422), (404, 410), (401, 403), (400, 409, 422)
_HAS_A_FORM = re.compile("email|url|link|date|time|_at$|phone|colou?r|password|token|refresh|code|uuid")
_NAMES_A_THING = re.compile("email|(?<!first_)(?<!last_)(?<!middle_)name|code|slug|title|isbn|sku")
_ENDS_SOMETHING = re.compile("close|cancel|log-?_?out|sign-?_?out|revoke|deactivate|disable|archive|delete|remove")
_CONFIRMATION = re.compile("(?i)confirm|repeat|password_?2")
# By the words for a kind of character: a password that has every other kind.
_WEAK_PASSWORDS = {
    "upper": "str0ng!passw0rd",
    "lower": "STR0NG!PASSW0RD",
    "digit|num(ber|eric)": "Strong!Passphrase",
    "special|symbol": "Str0ngPassw0rd",
}
_LONGEST_TEXT = 100_000


def list_refusal_checks(endpoint: Endpoint, web: WebInterface, facts: CriterionFacts) -> dict[str, list[DraftStep]]:
    """Return the faults that could have the criterion's status, each with the steps that make and check it."""
    if facts.successes and not facts.refusals:
        return {}
    faults = [*_caller_faults(endpoint, web, facts), *_target_faults(endpoint, web)]
    faults += _value_faults(endpoint, facts) if endpoint.accepted else ()
    phrases: dict[str, list[DraftStep]] = {
        f"refused when {phrase}": [partial(expect_refusal, step, statuses) for step in steps]
        for statuses, phrase, steps in faults
        if not facts.refusals or {*statuses} & {*facts.refusals}
    }
    if endpoint.accepted and (not facts.refusals or {*_INVALID} & {*facts.refusals}):
        phrases |= _limit_phrases(endpoint, facts)
    return phrases


def expect_refusal(step: DraftStep, possible: tuple[int, ...], draft: WebDraft) -> None:
    """Make a fault by `step`, and check that it is refused, with the criterion's status if that is `possible`."""
    step(draft)
    facts, is_page = draft.facts, draft.endpoint.shape in ("html", "redirect")
    messages = [text for text in facts.messages if " " in text]
    if statuses := [status for status in facts.refusals if status in possible]:
        draft.check(f"response.status_code in {source(statuses)}", " or ".join(map(str, statuses)))
    elif not is_page:
        draft.check("response.refused", "a refusal")
    elif possible == _DENIED:
        draft.check('response.refused or "login" in response.location or "sign" in response.location', "a refusal")
    elif _MISSING[0] in possible:
        draft.check("response.refused or response.location", "a refusal or a redirect")
        if draft.sender and (unchanged := _watch_page(draft)):  # a site redirects after a success too
            draft.check(unchanged, "the owner's items to stay as they were")
    else:
        _expect_form_refusal(draft, has_message=len(messages) == 1)
    if len(messages) == 1:
        draft.visit_result()
        draft.check(f"page.says({source(messages[0])})", f"it to say {messages[0]}", "page")
    elif possible == _INVALID and len(draft.overrides) == 1 and facts.says("detail|specific|which field"):
        word = re.findall(r"[a-z]+|$", next(iter(draft.overrides)).lower())[0]
        draft.check(f"{source(word)} in response.text.lower()", f"the error to name {word}")


def _expect_form_refusal(draft: WebDraft, *, has_message: bool) -> None:
    """A form is refused if it is shown again, if the next page complains, or if the list of items stays as it was."""
    if has_message:
        return  # the message shows the refusal, and can be read only once
    client = draft.client(draft.endpoint.caller)
    draft.checks.append(f"is_refused = response.location in ('', response.target) or {client}.read_notice(response)")
    if not draft.facts.says("message") and (unchanged := _watch_page(draft)):
        draft.checks.append(f"is_refused = is_refused or {unchanged}")
    draft.check("is_refused", "a refusal")


def _watch_page(draft: WebDraft) -> str:
    """Look at the page that lists the items in the set-up, and return the condition that it has not changed since."""
    page = draft.web.find_page(draft.endpoint)
    is_a_maker = any(one.endpoint is draft.endpoint for one in draft.web.makers.values())
    if not (page and (draft.endpoint.resource or is_a_maker)):
        return ""
    draft.values()  # makes what the request needs, before the first look
    request = draft.request(page)
    draft.set_up += [request, f"earlier = {request}"]
    return f"{request}.stable_text == earlier.stable_text"


def _caller_faults(endpoint: Endpoint, web: WebInterface, facts: CriterionFacts) -> Iterator[_Fault]:
    can_sign_up = web.sign_up is not None
    is_a_way_in = endpoint.shape == "redirect" or any(re.search("password|refresh", name) for name in endpoint.fields)
    is_a_way_in |= any(one.operation.path == endpoint.operation.path for one in web.ways_in)
    if endpoint.guarded or endpoint.operation.secured or ((can_sign_up or web.sign_in_fixtures) and not is_a_way_in):
        yield _DENIED, "not signed in", [partial(_send_as, "web")]
    if endpoint.guarded and not (web.sign_up and not web.sign_up.token):
        yield _DENIED, "the token is invalid", [partial(_send_as, 'web.signed_in("not.a.token")')]
        if endpoint.accepted:
            yield _DENIED, "the token has expired", [_send_much_later]
    if facts.rate and endpoint.accepted:
        yield (429,), f"it is sent over {facts.rate} times", [partial(_send_too_often, facts.rate)]
    for role in [*web.sign_in_fixtures, *[SIGNED_UP] * can_sign_up] if endpoint.guarded else ():
        if role != endpoint.caller or not endpoint.accepted:
            phrase = "the user lacks permission" if role == SIGNED_UP else f"sent by {role}"
            yield _DENIED, phrase, [partial(_send_with_role, role)]
    if can_sign_up and endpoint.guarded and _made_in_path(endpoint):
        yield (*_DENIED, *_MISSING), "another user owns it", [partial(_send_as, "sign_up(web)")]


def _target_faults(endpoint: Endpoint, web: WebInterface) -> Iterator[_Fault]:
    named = [n for n, r in endpoint.recipes.items() if endpoint.fields[n].place == "path" or r.kind == "made"]
    for name in named:
        unknown = _unknown(endpoint.fields[name].format, endpoint.fields[name].type)
        statuses = _MISSING if endpoint.fields[name].place == "path" else (*_MISSING, *_INVALID)
        yield statuses, f"{name} is unknown", [partial(_send, name, unknown)]
    for resource in sorted(_made_in_path(endpoint)) if not endpoint.guarded else ():
        for name in (name for name in web.makers[resource].endpoint.fields if "expir" in name):
            yield (*_MISSING, *_DENIED), "it has expired", [partial(_send_once_expired, resource, name)]
    for other in (one for one in web.endpoints if one.accepted and endpoint.accepted and one.operation.writes):
        ends = other.operation.method == "DELETE" or _ENDS_SOMETHING.search(other.operation.path)
        is_signing_in = any("password" in name for name in endpoint.fields) and "out" not in other.operation.path
        is_about_the_user = other.caller == SIGNED_UP and "{" not in other.operation.path
        is_related = set() < _made_in_path(other) <= _made_in_path(endpoint)
        is_related |= is_about_the_user and (endpoint.caller == SIGNED_UP or is_signing_in)
        if is_related and (ends or (other is endpoint and _made_in_path(other) and not other.body_place)):
            yield (*_DENIED, *_MISSING, *_CONFLICT), f"it follows {other}", [partial(_send_after, other)]


def _value_faults(endpoint: Endpoint, facts: CriterionFacts) -> Iterator[_Fault]:
    fields = {name: one for name, one in endpoint.fields.items() if one.place != "path"}
    if endpoint.body_place == "json":
        yield _INVALID, "the JSON is broken", [_send_broken_json]
    required = [name for name, one in fields.items() if one.required and name in endpoint.recipes]
    if len(required) > 1:
        yield _INVALID, "a required field is missing", [partial(_leave_out, name) for name in required]
    for name, one in fields.items():
        recipe, in_body = endpoint.recipes.get(name, Recipe("literal", None)), one.place != "query"
        is_number = _is_number(endpoint, name)
        is_one_of_a_few = recipe.kind == "literal" and isinstance(recipe.value, str) and "name" not in name
        if name in endpoint.recipes and (one.required or facts.names(name) or endpoint.operation.method == "POST"):
            yield _INVALID, f"{name} is missing", [partial(_leave_out, name)]
        if recipe.kind == "account":
            yield (*_DENIED, *_INVALID), f"{name} is wrong", [partial(_send, name, _wrong(name))]
        elif is_number or one.choices or one.format or _HAS_A_FORM.search(name) or is_one_of_a_few:
            yield _INVALID, f"{name} is invalid", [partial(_send, name, "a" if "password" in name else "not valid!")]
        if is_number and recipe.kind != "made":
            yield _INVALID, f"{name} is not positive", [partial(_send, name, 0), partial(_send, name, -1)]
            yield _INVALID, f"{name} is negative", [partial(_send, name, -1)]
        elif one.type == "string" and in_body:
            blanks = ["", "   "] if facts.says("whitespace|blank|spaces") else [""]
            yield _INVALID, f"{name} is empty", [partial(_send, name, blank) for blank in blanks]
        if "password" in name and recipe.kind != "account":
            yield from _password_faults(name, facts)
        may_be_unique = _NAMES_A_THING.search(name) or (facts.names(name) and "password" not in name)
        if in_body and endpoint.operation.method != "GET" and recipe.kind != "account" and may_be_unique:
            yield _CONFLICT, f"{name} is already taken", [partial(_send_twice, name)]
    starts = [name for name in fields if re.search("start|from|since|min", name)]
    ends = [name for name in fields if re.search("end|^to|_to$|until|max", name)]
    for start, end in zip(starts, ends, strict=False):
        yield _INVALID, f"{start} is after {end}", [partial(_send_reversed, start, end)]


def _password_faults(name: str, facts: CriterionFacts) -> Iterator[_Fault]:
    if _CONFIRMATION.search(name):
        yield _INVALID, f"{name} does not match", [partial(_send, name, _wrong(name))]
    elif weak := [password for words, password in _WEAK_PASSWORDS.items() if facts.says(words)]:
        yield _INVALID, f"{name} lacks a kind of character", [partial(_send, name, password) for password in weak]


def _limit_phrases(endpoint: Endpoint, facts: CriterionFacts) -> dict[str, list[DraftStep]]:
    """Return, for each field that a limit could be about, tests just beyond the limit and at it."""
    fields = [n for n, one in endpoint.fields.items() if one.place != "path" and not _CONFIRMATION.search(n)]
    phrases = {}
    for name in (name for name in fields if endpoint.fields[name].type == "string" or _is_number(endpoint, name)):
        is_number = _is_number(endpoint, name)
        limits = {
            limit.is_highest: limit
            for limit in reversed(facts.limits)
            if mentions(limit.subject, name) or not any(mentions(limit.subject, other) for other in fields)
            if is_number or 0 < limit.value < _LONGEST_TEXT
        }
        sides = ("below", "above") if is_number else ("shorter than", "longer than")
        phrase = " or ".join(f"{sides[side]} {limits[side].value}" for side in sorted(limits))
        steps: list[DraftStep] = []
        for limit in limits.values():
            beyond = limit.value + (1 if limit.is_highest else -1)
            steps += [partial(expect_refusal, partial(_send_size, name, beyond), _INVALID)]
            steps += [partial(_accept_at_limit, name, limit)]
        if steps:
            phrases[f"refused when {name} is {phrase}"] = steps
    return phrases


def _accept_at_limit(name: str, limit: StatedLimit, draft: WebDraft) -> None:
    """Check that the limit itself is accepted. The set-up first shows that our made-up value is fine inside it."""
    _send_size(name, limit.value + (-1 if limit.is_highest else 1), draft)
    request = draft.request(draft.endpoint, {field: code for field, code in draft.overrides.items() if code})
    draft.set_up.append(request)
    _send_size(name, limit.value, draft)
    draft.check("response.ok", f"{name} to be accepted at its limit of {limit.value}")


def _is_number(endpoint: Endpoint, name: str) -> bool:
    value = endpoint.recipes[name].value if name in endpoint.recipes else None
    return endpoint.fields[name].type in ("integer", "number") or type(value) in (int, float) or "amount" in name


def _made_in_path(endpoint: Endpoint) -> set[str]:
    return {r.value for n, r in endpoint.recipes.items() if r.kind == "made" and endpoint.fields[n].place == "path"}


def _unknown(format_: str, kind: str) -> Any:
    return "00000000-0000-4000-8000-000000000000" if format_ == "uuid" else "999999" if kind == "string" else 999999


def _wrong(name: str) -> str:
    return "nobody@example.com" if "email" in name else "Wr0ng!Passw0rd" if "password" in name else "unknown"


def _send(name: str, value: Any, draft: WebDraft) -> None:
    _override(name, source(value), draft)


def _send_size(name: str, size: int, draft: WebDraft) -> None:
    """Send a number, or a text of that length."""
    text = f'("Aa1!xQ7#" * {size})[:{size}]' if "password" in name else f'"a" * {size}'
    _override(name, str(size) if _is_number(draft.endpoint, name) else text, draft)


def _override(name: str, code: str, draft: WebDraft) -> None:
    """Give a field a value. A password's confirmation gets it too, so that a mismatch is not what is refused."""
    draft.overrides[name] = code
    if "password" in name and not _CONFIRMATION.search(name):
        draft.overrides |= {other: code for other in draft.endpoint.fields if _CONFIRMATION.search(other)}


def _send_much_later(draft: WebDraft) -> None:
    draft.values()  # makes what the request needs, while the token is still good
    draft.client(draft.endpoint.caller)
    draft.fixtures.append("clock")
    draft.set_up.append("clock.advance(days=800)")


def _send_once_expired(resource: str, field: str, draft: WebDraft) -> None:
    draft.fixtures.append("clock")
    draft.set_up.append('clock.set("2099-03-14T10:30:00")')
    draft.thing(resource, {field: source("2099-03-15T10:30:00")})
    draft.set_up.append("clock.advance(days=3)")


def _send_too_often(allowed: int, draft: WebDraft) -> None:
    request = draft.request(draft.endpoint)
    draft.set_up += [f"for _ in range({allowed}):", f"    {request}"]


def _leave_out(name: str, draft: WebDraft) -> None:
    draft.overrides[name] = None


def _send_as(client: str, draft: WebDraft) -> None:
    draft.sender = client


def _send_with_role(role: str, draft: WebDraft) -> None:
    draft.sender = draft.client(role)


def _send_after(other: Endpoint, draft: WebDraft) -> None:
    request = draft.request(other)
    draft.set_up.append(request)


def _send_twice(name: str, draft: WebDraft) -> None:
    """Give the value to one thing first: by the same request if that creates, and else by one that does."""
    endpoint, web = draft.endpoint, draft.web
    draft.set_up.append(f"taken = {draft.distinct(endpoint, name, 0)}")
    owners = [noun for noun in sorted(_made_in_path(endpoint)) if name in web.makers[noun].endpoint.fields]
    if owners and not any(maker.endpoint is endpoint for maker in web.makers.values()):
        draft.make(owners[0], {name: "taken"}, name="other")
    elif endpoint.operation.method != "POST" and web.sign_up and name.isidentifier():
        draft.set_up.append(f"sign_up(web, {name}=taken)")
    else:
        request = draft.request(endpoint, {name: "taken"})
        draft.set_up.append(request)
    draft.overrides[name] = "taken"


def _send_reversed(start: str, end: str, draft: WebDraft) -> None:
    draft.overrides |= {start: draft.distinct(draft.endpoint, start, 2), end: draft.distinct(draft.endpoint, end, 0)}


def _send_broken_json(draft: WebDraft) -> None:
    draft.options = """content='{"broken": ', headers={"Content-Type": "application/json"}"""
