"""Finds a valid request for each operation by trying values, and learns how to sign in and to make each resource."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Mapping, Sequence
from typing import Any

import pytest

from ..application import Application
from ..client import Client, Response
from ..django_site import add_django_user
from ..steps import complains, fresh
from .answers import at, body_of, entries, shape_of
from .values import Field, Recipe, candidates, options_in, with_arrays

Operation = dict[str, Any]  # as `writers.requests.openapi.Operation`
Recipes = dict[str, Recipe]  # by a field's dotted path

_MOST_TRIES = 30  # for one operation
_SECONDS = 120  # after which each operation gets one try
_SIGN_UP = re.compile(r"regist|sign-?_?up|/(users?|accounts?)/?$")
_SIGN_IN = re.compile(r"log-?_?in|sign-?_?in|token/?$|/(sessions?|auth)/?$")
_ENDS_SESSION = re.compile(r"log-?_?out|sign-?_?out|password")
_PERSONAL = re.compile(r"/(me|my|profile|account)\b")
_VERBS = ("add", "new", "create")
_TOKENS = ("access_token", "accessToken", "access", "token", "jwt", "auth_token", "key")
_KEYS = ("id", "pk", "uuid", "_id", "slug")


class Explorer:
    """Tries the operations of one application. `found` has what was learnt of each, by its method and path.

    `callers` are signed-in clients by role. `words` are values that the stories quote. On a server that is not ours to
    spoil, it writes only to make things, and to those things.
    """

    def __init__(
        self,
        application: Application,
        web: Client,
        operations: Sequence[Operation],
        callers: Mapping[str, Client],
        words: Sequence[str],
    ) -> None:
        self.found: dict[str, dict[str, Any]] = {}
        self.makers: dict[str, dict[str, Any]] = {}
        self.sign_up: dict[str, Any] | None = None
        self.form_pages: list[str] = []
        self._web, self._operations, self._callers = web, operations, dict(callers)
        self._application, self._words, self._careful = application, words, bool(application.base_url)
        self._sent: dict[str, Any] = {}  # the body of the latest request
        self._made: dict[str, dict[str, Any]] = {}
        self._deadline = time.monotonic() + _SECONDS

    def explore(self) -> None:
        self._find_form_pages()
        self._find_sign_up()
        creating = [one for one in self._operations if _resource(one) and _name(one) not in self.found]
        for operation in sorted(creating, key=lambda one: one["path"].count("{")) * 2:
            if not self.found.get(_name(operation), {}).get("accepted"):
                self._find_maker(operation)
        rest = [one for one in self._operations if _name(one) not in self.found]
        for operation in sorted(rest, key=lambda one: (_is_destructive(one), one["method"] == "GET")):
            if self._may_send(operation):
                self._search(operation)

    def _may_send(self, operation: Operation) -> bool:
        named = [self._references(operation, one) for one in operation["fields"] if one["place"] == "path"]
        is_ours = bool(named) and all(recipes and recipes[0][0] == "made" for recipes in named)
        return not self._careful or operation["method"] == "GET" or is_ours

    def _find_form_pages(self) -> None:
        """Note the pages that hand out a CSRF token, since every form that follows needs one."""
        forms = [one["path"] for one in self._operations if _place(one) == "form" and "{" not in one["path"]]
        pages = {one["path"] for one in self._operations if one["method"] == "GET"}
        for path in (path for path in dict.fromkeys([*forms, "/"] if forms else ()) if path in pages):
            response = self._web.visitor().get(path, follow_redirects=True)
            if re.search(r"<input[^>]*csrf", response.text):
                self.form_pages.append(path)
        self._web.form_pages = self.form_pages

    def _find_sign_up(self) -> None:
        asking = [o for o in self._operations if o["method"] == "POST" and any(map(_is_password, o["fields"]))]
        sign_in = next((one for one in asking if _SIGN_IN.search(one["path"])), None)
        register = next((one for one in asking if one is not sign_in and _SIGN_UP.search(one["path"])), None)
        if not sign_in:
            return
        client = self._web.visitor()
        if register and (response := self._search(register, client)) and self.found[_name(register)]["accepted"]:
            client.account = {**response.scalars(), **self._sent}
        elif not register and client.is_django:
            client.account = add_django_user()
        else:
            return
        response = self._search(sign_in, client)
        if not response or not self.found[_name(sign_in)]["accepted"]:
            return
        ways = {
            way[-1]: way for way, value in reversed(list(entries(body_of(response)))) if way and isinstance(value, str)
        }
        token = next((ways[name] for name in _TOKENS if name in ways), None)
        scheme = self._find_scheme(client, at(response.json(), token)) if token else ""
        self.sign_up = {
            "register": register and _name(register),
            "sign_in": _name(sign_in),
            "token": token,
            "scheme": scheme,
        }
        client.account = {**response.scalars(), **client.account}
        self._callers["user"] = client

    def _find_scheme(self, client: Client, token: str) -> str:
        """Find the word that goes before the token, and leave the client signed in with it."""
        plain = [one["path"] for one in self._operations if one["method"] == "GET" and "{" not in one["path"]]
        guarded = [path for path in plain if self._web.visitor().get(path).status_code in (401, 403)]
        for scheme in ("Bearer", "Token", "JWT", "Bearer"):
            client.headers["Authorization"] = f"{scheme} {token}"
            if not guarded or any(client.get(path).ok for path in guarded):
                break
        return scheme

    def _find_maker(self, operation: Operation) -> None:
        response, resource = self._search(operation), _resource(operation)
        if not response or not self.found[_name(operation)]["accepted"] or resource in self.makers:
            return
        things = [(way, v) for way, v in entries(body_of(response)) if isinstance(v, dict) and 0 not in way]
        names = {*_KEYS, f"{resource}_id", *self._sent}
        way, thing = max(things, key=lambda pair: len(names & pair[1].keys()), default=(None, {}))
        if not names & thing.keys():
            way, thing = None, {}
        self.makers[resource] = {"operation": _name(operation), "way": way, "pages": self._find_pages(operation)}
        self._made[resource] = (
            {**self._sent, **thing} if thing else {**self._sent, "id": self._application.latest_id(resource, response)}
        )

    def _find_pages(self, maker: Operation) -> list[str]:
        """Return the pages that show what a form has just made."""
        found = self.found[_name(maker)]
        texts = [
            str(self._sent[n]) for n, recipe in found["recipes"].items() if recipe[0] == "fresh" and n in self._sent
        ]
        pages = [one for one in self._operations if one["method"] == "GET" and "{" not in one["path"]]
        client, showing = self._callers.get(found["caller"], self._web), []
        for page in (one for one in pages if texts and _place(maker) == "form" and not _is_destructive(one)):
            with contextlib.suppress(Exception):  # a page that raises shows nothing
                showing += [_name(page)] * (texts[0] in client.get(page["path"]).text)
        return showing

    def _search(self, operation: Operation, client: Client | None = None) -> Response | None:
        """Try requests until one is accepted, and note the outcome. Return the last answer."""
        fields = {".".join(field["path"]): field for field in operation["fields"] if field["place"] != "header"}
        untried = {name: self._candidates(operation, field, client) for name, field in fields.items()}
        body = [name for name, field in fields.items() if field["place"] in ("json", "form")]
        in_path = [name for name, field in fields.items() if field["place"] == "path"]
        needed = [name for name, field in fields.items() if field["required"] or _is_password(field)]
        usual = body if _place(operation) == "form" else [] if {*needed} & {*body} else body[:1]  # a browser sends all
        recipes = {name: untried[name].pop(0) for name in dict.fromkeys([*needed, *usual])}
        roles = [""] if client else ["", *self._callers]
        found = self.found[_name(operation)] = {"accepted": False, "guarded": False, "caller": "", "shape": None}
        response, first_values = None, dict[str, Recipe]()
        for _ in range(_MOST_TRIES if time.monotonic() < self._deadline else len(roles)):
            found |= {"recipes": dict(recipes), "caller": roles[0]}
            sender = client or self._callers.get(roles[0]) or self._web.visitor()
            try:
                response = self._send(sender, operation, recipes)
                notice = sender.read_notice(response) if _place(operation) == "form" else ""
            except (Exception, pytest.skip.Exception) as error:
                return found.update(refusal=f"{type(error).__name__}: {error}"[:200])
            has_signed_out = roles[0] and response.ok and _is_destructive(operation) and "{" not in operation["path"]
            if _wants_sign_in(response) and not (client or has_signed_out):
                found["guarded"] = True
                if not (roles := roles[1:]):
                    break
            elif not roles[0] and roles[1:] and (not response.ok or _PERSONAL.search(operation["path"])):
                roles = roles[1:]  # it may need a user though it does not ask for one
            elif not notice and _is_accepted(response, operation, self._sent):
                found |= {"accepted": True, "shape": shape_of(response), "refusal": ""}
                if _is_destructive(operation) and "{" not in operation["path"] and roles[0] == "user" and self.sign_up:
                    self._find_sign_up_again()
                return response
            elif not self._vary(
                recipes,
                first_values,
                untried,
                notice or response.text,
                body if response.status_code != 404 else in_path,
            ):
                break
        if response:
            found["refusal"] = response.summary
        return response

    def _find_sign_up_again(self) -> None:
        """Sign up as someone else, since the last request may have ended the session or the account."""
        found, sign_up, user = dict(self.found), self.sign_up, self._callers.pop("user")
        self._find_sign_up()
        self.found, self.sign_up = found, sign_up
        self._callers.setdefault("user", user)

    def _vary(
        self,
        recipes: Recipes,
        first_values: Recipes,
        untried: dict[str, list[Recipe]],
        refusal: str,
        suspects: Sequence[str],
    ) -> bool:
        """Change a request after a refusal, and return whether there is more to try.

        A field that the refusal names is changed first. Otherwise one field at a time leaves its `first_values`.
        """
        complaint = re.sub(r'"input": ?(\{[^}]*\}|"[^"]*")', "", refusal).lower().replace("_", " ")
        spelled = {name: re.escape(name.rpartition(".")[2].lower().replace("_", " ")) for name in untried}
        named = [name for name in untried if re.search(rf"\b{spelled[name]}\b", complaint)]
        named = sorted((name for name in named if untried[name]), key=lambda name: name in recipes)
        if len(named) == 1 and (options := options_in(refusal)) and recipes.get(named[0]) not in options:
            untried[named[0]][:0] = options
        absent = [name for name in suspects if name not in recipes]
        for name in (name for name in named or absent or suspects if untried[name]):
            if not (named or absent) and name in recipes:
                first_values.setdefault(name, recipes[name])
            recipes.update({other: recipe for other, recipe in first_values.items() if other != name and not named})
            recipes[name] = untried[name].pop(0)
            return True
        return False

    def _candidates(self, operation: Operation, field: Field, client: Client | None) -> list[Recipe]:
        name, known = field["path"][-1], self._references(operation, field)
        if field["place"] == "path":
            return known or candidates(field)[:1]
        account = (client or self._callers.get("user") or self._web).account
        if client or re.search("token|refresh|^(old|current)_password", name):
            same = [name, re.sub("^(old|current)_|_token$", "", name), "username", "email"][: 4 if client else 2]
            known += [["account", key] for key in dict.fromkeys(same) if key in account]
        quoted = [["literal", word] for word in self._words] if field["type"] == "string" else []
        is_optional = field["place"] == "form" and not (field["required"] or _is_password(field))
        blank, proposed = [["literal", ""]] * is_optional, candidates(field)
        is_a_guess = not known and re.search("_id$|file|image|photo|next", f"{field['format']} {name}")
        return [*known, *blank, *proposed] if is_a_guess else [*known, *proposed[:2], *blank, *proposed[2:], *quoted]

    def _references(self, operation: Operation, field: Field) -> list[Recipe]:
        """Return the recipes of a field that names another resource, the likeliest first."""
        name = field["path"][-1]
        before = operation["path"].partition(f"{{{name}}}")[0] if field["place"] == "path" else ""
        nouns = [re.sub(r"_?(id|Id|pk|slug|uuid)$", "", name), *map(singular, reversed(_segments(before)))]
        is_identity = field["required"] and name not in _KEYS and (before or field["place"] == "query")
        holding = [noun for noun, thing in self._made.items() if is_identity and name in thing]
        if not (before or holding) and nouns[0] == name and field["type"] != "integer":
            return []
        only = (
            [*self._made] if before and len(self._made) == 1 and (name in ("id", "pk") or "item" in self._made) else []
        )
        for noun in (*nouns[:2], *holding, *nouns[2:3] * (name in ("id", "pk")), *only):
            if thing := self._made.get(noun):
                codes = [key for key in thing if key.endswith(("code", "key", "number"))]
                keys = (*[name] * (noun in holding), name.removeprefix(f"{noun}_"), f"{noun}_id", *_KEYS, *codes)
                return [["made", noun, key] for key in dict.fromkeys(keys) if key in thing]
            if noun == "user" and "id" in self._callers.get("user", self._web).account:
                return [["account", "id"]]
            if noun == nouns[0] and (listed := self._listed(noun, name)):
                return listed
        return self._listed("", name) if before and name not in ("id", "pk") else []

    def _listed(self, noun: str, name: str) -> list[Recipe]:
        """Return the key of something that the application starts with, from a list of that noun, or else any list."""
        for one in self._operations:
            nouns = [singular(word) for word in _segments(one["path"])]
            if one["method"] == "GET" and "{" not in one["path"] and noun in ("", *nouns[-1:]):
                response = next(iter(self._callers.values()), self._web).get(one["path"])
                keys = {way[-1]: value for way, value in reversed(list(entries(body_of(response)))) if 0 in way}
                wanted = (name, name.removeprefix(f"{noun}_"), *_KEYS) if noun else (name,)
                if found := [["literal", keys[key]] for key in dict.fromkeys(wanted) if key in keys]:
                    return found
        return []

    def _send(self, client: Client, operation: Operation, recipes: Recipes) -> Response:
        values = {name: self._value(recipe, client, operation) for name, recipe in recipes.items()}
        places: dict[str, dict[str, Any]] = {"path": {}, "query": {}, "json": {}, "form": {}}
        for field in (field for field in operation["fields"] if ".".join(field["path"]) in values):
            holder = places[field["place"]]
            for key in field["path"][:-1]:
                holder = holder.setdefault(key, {})
            holder[field["path"][-1]] = values[".".join(field["path"])]
        places["json"] = with_arrays(places["json"])
        self._sent = {**places["json"], **places["form"]}
        body = {"form": {"data": places["form"]}, "json": {"json": places["json"]}}.get(_place(operation), {})
        path = re.sub(r"\{([^}]+)\}", lambda name: str(places["path"][name[1]]), operation["path"])
        return client.request(operation["method"], path, params=places["query"], **body)  # type: ignore[arg-type]

    def _value(self, recipe: Recipe, client: Client, operation: Operation) -> Any:
        if recipe[0] == "made":
            if _is_destructive(operation):
                self._make_again(recipe[1])
            return self._made[recipe[1]][recipe[2]]
        if recipe[0] == "account":
            return (client.account or self._callers["user"].account)[recipe[1]]
        return fresh(recipe[1]) if recipe[0] == "fresh" else recipe[1]

    def _make_again(self, resource: str) -> None:
        maker = self.makers[resource]
        operation, found = (
            next(o for o in self._operations if _name(o) == maker["operation"]),
            self.found[maker["operation"]],
        )
        response = self._send(self._callers.get(found["caller"], self._web), operation, found["recipes"])
        if response.ok:
            counted = {"id": self._application.latest_id(resource, response)} if maker["way"] is None else {}
            self._made[resource] = {**self._sent, **(counted or at(response.json(), maker["way"]))}


def singular(noun: str) -> str:
    return (
        re.sub(r"ies$", "y", noun)
        if noun.endswith("ies")
        else re.sub(r"(?<=ss|ch|sh)es$|(?<=x)es$|(?<![su])s$", "", noun)
    )


def _segments(path: str) -> list[str]:
    return [re.sub(r"\W", "_", part).lower() for part in path.split("/") if part and "{" not in part]


def _name(operation: Operation) -> str:
    return f"{operation['method']} {operation['path']}"


def _place(operation: Operation) -> str:
    return next((field["place"] for field in operation["fields"] if field["place"] in ("json", "form")), "")


def _resource(operation: Operation) -> str:
    """Return the noun for what an operation seems to create, or nothing."""
    words = _segments(operation["path"])
    if operation["method"] != "POST" or not _place(operation) or operation["path"].rstrip("/").endswith("}"):
        return ""
    last = re.sub(f"^({'|'.join(_VERBS)})_", "", words[-1]) if words else "add"
    noun = (words[:-1] or ["item"])[-1] if last in _VERBS else last
    is_collection = singular(noun) != noun or not words or noun != words[-1] or "{" not in operation["path"]
    is_about_signing_in = _SIGN_IN.search(operation["path"]) and any(map(_is_password, operation["fields"]))
    is_other = is_about_signing_in or re.search(
        "regist|sign_?up|refresh|token|log_?out|password|search|batch|bulk|import", noun
    )
    return singular(noun) if is_collection and not is_other and noun.isidentifier() and noun.isascii() else ""


def _is_password(field: Field) -> bool:
    return "password" in field["path"][-1].lower()


def _is_destructive(operation: Operation) -> bool:
    path = operation["path"]
    return operation["method"] == "DELETE" or bool(_ENDS_SESSION.search(path) or re.search("delete|remove", path))


def _wants_sign_in(response: Response) -> bool:
    return response.status_code in (401, 403) or bool(_SIGN_IN.search(response.location.partition("?")[0]))


def _is_accepted(response: Response, operation: Operation, sent: Mapping[str, Any]) -> bool:
    """Say whether a request was taken. A form that is shown again was not, unless the page now lists its values."""
    if _place(operation) == "form" and response.status_code == 200 and "<form" in response.text:
        text = response.visible_text
        return not complains(text) and any(len(str(value)) > 4 and str(value) in text for value in sent.values())
    return response.ok
