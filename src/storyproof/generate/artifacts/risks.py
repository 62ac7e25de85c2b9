"""The kind `risks`: what could go wrong with each criterion, and the cases that address it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from storyproof.domain.artifact import Body, Finding, Item
from storyproof.domain.story import Story
from storyproof.formats.printable import one_line
from storyproof.generate.artifacts import kind
from storyproof.generate.artifacts.kind import Kind, Schema, Task, UnusableItem
from storyproof.generate.artifacts.layouts import Headed

_LEVEL = kind.choice_schema("low", "medium", "high")


class Risks(Kind):
    """Code names the cases, which are those of the risk's criterion as they stand today, so none is invented."""

    name = "risks"
    letters = "R"
    layout = Headed()
    reasons = True

    def file_name(self, stem: str) -> str:
        return f"{stem}.risks.md"

    def schema(self, task: Task) -> Schema:
        return kind.object_schema(
            title=kind.text_schema(task, 160), likelihood=_LEVEL, impact=_LEVEL, mitigation=kind.text_schema(task, 200)
        )

    def accept(self, body: Body, task: Task) -> Body:
        texts = {name: one_line(body[name]) for name in ("title", "mitigation")}
        if not all(texts.values()):
            raise UnusableItem("a risk needs a title and a mitigation")
        return {**body, **texts}

    def item_values(self, item: Item, task: Task) -> Mapping[str, Any]:
        return {"cases": [test.name for test in task.existing if test.is_case and item.criterion in test.criteria]}

    def check(self, path: Path, text: str, story: Story, items: Sequence[Item]) -> list[Finding]:
        criteria = {criterion.id for criterion in story.criteria}
        settled = {item.id for item in items if not item.conflict}
        return [
            Finding(f"the story has no {name}", piece.id)
            for piece in self.layout.split(text)
            if piece.id in settled
            for name in listed_in(piece.text, "Criteria")
            if name not in criteria
        ]

    def dangling(self, text: str, task: Task) -> list[str]:
        cases = {test.name for test in task.existing}
        return [f"there is no case {name}" for name in listed_in(text, "Cases") if name not in cases]


def listed_in(text: str, label: str) -> list[str]:
    """The names on one line of a risk."""
    found = re.search(rf"(?m)^- \*\*{label}:\*\* (.*)$", text)
    return [name.strip().replace("\\", "") for name in found[1].split(", ")] if found else []
