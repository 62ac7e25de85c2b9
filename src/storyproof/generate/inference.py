"""Proposes criteria for a story that has none."""

import re
from dataclasses import replace

from storyproof.domain.story import Criterion, Story
from storyproof.generate.prompting import prompt
from storyproof.models.gateway import Gateway
from storyproof.models.request import ContextOverflow, DryRun, Request, UnusableReply

MAX_CRITERIA = 12

_WISH = re.compile(r"(?i)\s*(as an? |as the |in order to |i want|so that)")
_CARRIES_ON = re.compile(r"(?i)\s*(>>>|(for )?examples?\b|e\.g\.|otherwise\b|\w+\(|[^a-z]*$)")
_SCHEMA = {
    "type": "object",
    "properties": {"criteria": {"type": "array", "items": {"type": "string", "maxLength": 200}, "maxItems": 3}},
    "required": ["criteria"],
    "additionalProperties": False,
}


def with_inferred_criteria(story: Story, gateway: Gateway) -> Story:
    """The story's own statements become its criteria. Only where it has none but the wish is a model asked."""
    texts = _statements(story.narrative) or _proposed(story, gateway) or [story.narrative.strip() or story.title]
    return with_criteria(story, texts[:MAX_CRITERIA])


def with_criteria(story: Story, texts: list[str]) -> Story:
    numbered = enumerate(dict.fromkeys(texts), 1)
    criteria = [Criterion(f"{story.key}/AC{number}", text, story.position, inferred=True) for number, text in numbered]
    return replace(story, criteria=tuple(criteria))


def _statements(narrative: str) -> list[str]:
    """Sentences, each with the examples and the "otherwise" that follow it."""
    statements: list[str] = []
    for sentence in re.split(r"(?<=[a-z\d)\"'][.!?])\s+(?=[A-Z>])|\n\s*\n", narrative.strip()):
        if statements and _CARRIES_ON.match(sentence):
            statements[-1] += f"\n{sentence}"
        elif sentence.strip() and not _WISH.match(sentence):
            statements.append(sentence.strip())
    return statements


def _proposed(story: Story, gateway: Gateway) -> list[str]:
    if not gateway.enabled:
        return []
    system, examples = prompt("propose_criteria")
    try:
        reply = gateway.ask(
            Request(f"{story.title}\n{story.narrative}", system, examples, 300, _SCHEMA, purpose="criteria")
        )
    except (UnusableReply, ContextOverflow, DryRun):
        return []
    return [" ".join(text.split()) for text in reply.data["criteria"] if text.strip()]
