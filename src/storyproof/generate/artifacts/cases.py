"""The kind `cases`: manual test cases, in Markdown that `storyproof cases` reads."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, ClassVar

from storyproof.domain.artifact import Body, Finding, Item
from storyproof.domain.case import Case
from storyproof.domain.story import Story
from storyproof.errors import InputError
from storyproof.formats.printable import one_line
from storyproof.formats.sources import Notices, ReadOptions
from storyproof.formats.suites.markdown import read_markdown
from storyproof.generate.artifacts import kind
from storyproof.generate.artifacts.kind import Kind, Schema, Task, UnusableItem
from storyproof.generate.artifacts.layouts import Headed, Layout
from storyproof.generate.artifacts.limits import Limit, find_limits
from storyproof.generate.artifacts.splicing import item_texts
from storyproof.generate.artifacts.stages import TYPES


class Cases(Kind):
    """A model writes the cases, and code adds one for the values at each limit."""

    name = "cases"
    letters = "TC"
    layout: ClassVar[Layout] = Headed()
    reasons = True

    def file_name(self, stem: str) -> str:
        return f"{stem}.cases.md"

    def schema(self, task: Task) -> Schema:
        sentence = kind.text_schema(task, 160)
        return kind.object_schema(
            title=kind.text_schema(task, 100),
            type=kind.choice_schema(*TYPES),
            priority=kind.choice_schema("high", "medium", "low"),
            preconditions={**sentence, "minLength": 0},
            steps=kind.list_schema(sentence, 4 if task.small else 20),
            expected=sentence,
        )

    def known(self, task: Task) -> list[Body]:
        """Code words these cases itself, so only for a story in English."""
        return [_at_limit(limit, task) for limit in find_limits(task.criterion.text)] if task.language == "en" else []

    def accept(self, body: Body, task: Task) -> Body:
        texts = {name: one_line(body[name]) for name in ("title", "preconditions", "expected")}
        steps = [re.sub(r"^(?:step )?\d{1,2}[.:)] +", "", one_line(step), flags=re.I) for step in body["steps"]]
        if not (texts["title"] and texts["expected"] and any(steps)):
            raise UnusableItem("a case needs a title, a step and an expected result")
        return {**body, **texts, "steps": list(filter(None, steps))}

    def item_values(self, item: Item, task: Task) -> Mapping[str, Any]:
        steps = item.body["steps"]
        results = item.body.get("results") or [""] * len(steps)
        return {"steps": [{"action": step, "expected": result} for step, result in zip(steps, results, strict=True)]}

    def check(self, path: Path, text: str, story: Story, items: Sequence[Item]) -> list[Finding]:
        criteria = {criterion.id for criterion in story.criteria}
        texts = item_texts(text, self.layout)
        findings = []
        seen: dict[object, str] = {}
        for item in items:
            case = case_in(texts[item.id])
            if case is None or not case.steps:
                findings.append(Finding("it cannot be read as a case with steps", item.id))
                continue
            if not item.conflict:
                findings += [Finding(f"the story has no {c}", item.id) for c in case.criteria if c not in criteria]
            if (twin := seen.setdefault((case.title, case.steps, case.expected), item.id)) != item.id:
                findings.append(Finding(f"it repeats {twin}", item.id))
        return findings


def case_in(text: str) -> Case | None:
    """The case that an item's text holds, with whatever a person has changed."""
    try:
        return next(iter(read_markdown(text, "", ReadOptions(), Notices())), None)
    except InputError:
        return None


def outcome_at(limit: Limit, value: Decimal) -> str:
    """What the story says of a value, in English."""
    if (valid := limit.valid(value)) is not None:
        return "accepted" if valid else "refused"
    return "met" if limit.within(value) else "not met"


def _at_limit(limit: Limit, task: Task) -> Body:
    values = [value for value in limit.boundary() if limit.within(value) is not None]
    numbers = " and ".join(dict.fromkeys(f"{number:f}" for _, number in limit.bounds))
    subject = "The value" if limit.allows else "The criterion's condition"
    return {
        "title": f"{limit.name[0].upper()}{limit.name[1:]} around {numbers}",
        "type": "boundary",
        "priority": "high",
        "preconditions": "",
        "steps": [f"Try it with {limit.name} = {value:f}" for value in values],
        "results": [f"{subject} is {outcome_at(limit, value)}" for value in values],
        "expected": one_line(task.criterion.text),
    }
