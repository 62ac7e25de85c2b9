"""A stand-in service on loopback, with faults that a test can stage."""

import base64
import contextlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: object

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2]))


@dataclass
class Answer(Exception):
    """What to reply; a route may raise it. Status 0 hangs up, and status 1 stays silent until the client leaves."""

    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


@dataclass
class Fault:
    pattern: str
    answer: Answer
    times: int
    skip: int
    after_effect: bool


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def route(pattern):
    def mark(method):
        method.pattern = pattern
        return method

    return mark


class StandIn:
    """Requests that break the service's contract land in `violations`, which fail the test at its end."""

    def __init__(self):
        self.requests, self.faults, self.violations = [], [], []
        self.routes = [getattr(self, name) for name, value in vars(type(self)).items() if hasattr(value, "pattern")]

    @contextlib.contextmanager
    def running(self):
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        server.service = self
        self.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield self
        finally:
            server.shutdown()
            server.server_close()
        assert self.violations == []

    def fail(self, pattern, status, body=None, headers=None, *, times=1, skip=0, after_effect=False):
        self.faults.append(Fault(pattern, Answer(status, body, headers or {}), times, skip, after_effect))

    def sent(self, pattern):
        return [request for request in self.requests if re.search(pattern, f"{request.method} {request.target}")]

    @property
    def writes(self):
        reads = re.compile("search|bulkfetch|authenticate")
        changing = [r for r in self.requests if r.method != "GET" and not reads.search(r.target)]
        return [r for r in changing if not (isinstance(r.body, dict) and r.body.get("query", "").startswith("query"))]

    def admit(self, request):
        """Check credentials and the request's form."""

    def answer(self, request):
        self.requests.append(request)
        line = f"{request.method} {request.target}"
        for fault in self.faults:
            if fault.times and re.search(fault.pattern, line):
                if fault.skip:
                    fault.skip -= 1
                    continue
                fault.times -= 1
                if fault.after_effect:
                    self._routed(request, line)
                return fault.answer
        return self._routed(request, line)

    def _routed(self, request, line):
        try:
            self.admit(request)
            for handle in self.routes:
                if match := re.fullmatch(rf"{handle.pattern}(?:[?&].*)?", line):
                    result = handle(request, *match.groups())
                    return result if isinstance(result, Answer) else Answer(200, result)
            raise AssertionError("no such route")
        except Answer as answer:
            return answer
        except Exception as error:
            self.violations.append(f"{line}: {error!r}")
            return Answer(400, {"error": "broke the contract"})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        request = Request(self.command, self.path, dict(self.headers), json.loads(raw) if raw else None)
        answer = self.server.service.answer(request)
        if answer.status < 100:
            self.rfile.read(answer.status)
            self.close_connection = True
            return
        body = answer.body
        content = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(content), **answer.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass
