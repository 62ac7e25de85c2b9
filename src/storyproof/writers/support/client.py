"""An HTTP client for tests that keeps cookies, fills in CSRF tokens and logs each exchange."""

from __future__ import annotations

import contextlib
import html
import json as jsonlib
import re
from collections.abc import Mapping, Sequence
from email.message import Message
from http.cookies import CookieError, SimpleCookie
from typing import Any
from urllib.parse import quote, urlencode, urljoin, urlsplit

from .steps import NotArranged, complains, steps
from .transports import HOST, SCHEME_HEADER, Answer, Transport, flask_client_transport

_SHOWN = 200  # characters of a body, in a message
_MOST_REDIRECTS = 10
_BOUNDARY = "story-support-boundary"
_TOKEN_INPUT = re.compile(r"""<input(?=[^>]*name=["']([^"']*csrf[^"']*))(?=[^>]*value=["']([^"']*))""", re.IGNORECASE)
_DJANGO_TOKEN = "a" * 32  # Django only asks that the cookie and the header agree
_NO_BODY: Any = object()


class Response:
    """An answer. `ok` means a status below 400, and `refused` one from 400 to 499."""

    def __init__(self, method: str, target: str, answer: Answer) -> None:
        self.method, self.target = method, target
        self.status_code, pairs, self.content = answer
        self.headers = Message()
        for name, value in pairs:
            self.headers[name] = value
        self.ok, self.refused = self.status_code < 400, 400 <= self.status_code < 500
        self.text = self.content.decode(errors="replace")
        self.location = urljoin(target, self.headers["location"]) if self.headers["location"] else ""

    def json(self) -> Any:
        try:
            return jsonlib.loads(self.content)
        except ValueError:
            raise AssertionError(f"{self}, which is no JSON") from None

    def scalars(self) -> dict[str, Any]:
        """Return the texts and numbers of a JSON body by their keys, at any depth of its objects."""
        found: dict[str, Any] = {}
        with contextlib.suppress(ValueError):
            pending = [jsonlib.loads(self.content)]
            for part in (part for part in pending if isinstance(part, dict)):
                pending += part.values()
                found = {key: value for key, value in part.items() if isinstance(value, (str, int))} | found
        return found

    @property
    def visible_text(self) -> str:
        """What a reader of the page sees, apart from the contents of its form fields."""
        return html.unescape(re.sub(r"(?s)<(head|script|style|textarea)\b.*?</\1>|<[^>]+>", " ", self.text))

    @property
    def inputs(self) -> list[str]:
        """The names of the page's form fields."""
        return re.findall(r"""(?i)<(?:input|select|textarea)\b[^>]*?\sname=["']?([^"'\s>]+)""", self.text)

    @property
    def stable_text(self) -> str:
        """The body without its CSRF tokens, which differ from one request to the next."""
        return re.sub(r"(?i)<[^<>]*csrf[^<>]*>", "", self.text)

    @property
    def summary(self) -> str:
        """The status and the start of the body, on one line."""
        text = self.visible_text
        with contextlib.suppress(ValueError):
            text = jsonlib.dumps(jsonlib.loads(self.content), ensure_ascii=False)
        body = " ".join((f"to {self.location}" if self.location else text).split())
        return f"{self.status_code} {body[:_SHOWN]}{'...' * (len(body) > _SHOWN)}".strip()

    def says(self, words: str) -> bool:
        """Whether the body holds these words, however its JSON or HTML spells them."""
        with contextlib.suppress(ValueError):
            return jsonlib.dumps(words)[1:-1] in jsonlib.dumps(jsonlib.loads(self.content))
        return words in html.unescape(self.text)

    def expected(self, what: str) -> str:
        """Return the message for a check that failed."""
        return f"expected {what}, but {self}"

    def __repr__(self) -> str:
        return f"{self.method} {self.target} answered {self.summary}"


