"""Puts patterns into prompts, and knows afterwards which of them a model was really sent."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from storyproof.domain.pattern import EXAMPLE, MAX_TEXT, WARNING, Origin, Pattern
from storyproof.learning.relevance import Match, Shelf, ranked
from storyproof.models.request import Exchange, Request

_HEADING = "Lessons from other work. Follow those that fit, and take every value from this task alone:"
_ROOM = 2 * MAX_TEXT + 500  # characters: enough for the largest pattern
_UNUSABLE = ("malformed_reply", "reply_truncated", "model_refused")


@dataclass(frozen=True)
class Trail:
    """The calls that a model answered for one task, and the patterns that were in them. Replays are left out."""

    exchanges: tuple[Exchange, ...] = ()
    patterns: tuple[Pattern, ...] = ()


class Advice:
    """The patterns that one command may send. Safe to call from many threads."""

    def __init__(self, patterns: Sequence[Pattern] = (), most: int = 3) -> None:
        self._patterns, self._shelf, self._most = patterns, Shelf(patterns), most
        self._asked: dict[str, list[tuple[Request, Sequence[Pattern]]]] = defaultdict(list)

    def choose(self, text: str, scope: str, story: str = "") -> list[Pattern]:
        """The few that bear on a criterion. A story is never shown its own lessons, whose figures may be outdated."""
        return self._fitting(
            pattern
            for pattern in (match.pattern for match in self._shelf.matches(text))
            if pattern.scope in ("", scope) and not (story and pattern.story == story)
        )

    def reserved_for(self, scope: str) -> list[Pattern]:
        """The best of those that were written for one kind of prompt, whatever it is about."""
        own = ranked(Match(pattern, 1.0, ()) for pattern in self._patterns if pattern.scope == scope)
        return self._fitting(match.pattern for match in own)

    def advised(self, task: str, request: Request, patterns: Sequence[Pattern], *, turns: bool = False) -> Request:
        """The request with the patterns before its question. With `turns`, learned examples join its worked ones."""
        shown = [p for p in patterns if turns and p.type == EXAMPLE and p.origin is Origin.LEARNED]
        told = lessons([pattern for pattern in patterns if pattern not in shown])
        request = replace(
            request,
            examples=(*request.examples, *((pattern.text, pattern.example) for pattern in reversed(shown))),
            prompt=f"{told}\n\n{request.prompt}" if told else request.prompt,
        )
        self.note(task, request, patterns)
        return request

    def note(self, task: str, request: Request, patterns: Sequence[Pattern] = ()) -> None:
        """Remember that a request is for a task, and which patterns are in it."""
        self._asked[task].append((request, patterns))

    def trail(self, task: str, transcript: Iterable[Exchange]) -> Trail:
        """What came of a task's requests. One that met an outage, or did not fit, has shown its patterns to nobody."""
        asked = {(request.prompt, request.examples): patterns for request, patterns in self._asked.get(task, ())}
        answered = [
            exchange
            for exchange in transcript
            if not exchange.reply.cached and exchange.error in (None, *_UNUSABLE)
            if (exchange.request.prompt, exchange.request.examples) in asked
        ]
        sent = {p.id: p for exchange in answered for p in asked[exchange.request.prompt, exchange.request.examples]}
        return Trail(tuple(answered), tuple(sent.values()))

    def _fitting(self, patterns: Iterable[Pattern]) -> list[Pattern]:
        chosen: list[Pattern] = []
        for pattern in patterns:
            if len(chosen) < self._most and sum(len(p.text) + len(p.example) for p in (*chosen, pattern)) <= _ROOM:
                chosen.append(pattern)
        return chosen


def lessons(patterns: Sequence[Pattern]) -> str:
    """The patterns as a part of a prompt, or nothing if there are none."""
    return "\n".join([_HEADING, *map(lesson, patterns)]) if patterns else ""


def lesson(pattern: Pattern) -> str:
    """One pattern as an item of a list."""
    label = {WARNING: "Warning: ", EXAMPLE: "Example: "}.get(pattern.type, "")
    joint = "Answer:" if pattern.type == EXAMPLE else "For example:"
    text = f"{pattern.text}\n{joint}\n{pattern.example}" if pattern.example else pattern.text
    return f"- {label}{textwrap.indent(text, '  ').lstrip()}"
