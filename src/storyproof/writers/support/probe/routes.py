"""Describes a Flask or Django route table as an OpenAPI document."""

from __future__ import annotations

import contextlib
import inspect
import re
from collections.abc import Iterator, Sequence
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any

from .handlers import Fields, HandlerReader
from .schemas import schema_fields

# A method, a path, the handler's documentation, and the fields that it reads.
Route = tuple[str, str, str, Fields]

_METHODS = ("get", "post", "put", "patch", "delete")
_MEDIA = {"json": "application/json", "form": "application/x-www-form-urlencoded"}


def describe_routes(app: Any, modules: Sequence[ModuleType], *, django: bool) -> dict[str, Any] | None:
    """Return the application's own document if it has one, and else one made from its routes."""
    if callable(getattr(app, "openapi", None)):
        return dict(app.openapi())
    if not django and not hasattr(app, "url_map"):
        return None
    reader = HandlerReader(modules)
    paths: dict[str, dict[str, Any]] = {}
    for method, path, doc, fields in _django_routes(reader) if django else _flask_routes(app, reader):
        paths.setdefault(re.sub(r"<(?:[^>]*:)?(\w+)>", r"{\1}", path), {}).setdefault(
            method, _operation(method, path, doc, fields)
        )
    return {"openapi": "3.1.0", "paths": paths}


def _operation(method: str, path: str, doc: str, fields: Fields) -> dict[str, Any]:
    kinds = {"int": {"type": "integer"}, "uuid": {"type": "string", "format": "uuid"}}
    parameters = [
        {"in": "path", "name": name, "schema": kinds.get(converter, {})}
        for converter, name in re.findall(r"<(?:([^>]*):)?(\w+)>", path)
    ]
    body = {key: schema for key, schema in fields.items() if key[0] != "query" and method != "get"}
    body = {key: schema for key, schema in body.items() if "csrf" not in key[1].lower()}  # the client fills that in
    parameters += [
        {"in": "query", "name": name, "schema": {**schema, "required": False}}
        for (place, name), schema in fields.items()
        if place == "query" and (method == "get" or not body)
    ]
    operation: dict[str, Any] = {
        "summary": doc.strip().partition("\n")[0],
        "description": doc,
        "parameters": parameters,
    }
    if body:
        place = "json" if any(place == "json" for place, _ in body) else "form"
        properties = {name: {**schema, "required": []} for (_, name), schema in body.items()}
        required = [name for (_, name), schema in body.items() if schema["required"] and method != "patch"]
        schema = {"properties": properties, "required": required}
        operation["requestBody"] = {"content": {_MEDIA[place]: {"schema": schema}}}
    return operation


def _flask_routes(app: Any, reader: HandlerReader) -> Iterator[Route]:
    for rule in app.url_map.iter_rules():
        view = app.view_functions[rule.endpoint]
        owner = getattr(view, "view_class", None)
        for method in (name for name in _METHODS if name.upper() in rule.methods):
            handler = getattr(owner, method, view)
            if functions := reader.unwrapped(handler):
                yield method, rule.rule, inspect.getdoc(functions[-1]) or "", reader.fields(handler, owner)


def _django_routes(reader: HandlerReader, patterns: Any = None, prefix: str = "") -> Iterator[Route]:
    simplified = import_module("django.contrib.admindocs.views").simplify_regex
    for entry in import_module("django.urls").get_resolver().url_patterns if patterns is None else patterns:
        pattern = prefix + str(entry.pattern).lstrip("^")
        if hasattr(entry, "url_patterns"):
            if entry.app_name != "admin":
                yield from _django_routes(reader, entry.url_patterns, pattern)
            continue
        is_plumbing = entry.name == "api-root" or entry.callback.__module__.startswith(("drf_", "django.views.static"))
        if not (is_plumbing or re.search(r"<(\w+:)?format>", pattern)):
            yield from _django_view(reader, entry.callback, simplified(pattern))


def _django_view(reader: HandlerReader, view: Any, path: str) -> Iterator[Route]:
    owner = getattr(view, "cls", None) or getattr(view, "view_class", None)
    if owner is None:
        functions, fields = reader.unwrapped(view), reader.fields(view)
        text = "".join(map(inspect.getsource, functions))
        named = [method for method in _METHODS[1:] if re.search(rf"[\"'._]{method.upper()}\b", text)]
        for method in ["get"] * ("require_POST" not in text) + named:
            yield method, path, (inspect.getdoc(functions[-1]) if functions else "") or "", fields
        return
    allowed = [name for name in _METHODS if name in owner.http_method_names]
    is_rest = hasattr(view, "cls")
    actions = getattr(view, "actions", None) or {name: name for name in (allowed if is_rest else allowed[:2])}
    for method, action in actions.items():
        if method in allowed and (handler := getattr(owner, action, None)):
            fields = reader.fields(handler, owner)
            if method == "get" and (action == "list" or (action == "get" and hasattr(owner, "list"))):
                fields |= reader.fields(getattr(owner, "get_queryset", None), owner) | _list_parameters(owner)
            if method in ("post", "put", "patch") and not any(place != "query" for place, _ in fields):
                fields |= _declared_fields(view, owner, method, action, is_own=bool(reader.unwrapped(handler)))
            doc = handler.__doc__ if reader.unwrapped(handler) else None
            yield method, path, inspect.cleandoc(doc or vars(owner).get("__doc__") or ""), fields


def _declared_fields(view: Any, owner: Any, method: str, action: str, *, is_own: bool) -> Fields:
    """Return the fields of the serializer or the form that a generic view names."""
    with contextlib.suppress(Exception):  # the view has neither, or needs a real request to choose one
        built = owner(**(getattr(view, "initkwargs", None) or getattr(view, "view_initkwargs", {})))
        built.action, built.request = action, SimpleNamespace(method=method.upper())
        if hasattr(built, "get_form_class"):
            return {("form", name): one for name, one in schema_fields(built.get_form_class()).items()}
        if not is_own or re.search("serializer|super\\(", inspect.getsource(getattr(owner, action))):
            return {("json", name): one for name, one in schema_fields(built.get_serializer_class()).items()}
    return {}


def _list_parameters(owner: Any) -> Fields:
    paging = getattr(owner, "pagination_class", None)
    names = [getattr(paging, f"{name}_query_param", None) for name in ("page", "page_size", "limit", "offset")]
    fields: Fields = {("query", name): {"type": "integer"} for name in names if name}
    filters = [*(getattr(owner, "filterset_fields", None) or ())]
    filters += [name for name in ("search", "ordering") if getattr(owner, f"{name}_fields", None)]
    return fields | {("query", name): {"type": "string"} for name in filters}
