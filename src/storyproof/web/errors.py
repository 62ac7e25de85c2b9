"""Every refusal has one shape, and none repeats what was sent in a planning request."""

from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from storyproof.domain.job import Failure
from storyproof.errors import InputError, MachineError, StoryproofError
from storyproof.jobs.failures import failure_of, log

_STATUSES = {
    "unauthenticated": 401,
    "model_not_allowed": 403,
    "path_not_allowed": 403,
    "job_not_found": 404,
    "idempotency_conflict": 409,
    "job_not_finished": 409,
    "result_expired_or_worker_restarted": 410,
    "request_too_large": 413,
    "queue_full": 429,
}
_ADVICE = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "2"}, 503: {"Retry-After": "5"}}
_ON_EVERY_REPLY = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class Refusal(BaseModel):
    """The body of every reply that is no success."""

    error: Failure


def refusal(status: int, failure: Failure) -> JSONResponse:
    return JSONResponse(Refusal(error=failure).model_dump(mode="json"), status, _ADVICE.get(status))


def refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Describe a route's refusals for OpenAPI."""
    return {
        status: {"model": Refusal, "description": ", ".join(_codes(status)) or HTTPStatus(status).phrase}
        for status in statuses
    }


def install(app: FastAPI) -> None:
    app.add_middleware(_Discreet)
    app.add_exception_handler(HTTPException, _no_such_route)
    app.add_exception_handler(RequestValidationError, _bad_parameter)


def _codes(status: int) -> list[str]:
    return [code for code, known in _STATUSES.items() if known == status]


def _reply(error: Exception) -> JSONResponse:
    failure = failure_of(error)
    if failure.code in _STATUSES or not isinstance(error, MachineError):
        return refusal(_STATUSES.get(failure.code, 422 if isinstance(error, InputError) else 500), failure)
    log.error("%s", failure.message)  # it names the database, which is no business of a stranger
    return refusal(503, Failure(code=failure.code, message="the service cannot work just now; try again later"))


async def _no_such_route(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, HTTPException)
    unknown = StoryproofError("unknown_route", "there is no such path or method; /openapi.json lists them")
    reply = refusal(error.status_code, failure_of(unknown))
    reply.headers.update(error.headers or {})
    for template, methods in request.app.openapi()["paths"].items():
        if compile_path(template)[0].match(request.scope["path"]):
            reply.headers["Allow"] = ", ".join(methods).upper()  # the router names only its first route's
    return reply


async def _bad_parameter(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    return _reply(InputError("invalid_request", f"{first['loc'][-1]}: {first['msg']}; /openapi.json describes it"))


class _Discreet:
    """Answers every exception itself, so that the server never logs one's message. It also keeps caches away."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def sending(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                MutableHeaders(scope=message).update(_ON_EVERY_REPLY)
            await send(message)

        try:
            await self._app(scope, receive, sending)
        except ClientDisconnect:
            return
        except Exception as error:
            reply = _reply(error)
            if not started:
                await reply(scope, receive, sending)
