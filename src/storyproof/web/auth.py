"""Who is calling. A route that takes a `Caller` is closed to everybody else."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from storyproof.domain.job import Token
from storyproof.errors import InputError
from storyproof.jobs.service import JobService

_BEARER = HTTPBearer(auto_error=False, description="A token from `storyproof tokens create`.")


async def _service(request: Request) -> JobService:
    service: JobService = request.app.state.service
    return service


Service = Annotated[JobService, Depends(_service)]


def _caller(service: Service, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]) -> Token:
    if bearer and (token := service.tokens.find(bearer.credentials)):
        return token
    remedy = "send `Authorization: Bearer TOKEN`, with one from `storyproof tokens create`"
    raise InputError("unauthenticated", f"the token is missing, unknown or revoked; {remedy}")


Caller = Annotated[Token, Depends(_caller)]
