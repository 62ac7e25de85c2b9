"""Writes a story's tests into the tests folder, and never over a file that a person wrote or edited."""

import ast
import itertools
import os
import re
import string
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from storyproof.domain.lock import digest
from storyproof.domain.signatures import Outline, Target
from storyproof.domain.story import Story
from storyproof.domain.values import source
from storyproof.domain.verdicts import Basis
from storyproof.formats.atomic import write_atomically, write_failure
from storyproof.formats.python import read_source
from storyproof.formats.test_files import sealed
from storyproof.generate.pins import with_decisions
from storyproof.generate.planning import plan_checks
from storyproof.generate.prompting import package_text
from storyproof.generate.rendering import Module, render
from storyproof.workspace.ledger import Ledger

NO_MODEL = "none"
# Where the tests go when their folder has a conftest.py of its own, since ours must register the mark.
SUBFOLDER = "from_stories"


@dataclass
class Author:
    """Writes the generated files of one ledger. `written` lists those that changed."""

    ledger: Ledger
    outline: Outline
    import_roots: tuple[Path, ...]
    written: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def write_story(self, story: Story, targets: tuple[Target, ...]) -> None:
        """Bring a story's test file in line with its locked rules."""
        existing = {name: file for name, file in self.ledger.files().items() if file.generated}
        own = {criterion.id for criterion in story.criteria}
        edited = {
            c for file in existing.values() if not file.intact for f in file.functions.values() for c in f.criteria
        }
        module = self.module(story, targets, leaving_out=edited)
        path = self._place(story)
        if module.checks:
            self._write_support(path.parent)
            self._write(path, module.source)
        elif self.ledger.file(self.ledger.name_of(path)).intact:
            self._remove(path)
        self.ledger.note_written(self.ledger.name_of(path), [story])
        for name, file in existing.items():
            if not file.intact and any(own.intersection(function.criteria) for function in file.functions.values()):
                self.warnings.append(f"{name} was edited, so it is left as it is; delete it to have it written again")

    def module(self, story: Story, targets: tuple[Target, ...], leaving_out: set[str]) -> Module:
        """The story's test module, as its locked rules give it. What the tests leave open is noted in the lock."""
        locked = self.ledger.lock.stories[story.key]
        judged = locked.model not in ("", NO_MODEL) or any(rule.basis is not Basis.STORY for rule in locked.rules)
        inputs = {name: criterion.inputs for name, criterion in locked.criteria.items()}
        plan = plan_checks(targets, locked.rules, inputs, judged=judged)
        self.ledger.note_story(story, {n: replace(c, open=plan.gaps.get(n, ())) for n, c in locked.criteria.items()})
        checks = with_decisions(plan.checks, locked.criteria, targets)
        return render(story, [c for c in checks if c.rule.criterion not in leaving_out], self.outline.exceptions)

    def _place(self, story: Story) -> Path:
        """The story's unedited file if it has one, else a name that nothing has."""
        ledger = self.ledger
        folder = ledger.base
        if _is_foreign(ledger, folder / "conftest.py") and ledger.tests == ledger.base:
            folder /= SUBFOLDER
        stem = re.sub(r"[^a-z0-9]+", "_", story.key.lower()).strip("_")[:60]
        stem = (
            f"test_{stem}"
            if stem and story.key.isascii()
            else f"test_{stem}_{digest(story.key)[:6]}".replace("__", "_")
        )
        stem = stem if ledger.tests == ledger.base else ledger.tests.stem
        names = (f"{stem}.py", *(f"{stem}_{number}.py" for number in range(2, 20)))
        known = [place / name for place in dict.fromkeys((ledger.base, folder)) for name in names]
        ours = (path for path in known if self._is_intact_file_of(story, path))
        spare = (folder / f"{stem}_{number}.py" for number in itertools.count(2))
        return next(ours, None) or next(
            path for path in itertools.chain([folder / names[0]], spare) if not os.path.lexists(path)
        )

    def _is_intact_file_of(self, story: Story, path: Path) -> bool:
        file = self.ledger.file(self.ledger.name_of(path))
        keys = {criterion.rpartition("/")[0] for function in file.functions.values() for criterion in function.criteria}
        return file.intact and keys == {story.key}

    def _write_support(self, folder: Path) -> None:
        """Write the conftest.py that registers the mark, finds the code, and excuses tests that await review."""
        path = folder / "conftest.py"
        current = self.ledger.file(self.ledger.name_of(path))
        if folder.name == SUBFOLDER and not (folder / "__init__.py").exists():
            write_atomically(folder / "__init__.py", "")  # so that the two conftest modules have different names
        if path.exists() and not current.intact:
            if not current.generated:
                self.warnings.append(f"{path} is your own, so register the `criterion` mark there")
            return
        roots = [Path(os.path.relpath(root, folder)).as_posix() for root in self.import_roots]
        roots += [root for root in _import_roots(path) if (folder / root).is_dir()] if current.intact else []
        lock = Path(os.path.relpath(self.ledger.path, folder)).as_posix()
        template = string.Template(package_text("templates/conftest.py.txt"))
        self._write(path, template.substitute(roots=source(sorted(set(roots), key=roots.index)), lock=source(lock)))

    def _write(self, path: Path, text: str) -> None:
        if not path.exists() or read_source(path) != sealed(text):
            write_atomically(path, sealed(text))
            self.ledger.file.cache_clear()
            self.written += [path] * (path not in self.written)

    def _remove(self, path: Path) -> None:
        try:
            path.unlink()
        except OSError as error:
            raise write_failure(path, error) from error


def _is_foreign(ledger: Ledger, path: Path) -> bool:
    return path.exists() and not ledger.file(ledger.name_of(path)).generated


def _import_roots(conftest: Path) -> Sequence[str]:
    found = re.search(r"(?m)^IMPORT_ROOTS = (.*)$", read_source(conftest))
    return ast.literal_eval(found[1]) if found else ()
