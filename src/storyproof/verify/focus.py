"""Which criteria a change touches. Those get all their mutants, so `proven` means what it always does."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from storyproof.formats.changes import Changes
from storyproof.verify.baseline import Baseline
from storyproof.verify.reach import Module, Site


def untouched(
    changes: Changes, judges: Sequence[Baseline], modules: Mapping[Path, Module], sites: Sequence[Site], tests: Path
) -> dict[str, str]:
    """The criteria whose tests have not changed and enter no changed code, each with that as the reason."""
    folder = tests if tests.is_dir() else tests.parent
    helpers = [path for path in changes.lines if path.name == "conftest.py" or path.is_relative_to(tests)]
    own = {judge.test.path.resolve() for judge in judges} | modules.keys()
    if any(path not in own and not path.name.startswith("test_") and _near(path, folder) for path in helpers):
        return {}
    touched = {name for site in sites if changes.touch(site.module.path, site.mutant.lines) for name in site.visitors}
    touched |= {judge.test.id for judge in judges if changes.touch(judge.test.path)}
    for path, module in ((path, module) for path, module in modules.items() if changes.touch(path)):
        owners = {name for line, name in module.owners.items() if changes.touch(path, range(line, line + 1))}
        lines = {line for line, name in module.owners.items() if name in owners}
        touched |= {judge.test.id for judge in judges if not lines.isdisjoint(judge.lines.get(path, ()))}
    criteria = {criterion for judge in judges for criterion in judge.test.criteria}
    criteria -= {criterion for judge in judges if judge.test.id in touched for criterion in judge.test.criteria}
    return dict.fromkeys(criteria, f"its code and tests are unchanged since {changes.since}, so it was not challenged")


def _near(helper: Path, folder: Path) -> bool:
    return helper.is_relative_to(folder) or folder.is_relative_to(helper.parent)
