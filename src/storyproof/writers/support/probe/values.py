"""Proposes values for a request's fields.

A *recipe* says how a test gets a value: `["literal", 5]`, `["fresh", "user{}@example.com"]`, `["account", "email"]`
for a field of the signed-in user, or `["made", "book", "id"]` for a key of something that is made first.
"""

from __future__ import annotations

import contextlib
import json
import re
from typing import Any

Recipe = list[Any]
Field = dict[str, Any]  # as `writers.requests.openapi.RequestField`

FIRST_ITEM = "0"  # in a field's path, the one item of an array of objects

_MOMENTS = ["2024-03-15T10:30:00", "2099-03-15T10:30:00", "2024-03-15", "2099-03-15", "2099-03-15T10:30"]
# By a word in a field's format or name.
_TEXTS = {
    "email": ["user{}@example.com"],
    "password|passwd|confirm": ["Str0ng!Passw0rd", "Passw0rd1"],
    "url|uri|link|website": ["https://example.com/page{}"],
    "uuid": ["12345678-1234-4234-8234-123456789012"],
    "date-time|_at$|deadline|timestamp|datetime": _MOMENTS,
    "(^|_| )(date|day|due|dob)($|_| )": [*_MOMENTS[2:4], *_MOMENTS[:2]],
    "(^|_| )time($|_| )": ["10:30", "10:30:00", *_MOMENTS[:2]],
    "phone|mobile": ["+15555550100", "5555550100"],
    "colou?r": ["#336699", "blue"],
    "(first|last|middle)_?name": ["Alex"],
    "currency": ["USD"],
    "role": ["user"],
}
_AMOUNTS = re.compile("amount|price|cost|total|balance|salary|weight")
_COUNTS = re.compile("quantity|count$|^age$|rating|stock|copies|_id$")
_OPTIONS = re.compile(
    r"(?i)(?:one of|must be|should be|choices?|allowed|valid \w+ are)\b(?: values)?[: ]+([^\"]{3,200})"
)


def candidates(field: Field) -> list[Recipe]:
    """Return the values worth trying for a field, the likeliest first."""
    name, kind = field["path"][-1].lower(), field["type"]
    if field["choices"]:
        return [["literal", _typed(choice, kind)] for choice in field["choices"][:4]]
    values: list[Any]
    if kind in ("integer", "number"):
        usual = [12.5, 12] if kind == "number" else [1, 20, 2024]
        low, high = field["low"], field["high"]
        values = [v for v in (*usual, low, high) if v is not None and (low or 0) <= v <= (v if high is None else high)]
    elif kind == "string":
        hint = f"{field['format']} {name}"
        values = next((texts for words, texts in _TEXTS.items() if re.search(words, hint)), [])
        word = re.sub(r"[^a-z]", "", name)[:12] or "text"
        values = [*values, word[: max(int(field["high"] or 99) - 2, 0)].ljust(int(field["low"] or 0), "x") + "{}"]
        # A handler may read a number from a field of no declared type. A limit on its length shows that it is text.
        numbers = [12.5, 12] if _AMOUNTS.search(name) else [1, 20, 2024] if _COUNTS.search(name) else []
        values = [*values, *numbers] if field["low"] or field["high"] else [*numbers, *values]
        values += ["Abcd{}", "Some longer text, in several words", 1, False]
    else:
        item = 1 if field["item"] in ("integer", "number") else "text"
        values = {"boolean": [False, True], "array": [[], [item]]}.get(kind, [{}])  # type: ignore[assignment]
    if field["example"] is not None:
        values.insert(int(kind == "string"), _typed(field["example"], kind))
    return [["fresh" if isinstance(value, str) and "{}" in value else "literal", value] for value in values or [1]]


def options_in(refusal: str) -> list[Recipe]:
    """Return the values that a refusal lists as allowed."""
    listed = " ".join(_OPTIONS.findall(refusal)[:1])
    quoted = re.findall(r"'([\w -]+)'", listed)
    words = quoted or (re.findall(r"[\w-]+", listed) if "," in listed or " or " in listed else [])
    return [["literal", word] for word in sorted(words)[:4] if word != "or"]


def with_arrays(body: Any) -> Any:
    """Return a body in which each object that holds only a `FIRST_ITEM` has become an array."""
    if not isinstance(body, dict):
        return body
    inner = {key: with_arrays(value) for key, value in body.items()}
    return [inner[FIRST_ITEM]] if list(inner) == [FIRST_ITEM] else inner


def _typed(text: str, kind: str) -> Any:
    if kind != "string":
        with contextlib.suppress(ValueError):
            return json.loads(text.lower())
    return text
