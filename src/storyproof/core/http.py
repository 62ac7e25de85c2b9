"""The methods and statuses of HTTP, as code and criteria spell them."""

import re
from collections.abc import Iterator
from http import HTTPStatus

METHODS = ("get", "post", "put", "patch", "delete", "head", "options")

_STATUSES = frozenset(status.value for status in HTTPStatus if 200 <= status < 512)
_NUMBER = re.compile(
    r"(?<![\d.,/=$€£<>-])\d{3}(?![\d-]|[.,]\d|\s*%)"
    r"(?!\s*(?:ms\b|milli|sec|minute|hour|day|time|char|byte|[kmg]b|word|item|cent|point|row|rec|req|user"
    r"|or (?:more|less|few)|[个個字毫秒文]))",
    re.IGNORECASE,
)


def find_statuses(text: str) -> Iterator[re.Match[str]]:
    """Yield the numbers of a text about the web that may be statuses. The 200 of "200 characters" is none."""
    return (found for found in _NUMBER.finditer(text) if int(found[0]) in _STATUSES)


def without_statuses(text: str) -> str:
    return _NUMBER.sub(lambda found: " " if int(found[0]) in _STATUSES else found[0], text)
