"""Looks for an input on which a surviving mutant and the original differ.

Finding none excuses the mutant, so that conclusion is drawn only where the search could have seen a difference: it
reached the mutated code, entered every function that the tests entered, and met nothing but arguments and results.
"""

import contextlib
import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from storyproof.core.signatures import Outline, Role, Target
from storyproof.core.values import Scenario
from storyproof.core.verdicts import Exposure
from storyproof.inputs.drawing import Inputs, NoValueError
from storyproof.inputs.samples import find_samples
from storyproof.inputs.shrinking import simpler, size
from storyproof.python import CodeBase, read_outline
from storyproof.python.nodes import constants
from storyproof.runners.base import Covering, SurvivorFinding
from storyproof.runners.pytest.effects import impure_lines
from storyproof.runners.pytest.parsed_module import Line, ParsedModule
from storyproof.runners.pytest.search.edges import find_edges
from storyproof.runners.pytest.search.probe import HUNG
from storyproof.runners.pytest.search.probe_client import ProbeResult, play
from storyproof.runners.pytest.sites import Site
from storyproof.sandbox import Session
from storyproof.sandbox.results import Lines

Subject: TypeAlias = tuple[Target, ...]  # a function, or a constructor and the members of its class
Drawn: TypeAlias = tuple[Inputs, list[ProbeResult]]

_DRAWS = 500
_FIRST_ROUND = 60
_VARIATIONS = 900
_MOST_SUBJECTS = 6
_SHRINK_ROUNDS = 6
_MOST_PROPOSALS = 200
_LONGEST_OUTCOME = 200


