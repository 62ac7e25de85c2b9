"""The routes that change something. Long work is not among them: the page submits it to `/v1/jobs`."""

from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, ValidationError

from storyproof.errors import InputError
from storyproof.web.auth import Service, Viewer, keep_signed_in, sign_out
from storyproof.web.jobs import bounded_body
from storyproof.web.page.views import Seen
from storyproof.workspace.intake import add_stories
from storyproof.workspace.tracking import Tracker, push_files
from storyproof.workspace.views import queue

_Shape = TypeVar("_Shape", bound=BaseModel)

router = APIRouter(include_in_schema=False)


async def _body(request: Request, service: Service, viewer: Viewer) -> bytes:
    """Read only once the caller is known."""
    return await bounded_body(request, service.settings.request_mb)


_Body = Annotated[bytes, Depends(_body)]


class Push(BaseModel, extra="forbid"):
    to: Tracker
    dry_run: bool


@router.post("/session", status_code=204)
def open_session(request: Request, response: Response, viewer: Viewer) -> None:
    keep_signed_in(request, response)


@router.delete("/session", status_code=204)
def close_session(request: Request, response: Response) -> None:
    sign_out(request, response)


@router.post("/stories")
def add(
    backlog: Seen, body: _Body, name: Annotated[str, Query(max_length=1000)] = "", replace: bool = False
) -> dict[str, Any]:
    file, keys = add_stories(backlog, body, name, replace=replace)
    return {"file": file, "stories": keys}


@router.post("/review")
def answer_case(backlog: Seen, body: _Body) -> dict[str, str]:
    return {"message": queue.answer_case(backlog.project, _parsed(queue.CaseAnswer, body))}


@router.post("/review/disputes")
def answer_dispute(backlog: Seen, body: _Body) -> dict[str, str]:
    return {"message": queue.answer_dispute(backlog, _parsed(queue.DisputeAnswer, body))}


@router.post("/review/push")
def push(backlog: Seen, body: _Body) -> dict[str, Any]:
    asked = _parsed(Push, body)
    exchange = push_files(backlog.project, (), to=asked.to, auto=True, dry_run=asked.dry_run)
    return exchange.document() | {"warnings": exchange.warnings}


def _parsed(shape: type[_Shape], body: bytes) -> _Shape:
    try:
        return shape.model_validate_json(body)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
    place = "".join(f"{step}: " for step in first["loc"][:1])
    raise InputError("invalid_request", f"the request cannot be used ({place}{first['msg']}); correct it")
