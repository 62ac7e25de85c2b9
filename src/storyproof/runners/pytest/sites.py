"""Pairs each edit of the code with the tests that could notice it, the likeliest first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from storyproof.runners.base import Mutant
from storyproof.runners.pytest.edits import Edit
from storyproof.runners.pytest.idioms import is_plumbing_module
from storyproof.runners.pytest.import_usage import ImportUsage
from storyproof.runners.pytest.mutators import find_edits
from storyproof.runners.pytest.parsed_module import Line, ParsedModule
from storyproof.sandbox.results import Lines, Replacement, RunResult


@dataclass(frozen=True)
class Site:
    """The edit behind a mutant. Executing one of `triggers` reaches it, as `reaching_tests` do."""

    module: ParsedModule
    edit: Edit
    triggers: frozenset[Line]
    reaching_tests: frozenset[str]
    at_import: bool

    @property
    def replacement(self) -> Replacement:
        """The mutated file."""
        return Replacement(self.module.path, self.edit.source)


@dataclass(frozen=True)
class _Reach:
    """What the edits of one statement share."""

    tests: tuple[str, ...]
    triggers: frozenset[Line]
    reaching_tests: frozenset[str]
    using_tests: frozenset[str]
    at_import: bool


class SiteFinder:
    """Finds the sites of modules. `results` are the tests' runs on the unchanged code, in the project's order."""

    def __init__(
        self,
        modules: Mapping[Path, ParsedModule],
        results: Mapping[str, RunResult],
        at_import: Lines,
        test_files: Mapping[str, ParsedModule],
    ) -> None:
        self._results, self._at_import = results, at_import
        self._usage = ImportUsage(
            modules, {test: run.own_lines for test, run in results.items()}, at_import, test_files
        )
        self._places = {test: place for place, test in enumerate(results)}
        self._breadth: dict[str, int] = defaultdict(int)
        for test, run in results.items():
            function = test.partition("[")[0]
            self._breadth[function] = max(self._breadth[function], sum(map(len, run.lines.values())))

    def find(self, module: ParsedModule, *, everywhere: bool) -> Iterator[tuple[Mutant, Site]]:
        """Yield a module's mutants. Unless `everywhere`, functions that nothing entered have none."""
        path, imported = module.path, self._at_import.get(module.path, frozenset())
        running = _by_line((test, run.lines.get(path, ())) for test, run in self._results.items())
        using = _by_line((test, run.own_lines.get(path, ())) for test, run in self._results.items())
        reaches: dict[tuple[range, bool], _Reach] = {}
        for edit in find_edits(module.text, module.tree, None if everywhere else running.keys() | imported):
            key = edit.lines, bool(edit.declares)
            reach = reaches[key] = reaches.get(key) or self._reach(module, edit, running, using)
            if not (edit.is_script and not reach.tests):
                mutant = _mutant(module, edit, reach, using)
                yield mutant, Site(module, edit, reach.triggers, reach.reaching_tests, reach.at_import)

    def _reach(
        self,
        module: ParsedModule,
        edit: Edit,
        running: Mapping[int, frozenset[str]],
        using: Mapping[int, frozenset[str]],
    ) -> _Reach:
        lines = [*(edit.lines if edit.declares else edit.lines[:1])]  # a definition begins after its decorators
        at_import = not self._at_import.get(module.path, frozenset()).isdisjoint(lines)
        reaching_tests = set[str]().union(*(running.get(line, ()) for line in lines))
        lines = [edit.entry] if edit.declares and edit.entry else lines
        reaching_tests.update(*(running.get(line, ()) for line in lines))
        using_tests = set[str]().union(*(using.get(line, ()) for line in lines))
        triggers = {(module.path, line) for line in lines}
        others: list[str] = []
        if at_import:  # it can affect any test, so all of them are asked, beginning with those that use it
            reading, readers = self._usage.of(module.path, edit.lines[-1])
            triggers, reaching_tests, using_tests = triggers | reading, reaching_tests | readers, using_tests | readers
            others = [test for test in self._results if test not in reaching_tests]
        tests = (*self._ranked(reaching_tests, edit.function), *others)
        return _Reach(tests, frozenset(triggers), frozenset(reaching_tests), frozenset(using_tests), at_import)

    def _ranked(self, tests: Iterable[str], function: str) -> list[str]:
        """Put first the tests that are named after the function, and then those that run least code.

        Time is not considered: it varies, and the order decides between `killed` and `timeout` where both can happen.
        """
        word = function.rpartition(".")[2].strip("_").lower()

        def rank(test: str) -> tuple[bool, int, int]:
            name = test.partition("[")[0]
            return word not in name.rpartition("::")[2].lower(), self._breadth[name], self._places[test]

        return sorted(tests, key=rank)


def _by_line(executed: Iterable[tuple[str, Iterable[int]]]) -> dict[int, frozenset[str]]:
    found = defaultdict(list)
    for test, lines in executed:
        for line in lines:
            found[line].append(test)
    return {line: frozenset(tests) for line, tests in found.items()}


def _mutant(module: ParsedModule, edit: Edit, reach: _Reach, using: Mapping[int, frozenset[str]]) -> Mutant:
    return Mutant(
        module.path,
        module.position(edit.start),
        module.position(edit.end),
        edit.text,
        edit.diff,
        edit.fault,
        reach.tests,
        function=edit.function,
        lines=edit.lines,
        expression=edit.expression,
        values=edit.values,
        context=edit.context,
        label=edit.label,
        scope=edit.scope,
        consequence=edit.consequence,
        using_tests=reach.using_tests,
        function_tests=reach.using_tests if reach.at_import else using.get(edit.entry, reach.using_tests),
        branch_tests=using.get(edit.branch, frozenset()) if edit.branch else None,
        is_default=edit.is_default,
        is_declaration=reach.at_import,
        is_plumbing=edit.is_plumbing or is_plumbing_module(module.path, in_function=bool(edit.function)),
        only_if_targeted=edit.only_if_targeted,
    )
