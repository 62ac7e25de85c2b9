"""Carries a request to a WSGI application, an ASGI application, a test client or a running server."""

from __future__ import annotations

import asyncio
import contextlib
import http.client
import io
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from typing import Any
from urllib.parse import unquote, urlsplit

import pytest

from .steps import NotArranged

Headers = list[tuple[str, str]]
Answer = tuple[int, Headers, bytes]
# It takes a method, a path with its query, headers and a body.
Transport = Callable[[str, str, Headers, bytes], Answer]

HOST = "testserver"
SCHEME_HEADER = "X-Forwarded-Proto"
_SERVER_SECONDS = 20


def wsgi_transport(app: Any) -> Transport:
    """Call a WSGI application in this process."""

    def send(method: str, target: str, headers: Headers, body: bytes) -> Answer:
        path, _, query = target.partition("?")
        environ: dict[str, Any] = {
            "REQUEST_METHOD": method,
            "SCRIPT_NAME": "",
            "PATH_INFO": unquote(path, "latin-1"),
            "QUERY_STRING": query,
            "SERVER_NAME": HOST,
            "SERVER_PORT": "80",
            "SERVER_PROTOCOL": "HTTP/1.1",
            "REMOTE_ADDR": "127.0.0.1",
            "wsgi.version": (1, 0),
            "wsgi.url_scheme": dict(headers).get(SCHEME_HEADER, "http"),
            "wsgi.input": io.BytesIO(body),
            "wsgi.errors": sys.stderr,
            **dict.fromkeys(("wsgi.multithread", "wsgi.multiprocess", "wsgi.run_once"), False),
        }
        for name, value in headers:
            key = name.upper().replace("-", "_")
            environ[key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"] = value
        started: list[Any] = []
        written = io.BytesIO()

        def start_response(status: str, answered: Headers, _: Any = None) -> Callable[[bytes], int]:
            started[:] = int(status.split()[0]), answered
            return written.write

        chunks = app(environ, start_response)
        try:
            written.writelines(chunks)
        finally:
            getattr(chunks, "close", lambda: None)()
        return started[0], list(started[1]), written.getvalue()

    return send


@contextlib.contextmanager
def asgi_transport(app: Any, before_closing: Callable[[], Awaitable[None]]) -> Iterator[Transport]:
    """Call an ASGI application in this process, between its start-up and its shut-down."""
    with contextlib.closing(asyncio.new_event_loop()) as loop:
        state: dict[str, Any] = {}
        stop = loop.run_until_complete(_start(app, state))
        driving = threading.Lock()

        def send(method: str, target: str, headers: Headers, body: bytes) -> Answer:
            # One thread at a time drives the loop, which meanwhile serves the requests of all the others too.
            answer = asyncio.run_coroutine_threadsafe(_exchange(app, state, method, target, headers, body), loop)
            with driving:
                return loop.run_until_complete(asyncio.wrap_future(answer, loop=loop))

        try:
            yield send
        finally:
            loop.run_until_complete(stop())
            loop.run_until_complete(before_closing())
            for task in (left := asyncio.all_tasks(loop)):
                task.cancel()
            if left:
                loop.run_until_complete(asyncio.wait(left))


async def _start(app: Any, state: dict[str, Any]) -> Callable[[], Awaitable[None]]:
    """Send the start-up event, which an application may decline, and return what sends the shut-down event."""
    events: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
    answers: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
    scope = {"type": "lifespan", "asgi": {"version": "3.0"}, "state": state}
    running = asyncio.ensure_future(app(scope, events.get, answers.put))

    async def announce(event: str) -> dict[str, Any]:
        events.put_nowait({"type": f"lifespan.{event}"})
        answer = asyncio.ensure_future(answers.get())
        await asyncio.wait([answer, running], return_when=asyncio.FIRST_COMPLETED)
        await asyncio.sleep(0)
        return answer.result() if answer.done() else {}

    async def stop() -> None:
        await announce("shutdown")

    answer = await announce("startup")
    error = running.exception() if running.done() else None
    if answer.get("type") == "lifespan.startup.failed":
        raise NotArranged(f"the application could not start: {error or answer.get('message')}") from error
    return stop


async def _exchange(app: Any, state: dict[str, Any], method: str, target: str, headers: Headers, body: bytes) -> Answer:
    path, _, query = target.partition("?")
    scope = {
        "type": "http",
        "asgi": {"version": "3.0"},
        "http_version": "1.1",
        "method": method,
        "scheme": dict(headers).get(SCHEME_HEADER, "http"),
        "path": unquote(path),
        "raw_path": path.encode(),
        "root_path": "",
        "query_string": query.encode(),
        "headers": [(name.lower().encode(), value.encode()) for name, value in headers],
        "client": ("127.0.0.1", 50000),
        "server": (HOST, 80),
        "state": dict(state),
    }
    unread, finished = [{"type": "http.request", "body": body}], asyncio.Event()
    sent: list[dict[str, Any]] = []

    async def receive() -> dict[str, Any]:
        if unread:
            return unread.pop()
        await finished.wait()
        return {"type": "http.disconnect"}

    async def send(message: dict[str, Any]) -> None:
        sent.append(message)
        if message["type"] == "http.response.body" and not message.get("more_body"):
            finished.set()

    try:
        await app(scope, receive, send)
    except Exception:
        if not finished.is_set():  # otherwise the caller has had its 500, as from a real server
            raise
    answered = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in sent[0].get("headers", ())]
    return sent[0]["status"], answered, b"".join(message.get("body", b"") for message in sent[1:])


def fixture_transport(client: Any) -> Transport:
    """Go through the project's own Flask or httpx test client."""
    if hasattr(client, "application"):
        return wsgi_transport(client.application)

    def send(method: str, target: str, headers: Headers, body: bytes) -> Answer:
        client.cookies.clear()  # each of our clients keeps its own
        response = client.request(method, target, headers=headers, content=body, follow_redirects=False)
        return response.status_code, response.headers.multi_items(), response.content

    return send


def flask_client_transport(client: Any) -> Transport:
    """Go through a Flask test client, with the cookies and headers that it holds."""

    def send(method: str, target: str, headers: Headers, body: bytes) -> Answer:
        response = client.open(
            target, method=method, headers=[pair for pair in headers if pair[0] != "Host"], data=body
        )
        return response.status_code, list(response.headers), response.data

    return send


def server_transport(base_url: str, *, may_write: bool) -> Transport:
    """Send to a running server. Without consent to write, a test that needs more than reading is skipped."""
    url = urlsplit(base_url)
    connect = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection

    def send(method: str, target: str, headers: Headers, body: bytes) -> Answer:
        if method not in ("GET", "HEAD", "OPTIONS") and not may_write:
            pytest.skip(f"{method} {target} may write to the server; consent with --allow-writes")
        try:
            with contextlib.closing(connect(url.netloc, timeout=_SERVER_SECONDS)) as connection:
                connection.request(method, url.path.rstrip("/") + target, body, {**dict(headers), "Host": url.netloc})
                response = connection.getresponse()
                return response.status, response.getheaders(), response.read()
        except (OSError, http.client.HTTPException) as error:
            raise NotArranged(f"{base_url} gave no answer: {error}") from error

    return send


def reset_server(reset_url: str) -> None:
    """Have storyproof run `services.reset_command`, which it does outside the sandbox."""
    url = urlsplit(reset_url)
    with contextlib.closing(http.client.HTTPConnection(url.netloc)) as connection:
        connection.request("POST", url.path)
        if failure := connection.getresponse().read().decode():
            raise NotArranged(failure)
