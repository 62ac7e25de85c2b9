"""Reads a provider's completion: what it cost, and the reply that it holds."""

import dataclasses

from storyproof.models import choices, parsing, prices
from storyproof.models.provider import Completion, Provider
from storyproof.models.request import (
    MalformedReply,
    RefusedReply,
    Reply,
    Request,
    TruncatedReply,
    Usage,
)


def usage_of(provider: Provider, done: Completion, charge: float | None, seconds: float) -> Usage:
    usage = Usage(1, 0, None, None, charge, seconds, done.cpu_seconds)
    if (tokens := done.tokens) is None:
        return usage
    return dataclasses.replace(
        usage,
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        thinking_tokens=tokens.thinking,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
        cache_saved_usd=prices.cache_saving(provider, tokens),
    )


def parse_completion(
    request: Request, options: tuple[str, ...], completion: Completion, usage: Usage, room: int = 0
) -> Reply:
    """Return the reply in a completion. Raise `UnusableReply` if it was refused, cut off or malformed."""
    text = completion.text
    if completion.stop_reason == "invalid":
        raise MalformedReply("malformed_reply", "the provider could not hold the reply to its schema; try again", text)
    if completion.stop_reason == "refusal":
        raise RefusedReply("model_refused", "the model declined to answer; reword the story or use another model", text)
    cut_on_purpose = options and request.grammar  # the first token names the option
    answer = parsing.without_reasoning(text)
    stopped = parsing.before_stop(answer, request.stop)  # not every provider heeds every stop
    if completion.stop_reason == "length" and not cut_on_purpose and stopped == answer:
        message = f"the model's reply was cut off at its cap of {request.max_tokens} tokens"
        if room:
            message += f" and {room} for thinking; lower models.effort, raise models.thinking_tokens, or ask for less"
        else:
            message += "; raise the cap or ask for less"
        raise TruncatedReply("reply_truncated", message, text)
    if options:
        return Reply(text, choices.option_probabilities(options, text, completion.steps), usage)
    if request.schema is not None:
        return Reply(text, parsing.read_json(text, request.schema), usage)
    return Reply(stopped, None, usage)
