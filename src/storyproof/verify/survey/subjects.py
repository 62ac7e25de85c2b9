"""Pairs each mutant with the tests that could notice it, the likeliest first."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from storyproof.sandbox.results import Lines
from storyproof.verify.mutants import Mutant, find_mutants
from storyproof.verify.reach import Module, readers_at_import


@dataclass(frozen=True)
class Subject:
    """A mutant in its file. `tests` are places in the list of passing tests; none means that it is uncovered."""

    module: Module
    mutant: Mutant
    tests: tuple[int, ...]
    at_import: bool


def find_subjects(modules: Mapping[Path, Module], executed: Mapping[str, Lines], at_import: Lines) -> Iterator[Subject]:
    """Yield every mutant, file by file.

    What runs at import can affect any test, so all of them are asked, beginning with those that use what it defines.
    """
    names = list(executed)
    places = {name: place for place, name in enumerate(names)}
    readers = readers_at_import(modules, executed, at_import)
    breadth = [sum(map(len, lines.values())) for lines in executed.values()]
    for path, module in modules.items():
        tests_of: dict[int, set[int]] = defaultdict(set)
        for place, lines in enumerate(executed.values()):
            for line in lines.get(path, ()):
                tests_of[line].add(place)
        imported = at_import.get(path) or _run_by_importer(tests_of)
        ranked: dict[range, tuple[int, ...]] = {}
        for mutant in find_mutants(module.text, module.tree):
            runs_at_import = not imported.isdisjoint(mutant.lines)
            if mutant.lines not in ranked:
                likely = set[int]().union(*(tests_of.get(line, ()) for line in mutant.lines))
                others: Sequence[int] = ()
                if runs_at_import:
                    using = (tests for lines, tests in readers.get(path, ()) if mutant.lines[-1] in lines)
                    likely |= {places[name] for tests in using for name in tests}
                    others = [place for place in range(len(names)) if place not in likely]
                ranked[mutant.lines] = (*_ranked(likely, mutant.function, names, breadth), *others)
            yield Subject(module, mutant, ranked[mutant.lines], runs_at_import)


def _run_by_importer(tests_of: Mapping[int, set[int]]) -> frozenset[int]:
    """A file that a test imports first has no lines of its own at import, so any line of that test may be one."""
    importers = tests_of[min(tests_of)] if tests_of else set()
    return frozenset(line for line, tests in tests_of.items() if tests & importers)


def _ranked(tests: set[int], function: str, names: Sequence[str], breadth: Sequence[int]) -> list[int]:
    """Tests named after the function come first, and then the most focused.

    Time is not considered: it varies, and the order decides between `killed` and `timeout` where both can happen.
    """
    word = function.rpartition(".")[2].strip("_").lower()
    test_function = {place: names[place].partition("[")[0] for place in tests}
    focus: dict[str, int] = {}
    for place in tests:
        focus[test_function[place]] = max(focus.get(test_function[place], 0), breadth[place])
    named = {name for name in focus if word in name.rpartition("::")[2].lower()}
    return sorted(tests, key=lambda place: (test_function[place] not in named, focus[test_function[place]], place))
