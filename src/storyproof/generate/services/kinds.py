"""API tests and browser tests as kinds of artifact. Each file is collected, and then run."""

import functools
import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from storyproof.domain.artifact import Body, Finding, Item
from storyproof.domain.lock import digest
from storyproof.domain.story import Story
from storyproof.errors import InputError
from storyproof.formats.printable import one_line
from storyproof.generate.artifacts.kind import Asking, Kind, Schema, Task, object_schema
from storyproof.generate.artifacts.layouts import Commented
from storyproof.generate.artifacts.templates import identifier
from storyproof.generate.services.drafts import IMPORTS, Adviser, Draft, Reading, function
from storyproof.generate.services.reading import HTTPX, PLAYWRIGHT, StoryReader
from storyproof.generate.services.service import Service
from storyproof.sandbox import Session
from storyproof.sandbox.results import Ending, Layout


class ServiceKind(Kind):
    """Items that code writes. A model is asked only where a closed question came up."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self.notes: list[str] = []
        self.reader = functools.lru_cache(maxsize=64)(lambda story: StoryReader(story, service))

    def schema(self, task: Task) -> Schema:
        return object_schema()

    @abstractmethod
    def bodies(self, task: Task, adviser: Adviser) -> tuple[list[Body], Sequence[str]]:
        """A criterion's items, and what they leave out."""

    def known(self, task: Task) -> list[Body]:
        adviser = Adviser()
        bodies, gaps = self.bodies(task, adviser)
        if not adviser.asked:
            self._note(task, gaps)
        return [body for body in bodies if body["certain"]]

    def needs_model(self, task: Task, known: Sequence[Body]) -> bool:
        adviser = Adviser()
        return len(self.bodies(task, adviser)[0]) > len(known) or adviser.asked > 0

    def propose(self, task: Task, ask: Asking) -> list[Body]:
        bodies, gaps = self.bodies(task, Adviser(ask.choose))
        self._note(task, gaps)
        return [body for body in bodies if not body["certain"]]

    def warnings(self) -> Sequence[str]:
        return sorted(set(self.notes))

    def _note(self, task: Task, gaps: Sequence[str]) -> None:
        self.notes += [f"{task.criterion.id}: {gap}" for gap in gaps]


class _Tests(ServiceKind):
    name = "code"
    layout = Commented("#", gap="\n\n\n")
    suffix: ClassVar[str]

    def file_name(self, stem: str) -> str:
        return f"test_{identifier(stem)}_{self.suffix}.py"

    def bodies(self, task: Task, adviser: Adviser) -> tuple[list[Body], Sequence[str]]:
        reading: Reading = self.reader(task.story).read(task.criterion, adviser, self.framework)
        return [
            {
                "title": draft.title,
                "fixtures": list(draft.fixtures),
                "lines": list(draft.lines),
                "certain": draft.basis == "story",
                "gaps": list(reading.gaps),
            }
            for draft in reading.drafts
        ], reading.gaps

    def item_values(self, item: Item, task: Task) -> Mapping[str, Any]:
        body = item.body
        gaps = [f"# {one_line(f'Left open in {item.criterion}: {gap}')}" for gap in body["gaps"]]
        draft = Draft(body["title"], tuple(body["fixtures"]), (*gaps, *body["lines"]), item.basis)
        return {"source": function(task.criterion, draft, f"{_prefix(item)}{identifier(draft.title)}")}

    def file_values(self, story: Story, items: Sequence[Item]) -> Mapping[str, Any]:
        return {"imports": IMPORTS}

    def check(self, path: Path, text: str, story: Story, items: Sequence[Item]) -> list[Finding]:
        service, around = self.service, self.service.surroundings
        if not re.search(r"(?m)^def test", text):
            return []
        service.write_support(path.parent)
        layout = Layout(around.root, around.import_roots, (), path)
        with Session(around.python, layout, service.sandbox(browser=self.framework == PLAYWRIGHT)) as session:
            collection = session.collect()
            findings = [Finding(f"it cannot be collected: {error.problem.message}") for error in collection.errors]
            if not service.name:
                self.notes.append("the tests were collected but not run; name the service with --app or --base-url")
            ids = [test.id for test in collection.tests]
            results = session.run(ids).results if service.name and ids else ()
        for result in results:
            item = next((item.id for item in items if f"::test_{_prefix(item)}" in result.id), "")
            message = result.problem.message if result.problem else str(result.ending)
            if result.ending is Ending.SKIPPED:
                self.notes.append(f"{item or result.id} was skipped: {message}")
            elif result.ending is not Ending.PASSED:
                findings.append(Finding(message if item else f"{result.id}: {message}", item))
        return findings


def _prefix(item: Item) -> str:
    return f"{item.id.rpartition('-')[2].lower()}_"


class ApiTests(_Tests):
    framework, letters, suffix = HTTPX, "API", "api"

    def __init__(self, service: Service) -> None:
        if not service.name and not service.settings.openapi:
            raise InputError("missing_argument", "API tests need --openapi, or a service by --app or --base-url")
        super().__init__(service)
        self._fingerprint = digest(service.fingerprint())

    def fingerprint(self) -> str:
        return self._fingerprint


class BrowserTests(_Tests):
    """The page is not in the fingerprint: a test must fail when its button goes, and not be written again."""

    framework, letters, suffix = PLAYWRIGHT, "UI", "page"

    def __init__(self, service: Service) -> None:
        if not service.name:
            raise InputError("missing_argument", "browser tests are written from a real page; give --app or --base-url")
        super().__init__(service)

    def fingerprint(self) -> str:
        return digest(repr(self.service.fixtures), self.service.settings.page or "")
