"""Proposes criteria for a story that has none."""

import re
from collections.abc import Sequence
from dataclasses import replace

from storyproof.domain.lock import LockedStory, digest
from storyproof.domain.story import Criterion, Story
from storyproof.errors import InputError
from storyproof.formats.printable import one_line
from storyproof.generate.prompting import prompt
from storyproof.models.gateway import Gateway
from storyproof.models.request import ContextOverflow, DryRun, Request, UnusableReply

MAX_CRITERIA = 40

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
    return with_criteria(story, _statements(story.narrative) or _proposed(story, gateway) or [_wish(story)])


def with_known_criteria(story: Story, known: LockedStory) -> Story:
    """A story without criteria, with those that it was given before. They follow its text, so tests can go stale."""
    if not known.inferred_from:
        return story
    proposed = [criterion.text for criterion in known.criteria.values() if criterion.inferred]
    return with_criteria(story, _statements(story.narrative) or proposed)


def require_content(stories: Sequence[Story]) -> None:
    """Refuse stories of which none has more than a name: criteria for those could only be made up."""
    if not any(story.criteria or story.narrative.strip() or _WISH.match(story.title) for story in stories):
        where = stories[0].position or stories[0].key
        raise InputError("empty_story", f"{where}: the story is only a title; add its text or its acceptance criteria")


def origin(story: Story) -> str:
    """A digest of the text from which a story's criteria are inferred."""
    return digest(story.title, story.narrative)


def _wish(story: Story) -> str:
    return story.narrative.strip() or story.title


def with_criteria(story: Story, texts: list[str]) -> Story:
    """The story with these texts as inferred criteria. The last one takes whatever is past the limit."""
    if len(texts) > MAX_CRITERIA:
        texts = [*texts[: MAX_CRITERIA - 1], " ".join(texts[MAX_CRITERIA - 1 :])]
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
        told = f"{story.title}\n{story.narrative}"
        reply = gateway.ask(Request(told, system, examples, 300, _SCHEMA, purpose="criteria", about=story.key))
    except (UnusableReply, ContextOverflow, DryRun):
        return []
    return [one_line(text) for text in reply.data["criteria"] if text.strip()]
