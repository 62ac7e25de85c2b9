"""`openai:`, OpenAI's Chat Completions and every server that imitates it."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from storyproof.errors import ModelError
from storyproof.models import prices, privacy, schemas, wire
from storyproof.models.provider import Call, Completion, Outage, Provider
from storyproof.models.request import ModelInfo
from storyproof.settings.models import ModelSettings

if TYPE_CHECKING:
    from openai import OpenAI

_OFFICIAL = "https://api.openai.com/v1"
# Servers differ in what they take. One that refuses such a field by name is asked again without it.
_NEGOTIABLE = ("max_tokens", "temperature", "logprobs", "stream_options", "response_format", "stop")


class OpenAICompatible(Provider):
    def __init__(self, name: str, settings: ModelSettings) -> None:
        url = settings.openai_url or os.environ.get("OPENAI_BASE_URL") or _OFFICIAL
        self._server = privacy.server_destination(url, "openai_url")
        super().__init__(name, settings, privacy.relayed(self._server) if privacy.has_cloud_tag(name) else self._server)
        address = self._server.address.removesuffix("/chat/completions")
        self._url = address if urlsplit(address).path else f"{address}/v1"
        self._key = wire.api_key(settings.openai_key_variable)
        self._refused = {"max_tokens"} if self._url == _OFFICIAL else set()
        self._owner = ""

    def presume(self) -> ModelInfo:
        return self._info(context=prices.listed_context(self))

    def describe(self) -> ModelInfo:
        if self._url == _OFFICIAL and not self._key:
            raise ModelError("model_key_missing", f"{self.name} needs a key; set {self.settings.openai_key_variable}")
        with wire.expecting_protocol(self):
            listed = self._listing()
            self._owner = listed.get("owned_by", "")
            facts = listed.get("meta") or {}
            context = facts.get("n_ctx") or listed.get("max_model_len") or listed.get("context_length") or 0
            return self._info(
                context=wire.count(context) or prices.listed_context(self),
                parameters=wire.count(facts.get("n_params") or 0),
                grammar=self._owner == "llamacpp",
            )

    def complete(self, call: Call) -> Completion:
        while True:
            body = self._body(call)
            try:
                return self._stream(body, call)
            except ModelError as error:
                named = re.findall(r"\w+", error.message.replace("json_schema", "response_format"))
                refused = {field for field in _NEGOTIABLE if field in body and field in named}
                if error.code != "model_request_refused" or not refused or self._owner == "llamacpp":
                    raise
                self._refused |= refused

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()

    @cached_property
    def _client(self) -> "OpenAI":
        import httpx2
        import openai

        return openai.OpenAI(
            api_key=self._key or "none",
            base_url=self._url,
            max_retries=0,
            timeout=httpx2.Timeout(self.settings.timeout_seconds + 1, connect=wire.CONNECT_SECONDS),
            # A proxy or a redirect would carry text to a place that the user did not allow.
            http_client=httpx2.Client(trust_env=self._server.leaves_machine, follow_redirects=False),
        )

    def _listing(self) -> dict[str, Any]:
        """The server's entry for this model. Many servers have none, which is no fault."""
        try:
            with self._translating():
                answer = self._client.models.with_raw_response.list(timeout=wire.DESCRIBE_SECONDS)
                entries = json.loads(answer.http_response.read())["data"]
                named = [entry for entry in entries if entry["id"] in (self.model, f"{self.model}:latest")]
                # llama-server answers with its one model, whatever the name.
                return dict((named or [entry for entry in entries if entry.get("owned_by") == "llamacpp"] or [{}])[0])
        except ModelError as error:
            if error.code == "model_unreachable" or (isinstance(error, Outage) and "Loading model" in error.message):
                raise
            return {}

    def _body(self, call: Call) -> dict[str, Any]:
        if self._owner == "llamacpp":
            return wire.chat_body(call, llama_cpp=True)
        request, body = call.request, wire.chat_body(call, llama_cpp=False)
        body["max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"] = request.max_tokens
        if request.temperature is not None or not self.destination.leaves_machine:
            body["temperature"] = request.temperature or 0
        if call.wants_probabilities and "logprobs" not in self._refused:
            body |= {"logprobs": True, "top_logprobs": 20}
        if request.schema is not None:
            if "response_format" in self._refused or schemas.has_open_parts(request.schema):
                body["messages"] = schemas.with_schema_in_prompt(request).messages()
            else:
                schema = schemas.hosted_schema(request.schema)
                described = {"name": "reply", "schema": schema, "strict": schemas.requires_everything(schema)}
                body["response_format"] = {"type": "json_schema", "json_schema": described}
        return {field: value for field, value in body.items() if field not in self._refused}

    def _stream(self, body: dict[str, Any], call: Call) -> Completion:
        create = self._client.chat.completions.with_streaming_response.create
        with self._translating(), create(model=self.model, messages=[], stream=True, extra_body=body) as response:
            completion = wire.read_chat_stream(self, wire.split_lines(response.iter_bytes()), call, key=self._key)
        if self._owner == "library" and completion.tokens:
            # Ollama cuts long prompts on this route without saying so, and no text has fewer tokens than words.
            words = sum(len(message["content"].split()) for message in body["messages"])
            if completion.tokens.input < words:
                raise wire.overflow(
                    f"Ollama cut the request short; name it ollama:{self.model}, which sets the context"
                )
        wrapped = "response_format" in body and self._owner != "llamacpp"
        return schemas.unwrap(completion, call.request.schema) if wrapped else completion

    @contextlib.contextmanager
    def _translating(self) -> Iterator[None]:
        import openai

        remedy = "start the server, or set models.openai_url"
        with wire.sdk_failures(self, openai.APIStatusError, openai.APIConnectionError, remedy, key=self._key):
            yield
