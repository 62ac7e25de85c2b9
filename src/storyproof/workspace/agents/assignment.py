"""The stories, signatures and tests folder that a brief and a submission are both about."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from storyproof.domain.signatures import Outline, Target
from storyproof.domain.story import Story
from storyproof.errors import InputError
from storyproof.formats.python import CodeBase, find_code, read_outline
from storyproof.generate.free_form.surroundings import Surroundings, read_surroundings
from storyproof.generate.inference import origin, require_content, with_inferred_criteria, with_known_criteria
from storyproof.generate.targets import find_targets
from storyproof.models.gateway import open_gateway
from storyproof.workspace.agents.confining import confine
from storyproof.workspace.authoring import destination
from storyproof.workspace.ledger import Ledger
from storyproof.workspace.project import Project
from storyproof.workspace.verifying import Material, Remit, gather


@dataclass(frozen=True)
class Assignment:
    """Everything here lies inside the project."""

    project: Project
    material: Material
    codebase: CodeBase
    outline: Outline
    ledger: Ledger

    @classmethod
    def of(cls, project: Project, remit: Remit) -> Self:
        remit = replace(remit, tests=remit.tests or project.settings.tests or project.root / "tests")
        confine(project, remit)
        material = gather(project, remit)
        require_content(material.stories)
        ledger = Ledger(material.tests, project)
        if ledger.tests != ledger.base:
            raise InputError("bad_tests_path", f"{material.tests} is a file; give --tests a folder")
        codebase = find_code(material.code)
        return cls(project, material, codebase, read_outline(codebase), ledger)

    def stories(self) -> list[Story]:
        """The stories with the ids that the lock gives their criteria. One that has none gets its own statements."""
        return [self.ledger.identified(s if s.criteria else self._inferred(s)) for s in self.material.stories]

    def _inferred(self, story: Story) -> Story:
        known = self.ledger.story(story.key)
        if known.inferred_from == origin(story):
            return with_known_criteria(story, known)
        with open_gateway(self.project.settings.models, model="none") as nobody:
            return with_inferred_criteria(story, nobody)

    def targets(self, story: Story, chosen: Sequence[str] = (), more: Sequence[str] = ()) -> tuple[Target, ...]:
        """Those that were `chosen` or else fit the story, with any `more`, and those that its tests rest on."""
        locked = self.ledger.story(story.key).signatures
        more = [*more, *(target.id for target in self.outline.targets if target.id in locked)]
        found = {target.id: target for target in find_targets(story, self.outline, chosen)}
        if missing := [name for name in dict.fromkeys(more) if name not in found]:
            return find_targets(story, self.outline, [*found, *missing])
        return tuple(found.values())

    def surroundings(self, targets: Sequence[Target]) -> Surroundings:
        folder = destination(self.ledger)
        return read_surroundings(targets, self.outline.exceptions, self.codebase, folder, self.project.root)