class Client:
    """One visitor. `headers` go with every request, and `account` holds the fields that it signed up with.

    `form_pages` are pages whose forms carry a CSRF token.
    """

    def __init__(self, transport: Transport, *, form_pages: Sequence[str] = (), django: bool = False) -> None:
        self.transport, self.form_pages, self.is_django = transport, form_pages, django
        self.headers: dict[str, str] = {}
        self.cookies: dict[str, str] = {"csrftoken": _DJANGO_TOKEN} if django else {}
        self.account: dict[str, Any] = {}
        self._token: dict[str, str] = {}

    def visitor(self) -> Client:
        """Return another visitor, who is not signed in."""
        return Client(self.transport, form_pages=self.form_pages, django=self.is_django)

    def signed_in(self, credentials: Any) -> Client:
        """Return a visitor with what a sign-in fixture gave: a bearer token, headers or a signed-in client."""
        client = self.visitor()
        if isinstance(credentials, str):
            client.headers["Authorization"] = credentials if " " in credentials else f"Bearer {credentials}"
        elif isinstance(credentials, Mapping):
            client.headers.update(credentials)
        elif hasattr(credentials, "application"):  # Flask's test client keeps its cookies to itself
            client.transport = flask_client_transport(credentials)
        else:
            meta = {**getattr(credentials, "defaults", {}), **getattr(credentials, "_credentials", {})}  # Django's
            headers = {name[5:].replace("_", "-"): value for name, value in meta.items() if name.startswith("HTTP_")}
            pairs = {**(getattr(credentials, "headers", None) or {}), **headers}
            client.headers.update({k: v for k, v in pairs.items() if re.match("authorization|x-|api", k.lower())})
            client.cookies.update({name: getattr(v, "value", v) for name, v in credentials.cookies.items()})
        return client

    def read_notice(self, response: Response) -> str:
        """Follow a redirect, and return the page's text if it complains only this once, as of a refused form."""
        if not response.location or urlsplit(response.location).hostname not in (None, HOST):
            return ""
        first, second = (self._send("GET", _local(response.location), self.headers, b"") for _ in range(2))
        return first.visible_text if complains(first.text, usual=second.text) else ""

    def get(self, path: str, **options: Any) -> Response:
        return self.request("GET", path, **options)

    def post(self, path: str, **options: Any) -> Response:
        return self.request("POST", path, **options)

    def put(self, path: str, **options: Any) -> Response:
        return self.request("PUT", path, **options)

    def patch(self, path: str, **options: Any) -> Response:
        return self.request("PATCH", path, **options)

    def delete(self, path: str, **options: Any) -> Response:
        return self.request("DELETE", path, **options)

    def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        json: Any = _NO_BODY,
        data: Mapping[str, Any] | None = None,
        files: Mapping[str, tuple[str, bytes]] | None = None,
        content: str | bytes = b"",
        headers: Mapping[str, str] | None = None,
        follow_redirects: bool = False,
        csrf: bool = True,
        may_fail: bool = False,
    ) -> Response:
        """Send `json`, a form (`data` and `files`) or raw `content`. In a set-up it must succeed, unless `may_fail`."""
        query = urlencode({name: _as_text(value) for name, value in (params or {}).items()}, doseq=True)
        target = quote(path, safe="/%?=&:+,;@") + (f"{'&' if '?' in path else '?'}{query}" if query else "")
        token = self._csrf_token() if csrf and method != "GET" else {}
        # A post without a body is a form that has only a button. Django takes its token from the header.
        is_empty_form = method == "POST" and bool(token) and not (content or self.is_django)
        form = {**token, **(data or {})} if data is not None or is_empty_form else None
        body, kind = _encode(json, form, files, content)
        own = {"Content-Type": kind} if kind else {}
        own |= {"X-CSRFToken": next(iter(token.values()))} if token else {}
        own = {name.title(): value for name, value in {**own, **self.headers, **(headers or {})}.items()}
        response = self._send(method, target, own, body)
        if response.status_code in (301, 307, 308) and _route(response.location) == _route(target):
            # Only a slash or the scheme was amiss.
            secure = (
                {SCHEME_HEADER: "https", "Referer": f"https://{HOST}/"} if response.location[:6] == "https:" else {}
            )
            self.headers.update(secure)
            response = self._send(method, _local(response.location), own | secure, body)
        for _ in range(_MOST_REDIRECTS * follow_redirects):
            if response.location and urlsplit(response.location).hostname in (None, HOST):
                response = self._send("GET", _local(response.location), self.headers, b"")
        sent = (body if data is None else repr(dict(data)).encode())[:_SHOWN].decode(errors="replace")
        steps.record(f"{method} {target} {sent}".strip(), response.summary, response=response)
        if steps.in_set_up and not (response.ok or may_fail):
            raise NotArranged(f"the set-up was refused: {response}")
        return response

    def _send(self, method: str, target: str, headers: Mapping[str, str], body: bytes) -> Response:
        pairs = {"Host": HOST, "Content-Length": str(len(body)), **headers}
        if self.cookies:
            pairs.setdefault("Cookie", "; ".join(f"{name}={value}" for name, value in self.cookies.items()))
        response = Response(method, target, self.transport(method, target, list(pairs.items()), body))
        for line in response.headers.get_all("set-cookie", ()):
            with contextlib.suppress(CookieError):
                for name, morsel in SimpleCookie(line).items():
                    self.cookies[name] = morsel.coded_value
                    if not morsel.value or str(morsel["max-age"]) == "0":
                        del self.cookies[name]
        return response

    def _csrf_token(self) -> dict[str, str]:
        """Return the form field that holds the token. It is read anew each time, since signing in may change it."""
        if self.is_django:
            return {"csrfmiddlewaretoken": self.cookies.get("csrftoken", "")}
        for page in self.form_pages:
            if found := _TOKEN_INPUT.search(self._send("GET", page, self.headers, b"").text):
                self._token = {found[1]: html.unescape(found[2])}
                break
        return self._token


def _encode(
    json: Any, data: Mapping[str, Any] | None, files: Mapping[str, tuple[str, bytes]] | None, content: str | bytes
) -> tuple[bytes, str]:
    """Return a body and its media type."""
    if json is not _NO_BODY:
        return jsonlib.dumps(json, ensure_ascii=False, default=str).encode(), "application/json"
    fields = {name: _as_text(value) for name, value in (data or {}).items()}
    if files:
        parts = [(f'name="{name}"', str(value).encode()) for name, value in fields.items()]
        parts += [(f'name="{name}"; filename="{file[0]}"', file[1]) for name, file in files.items()]
        start = f"--{_BOUNDARY}\r\nContent-Disposition: form-data; "
        body = b"".join(f"{start}{head}\r\n\r\n".encode() + value + b"\r\n" for head, value in parts)
        return body + f"--{_BOUNDARY}--\r\n".encode(), f"multipart/form-data; boundary={_BOUNDARY}"
    if data is not None:
        return urlencode(fields, doseq=True).encode(), "application/x-www-form-urlencoded"
    return (content.encode() if isinstance(content, str) else content), ""


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _route(url: str) -> str:
    parts = urlsplit(url)
    return parts.path.rstrip("/") if parts.hostname in (None, HOST) else url


def _local(url: str) -> str:
    return urlsplit(url)._replace(scheme="", netloc="", fragment="").geturl()
