"""`anthropic:`, the Messages API."""

import dataclasses
import json
import os
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from storyproof.errors import ModelError
from storyproof.models import prices, privacy, schemas, wire
from storyproof.models.provider import Call, Completion, Provider, Tokens
from storyproof.models.request import ModelInfo, Request, StopReason
from storyproof.settings.models import ModelSettings

if TYPE_CHECKING:
    import anthropic

CLAUDE_CONTEXT = 200_000
_STOP_REASONS: dict[str, StopReason] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",
    "refusal": "refusal",
}


class Anthropic(Provider):
    """It counts as hosted at any address, since a local one is a relay as a rule. It takes no temperature."""

    def __init__(self, name: str, settings: ModelSettings) -> None:
        url = settings.anthropic_url or os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
        self._server = privacy.server_destination(url, "anthropic_url")
        super().__init__(name, settings, dataclasses.replace(self._server, leaves_machine=True))
        self._key = wire.api_key("ANTHROPIC_API_KEY")

    def presume(self) -> ModelInfo:
        return self._info(context=prices.listed_context(self) or CLAUDE_CONTEXT)

    def describe(self) -> ModelInfo:
        if not self._key:
            raise ModelError("model_key_missing", f"{self.name} needs a key; set ANTHROPIC_API_KEY")
        return self.presume()

    def complete(self, call: Call) -> Completion:
        schema = call.request.schema
        if schema is not None and not schemas.has_open_parts(schema):
            constraint = {"format": {"type": "json_schema", "schema": schemas.hosted_schema(schema)}}
            try:
                return schemas.unwrap(self._stream(_body(call.request) | {"output_config": constraint}, call), schema)
            except ModelError as error:
                # Older models take no schema, and none takes a recursive or very large one.
                if error.code != "model_request_refused":
                    raise
        return self._stream(_body(schemas.with_schema_in_prompt(call.request)), call)

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()

    @cached_property
    def _client(self) -> "anthropic.Anthropic":
        import anthropic
        import httpx2

        return anthropic.Anthropic(
            api_key=self._key,
            base_url=self._server.address.removesuffix("/v1"),
            max_retries=0,
            timeout=httpx2.Timeout(self.settings.timeout_seconds + 1, connect=wire.CONNECT_SECONDS),
            open_telemetry=False,
            http_client=httpx2.Client(trust_env=self._server.leaves_machine, follow_redirects=False),
        )

    def _stream(self, body: dict[str, Any], call: Call) -> Completion:
        import anthropic

        create = self._client.messages.with_streaming_response.create
        remedy = "check the connection, or set models.anthropic_url"
        with (
            wire.sdk_failures(self, anthropic.APIStatusError, anthropic.APIConnectionError, remedy, key=self._key),
            create(model=self.model, max_tokens=call.request.max_tokens, stream=True, **body) as response,
        ):
            return self._read(wire.events(wire.split_lines(response.iter_bytes())), call)

    def _read(self, events: Iterable[Any], call: Call) -> Completion:
        text: list[str] = []
        counts: dict[str, Any] = {}
        reason = None
        for event in events:
            if event["type"] == "error":
                raise wire.broken_off(self, json.dumps(event), key=self._key)
            delta = event.get("delta") or {}
            text.append(delta.get("text") or "")
            call.emit(text[-1])
            usage = event.get("message", event).get("usage") or {}
            counts |= {name: value for name, value in usage.items() if value is not None}  # they are cumulative
            reason = delta.get("stop_reason") or reason
        if reason is None:
            raise wire.broken_off(self)
        return Completion("".join(text), claude_stop_reason(reason), claude_tokens(counts))


def _body(request: Request) -> dict[str, Any]:
    messages = request.messages()
    body: dict[str, Any] = {"system": messages.pop(0)["content"]} if request.system else {}
    # A stop of whitespace alone is refused; the gateway applies it afterwards.
    if stops := [stop for stop in request.stop if stop.strip()]:
        body["stop_sequences"] = stops
    return body | {"messages": messages}


def claude_stop_reason(reason: str | None) -> StopReason:
    return _STOP_REASONS.get(reason or "", "stop")


def claude_tokens(usage: dict[str, Any]) -> Tokens | None:
    if usage.get("input_tokens") is None or usage.get("output_tokens") is None:
        return None
    read, written = (wire.count(usage.get(f"cache_{way}_input_tokens") or 0) for way in ("read", "creation"))
    return Tokens(wire.count(usage["input_tokens"]) + read + written, wire.count(usage["output_tokens"]), read, written)