class Search:
    """The search for one verification. What the original does with each input is found once and shared."""

    def __init__(
        self,
        session: Session,
        *,
        codebase: CodeBase,
        modules: Mapping[Path, ParsedModule],
        executed: Mapping[str, Lines],
        test_files: Mapping[str, ParsedModule],
        contained: bool,
    ) -> None:
        self._session = session
        self._codebase = codebase
        self._modules = modules
        self._module_names = {file.path: file.module for file in codebase.files}
        self._executed = executed
        self._test_files = test_files
        self._covering: Covering | None = None
        self._contained = contained
        self._traced = sorted({path for lines in executed.values() for path in lines if path in modules})
        self._drawn: dict[str, Drawn] = {}
        self._edges: dict[frozenset[frozenset[Line]], list[ProbeResult]] = {}

    def examine(self, site: Site, covering: Covering | None) -> SurvivorFinding:
        """Find the smallest exposing input, or say whether there may be none."""
        self._covering = covering
        if site.module.path not in self._module_names:
            return SurvivorFinding()  # a script, which cannot be imported
        if self._worldly and not self._contained:
            return SurvivorFinding()  # made-up arguments must not reach real files or a real database
        entered = self._functions(line for test in site.reaching_tests for line in _flat(self._executed[test]))
        drawn = [self._draw(subject) for subject in self._subjects(entered, site)]
        reaching: list[ProbeResult] = []
        best, complete = SurvivorFinding(), True
        for plays in self._rounds(drawn, site):
            exposures, finished = self._compare(site, plays)
            reaching, complete = reaching + plays, complete and finished
            best = self._best([*filter(None, [best.exposure]), *exposures])
            if not complete or (best.exposure and not self._could_be_covered(best.exposure)):
                break
        if best.exposure:
            return self._confirmed(site, self._shrunk(site, best))
        visited = frozenset[Line]().union(*{p.route for _, plays in drawn for p in plays}, *{p.route for p in reaching})
        return SurvivorFinding(
            possibly_equivalent=bool(reaching)
            and complete
            and entered <= self._functions(visited)
            and not any(inputs.partial for inputs, _ in drawn)
            and not any(p.is_opaque or not self._worldly.isdisjoint(p.route) for p in reaching)
            and not (self._worldly and site.triggers & self._worldly)
        )

    @cached_property
    def _outline(self) -> Outline:
        return read_outline(self._codebase)

    @cached_property
    def _worldly(self) -> frozenset[Line]:
        own = set(self._module_names.values())
        return frozenset((path, n) for path in self._traced for n in impure_lines(self._modules[path].tree, own))

    def _functions(self, lines: Iterable[Line]) -> set[tuple[Path, str]]:
        modules = self._modules
        return {(path, modules[path].owners[n]) for path, n in lines if path in modules and n in modules[path].owners}

    def _subjects(self, entered: Collection[tuple[Path, str]], site: Site) -> list[Subject]:
        """Return the functions and classes through which tests came to the mutant, its own first."""
        names = {(self._module_names[path], name) for path, name in entered if path in self._module_names}
        methods = {name.rpartition(".")[2] for _, name in names if "." in name}
        groups: dict[tuple[str, str], list[Target]] = defaultdict(list)
        for target in sorted(self._outline.targets, key=lambda target: target.role is not Role.CONSTRUCTOR):
            groups[target.module, target.owner or target.name].append(target)
        subjects = [
            tuple(group)
            for (module, name), group in groups.items()
            if group[0].role in (Role.FUNCTION, Role.CONSTRUCTOR)
            and (
                any(home == module and f"{function}.".startswith(f"{name}.") for home, function in names)
                # An inherited method runs under its base's name.
                or any(t.role is Role.METHOD and t.name.rpartition(".")[2] in methods for t in group)
            )
        ]
        home, own = self._module_names[site.module.path], f"{site.edit.function}."
        subjects.sort(key=lambda subject: (subject[0].module != home, not own.startswith(f"{subject[0].name}.")))
        return subjects[:_MOST_SUBJECTS]

    def _draw(self, subject: Subject) -> Drawn:
        first = subject[0]
        if first.id not in self._drawn:
            paths = [path for path, name in self._module_names.items() if name == first.module or path in self._traced]
            trees = [file.tree for file in dict.fromkeys(self._test_files.values())]
            inputs = Inputs(
                (value for path in paths if path in self._modules for value in constants(self._modules[path].tree)),
                (value for tree in trees for value in constants(tree) if "/AC" not in str(value)),
                find_samples(trees, subject),
            )
            scenarios = []
            for _ in range(_DRAWS):
                with contextlib.suppress(NoValueError):
                    scenarios.append(inputs.scenario(subject))
            distinct = {str(scenario): scenario for scenario in scenarios}
            self._drawn[first.id] = inputs, self._play(sorted(distinct.values(), key=size))
        return self._drawn[first.id]

    def _rounds(self, drawn: Sequence[Drawn], site: Site) -> Iterator[list[ProbeResult]]:
        """Yield inputs that reach the mutant: the smallest drawn, the rest, variations around its values, edges."""
        reaching = [(inputs, one) for inputs, plays in drawn for one in plays if site.triggers & one.route]
        yield [one for _, one in reaching[:_FIRST_ROUND]]
        yield [one for _, one in reaching[_FIRST_ROUND:]]
        routes = defaultdict(list)  # a rare route through the code is varied as often as a common one
        for inputs, one in reaching or [(inputs, one) for inputs, plays in drawn for one in plays]:
            routes[one.route].append((inputs, one.scenario))
        groups, pick = list(routes.values()), random.Random(0).choice
        starts = (pick(pick(groups)) for _ in range(_VARIATIONS if groups else 0))
        varied = self._play([inputs.variation(scenario, site.edit.values) for inputs, scenario in starts])
        yield [one for one in varied if site.triggers & one.route]
        key = frozenset(routes)
        if key not in self._edges:
            self._edges[key] = find_edges(
                [pick(pick(groups))[1] for _ in range(_FIRST_ROUND if groups else 0)], self._play
            )
        yield [one for one in self._edges[key] if site.triggers & one.route]

    def _play(self, scenarios: Sequence[Scenario]) -> list[ProbeResult]:
        return [p for p in play(self._session, scenarios, traced=self._traced) if p.is_sound]

    def _compare(self, site: Site, originals: Sequence[ProbeResult]) -> tuple[list[Exposure], bool]:
        """Return the differences that the mutant makes, and whether it got through every input."""
        mutated = play(self._session, [p.scenario for p in originals], replacement=site.replacement)
        pairs = zip(originals, mutated, strict=False)
        return [_exposure(one, other) for one, other in pairs if one.outcomes != other.outcomes], len(mutated) == len(
            originals
        )

    def _best(self, exposures: Iterable[Exposure]) -> SurvivorFinding:
        """Return the smallest exposure that some rule covers, or else the smallest of all."""
        ordered = sorted(exposures, key=lambda exposure: size(exposure.scenario))
        for exposure in ordered if self._covering else ():
            if self._covering and (covered := self._covering(exposure.scenario)):
                return SurvivorFinding(exposure, covered)
        return SurvivorFinding(ordered[0] if ordered else None)

    def _could_be_covered(self, exposure: Exposure) -> bool:
        """Return whether there are rules for the exposed target, though none covers this input."""
        return self._covering is not None and self._covering(exposure.scenario) == frozenset()

    def _shrunk(self, site: Site, finding: SurvivorFinding) -> SurvivorFinding:
        for _ in range(_SHRINK_ROUNDS):
            assert finding.exposure
            proposals = list(islice(simpler(finding.exposure.scenario), _MOST_PROPOSALS))
            better = self._best([finding.exposure, *self._compare(site, self._play(proposals))[0]])
            if better == finding:
                break
            finding = better
        return finding

    def _confirmed(self, site: Site, finding: SurvivorFinding) -> SurvivorFinding:
        """Drop a finding about code with a clock or global state, unless it comes again in a process of its own."""
        if not self._worldly or not finding.exposure:
            return finding
        again, _ = self._compare(site, self._play([finding.exposure.scenario]))
        return finding if again == [finding.exposure] else SurvivorFinding()


def _exposure(original: ProbeResult, mutated: ProbeResult) -> Exposure:
    """Cut the scenario after the first call that differs."""
    pairs = list(zip(original.outcomes, mutated.outcomes, strict=False))
    step = next(n for n, (one, other) in enumerate(pairs) if one != other)
    calls = original.scenario.calls
    if mutated.outcomes == (HUNG,):  # it is not known in which call
        return Exposure(original.scenario, _clipped(original.outcomes[-1]), HUNG)
    return Exposure(Scenario(calls[: step + 1]), *map(_clipped, pairs[step]))


def _clipped(outcome: str) -> str:
    return outcome if len(outcome) <= _LONGEST_OUTCOME else outcome[: _LONGEST_OUTCOME - 1] + "…"


def _flat(lines: Lines) -> Iterable[Line]:
    return ((path, line) for path, numbers in lines.items() for line in numbers)
