"""The guard is called directly, so these names and addresses are only ever text."""

import asyncio

import pytest

from storyproof.errors import InputError
from storyproof.web.guard import Guard

OURS = "127.0.0.1:8470"
ALLOWED, BAD_HOST, BAD_ORIGIN = None, "host_not_allowed", "origin_not_allowed"


def refusal(request, headers, reached="127.0.0.1"):
    async def app(*_):
        pass

    method, path = request.split()
    raw = [(name.replace("_", "-").encode(), value.encode()) for name, value in ({"host": OURS} | headers).items()]
    scope = {"type": "http", "method": method, "path": path, "headers": raw, "server": (reached, 8470)}
    try:
        asyncio.run(Guard(app, ["https://QA.example:8443/"])(scope, None, None))
    except InputError as error:
        return error.code
    return None


@pytest.mark.parametrize("host", [OURS, "localhost", "LOCALHOST.:9", "[::1]:8470", "192.0.2.7:80", "qa.example"])
def test_the_service_answers_to_its_names(host):
    assert refusal("GET /", {"host": host}) is ALLOWED


@pytest.mark.parametrize("host", ["other.example", "127.0.0.1.other.example", "localhost:1@other.example", "", "[::1"])
@pytest.mark.parametrize("request_line", ["GET /", "GET /v1/jobs", "GET /health"])
def test_it_answers_to_no_other(host, request_line):
    assert refusal(request_line, {"host": host}) == BAD_HOST


@pytest.mark.parametrize(("headers", "reached"), [({"x_forwarded_for": "192.0.2.7"}, "127.0.0.1"), ({}, "192.0.2.1")])
def test_a_script_from_another_machine_may_call_the_api_by_any_name(headers, reached):
    headers = headers | {"host": "storyproof.internal"}

    assert refusal("POST /v1/jobs", headers, reached) is ALLOWED
    assert refusal("GET /", headers, reached) == BAD_HOST
    assert refusal("POST /v1/jobs", headers | {"origin": "http://storyproof.internal"}, reached) == BAD_HOST


@pytest.mark.parametrize(
    ("request_line", "headers", "outcome"),
    [
        ("POST /review", {"origin": f"http://{OURS}", "sec_fetch_site": "same-origin"}, ALLOWED),
        ("POST /review", {"origin": "https://qa.example:8443", "sec_fetch_site": "same-origin"}, ALLOWED),
        ("GET /stories/P-1", {"sec_fetch_site": "cross-site", "sec_fetch_dest": "document"}, ALLOWED),
        ("POST /review", {"origin": "http://other.example"}, BAD_ORIGIN),
        ("POST /review", {"origin": "http://127.0.0.1:3000"}, BAD_ORIGIN),
        ("POST /review", {"origin": "https://qa.example:3000"}, BAD_ORIGIN),
        ("POST /v1/jobs", {"origin": "null"}, BAD_ORIGIN),
        ("GET /v1/jobs", {"origin": "http://other.example"}, BAD_ORIGIN),
        ("POST /review", {"sec_fetch_site": "same-site", "sec_fetch_dest": "document"}, BAD_ORIGIN),
        ("GET /", {"sec_fetch_site": "same-site", "sec_fetch_dest": "iframe"}, BAD_ORIGIN),
    ],
)
def test_another_site_may_only_link_to_a_view(request_line, headers, outcome):
    assert refusal(request_line, headers) == outcome
