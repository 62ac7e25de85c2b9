"""The kind `code` for pytest while there is no code to test: each case as a test that waits for its body."""

import ast
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from storyproof.domain.artifact import Finding, Item
from storyproof.domain.story import Story
from storyproof.generate.artifacts.cases import Cases
from storyproof.generate.artifacts.kind import Task
from storyproof.generate.artifacts.layouts import Commented
from storyproof.generate.artifacts.templates import identifier


class PytestOutlines(Cases):
    """The tests are skipped until someone fills them in, so they count for no verdict."""

    name = "code"
    framework = "pytest"
    letters = "T"
    layout = Commented(gap="\n\n\n")
    based_on = "cases"
    reasons = False

    def file_name(self, stem: str) -> str:
        return f"test_{identifier(stem)}_outline.py"

    def item_values(self, item: Item, task: Task) -> Mapping[str, Any]:
        number = item.id.rpartition("-")[2].lower()
        return {**super().item_values(item, task), "function": f"test_{number}_{identifier(item.body['title'])}"}

    def check(self, path: Path, text: str, story: Story, items: Sequence[Item]) -> list[Finding]:
        try:
            ast.parse(text)
        except (SyntaxError, ValueError, RecursionError) as error:
            return [Finding(f"{path.name} is not valid Python: {error}")]
        return []
