"""Looks into an answer for its shape, and for the thing that it describes."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from ..steps import steps

_DEEPEST, _WIDEST = 5, 40


def body_of(response: Any) -> Any:
    """Return an answer's JSON, or None if it has none."""
    with contextlib.suppress(ValueError):
        return json.loads(response.content)
    return None


def shape_of(response: Any) -> Any:
    """Return the keys and types of an answer, without any value. A list shows its first item."""
    if (body := body_of(response)) is not None:
        return _shape(body, _DEEPEST)
    if response.location:
        return "redirect"
    return (
        "html"
        if "html" in (response.headers["content-type"] or "") and response.content
        else "text" * bool(response.content)
    )


def _shape(value: Any, depth: int) -> Any:
    if isinstance(value, dict):
        return {str(key): _shape(value[key], depth - 1) for key in list(value)[: _WIDEST * bool(depth)]}
    if isinstance(value, list):
        return [_shape(item, depth - 1) for item in value[: bool(depth)]]
    return "null" if value is None else type(value).__name__


def entries(body: Any) -> Iterator[tuple[list[Any], Any]]:
    """Yield the way to each value of a body, and the value, outermost first. A list shows its first item."""
    pending: list[tuple[list[Any], Any]] = [([], body)]
    for way, value in pending:
        yield way, value
        inner = value.items() if isinstance(value, dict) else enumerate(value[:1]) if isinstance(value, list) else ()
        pending += [([*way, key], item) for key, item in inner]


def at(body: Any, way: list[Any]) -> Any:
    for key in way:
        body = body[key]
    return body


def describe_steps() -> list[tuple[str, str, Any]]:
    """Return each step so far: what was done, whether it was accepted or what was asked, and the answer's shape."""
    described = []
    for step in steps.log:
        if (response := step.get("response")) is not None:
            accepted = "redirected, which a refused form may be too" if response.location else "accepted"
            told = accepted if response.ok else "refused" if response.refused else "server error"
            described.append((f"{response.method} {response.target}", told, shape_of(response)))
        else:
            prompts = " | ".join(prompt.strip() for prompt in step["prompts"])
            described.append((step["action"], f"asked: {prompts}" if prompts else "ran", None))
    return described


def describe_variables(variables: dict[str, Any]) -> dict[str, Any]:
    """Return the shape of each variable's value."""
    return {
        name: _shape(value, _DEEPEST) for name, value in variables.items() if not (callable(value) or name[0] in "_@")
    }
