"""Tries every mutant of a project against its tests."""

import contextlib
import itertools
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

from storyproof.domain.progress import OnProgress, Progress, silent
from storyproof.domain.verdicts import MutantStatus
from storyproof.errors import InputError, MachineError
from storyproof.formats.changes import changes_since
from storyproof.formats.python import find_code
from storyproof.formats.reports.mutants import MutantEntry, MutationReport
from storyproof.sandbox import Collection, Ending, Layout, Result, Session, find_python
from storyproof.sandbox.cluster import Cluster
from storyproof.sandbox.interpreters import installed
from storyproof.sandbox.project_files import project_files
from storyproof.settings.sandbox import SandboxSettings
from storyproof.verify.baseline import one_line
from storyproof.verify.engine import without_tests
from storyproof.verify.reach import parse_code
from storyproof.verify.survey.judging import Docket, Edit, Judge, Ruling
from storyproof.verify.survey.memory import Fingerprints, Memory
from storyproof.verify.survey.subjects import Subject, find_subjects

_DOCKET_SIZE = 24
_TRACING_SLOWDOWN = 5
_NAMED = 3  # tests in a warning


@dataclass(frozen=True)
class Scope:
    """Which mutants to try, and for how long. `fresh` reuses no result."""

    changed_since: str | None = None
    seconds: float | None = None
    limit: int | None = None
    fresh: bool = False


def survey(
    *,
    code: Path,
    tests: Path,
    project_root: Path,
    home: Path,
    python: Path | None,
    sandbox: SandboxSettings,
    scope: Scope,
    executor: str | None = None,
    on_progress: OnProgress = silent,
) -> MutationReport:
    """Give each mutant of `code` its status. Results are remembered under `home`, also if the run is interrupted."""
    if not tests.exists():
        raise InputError("tests_not_found", f"{tests} does not exist; give --tests a file or a folder of pytest tests")
    tests, project_root = tests.resolve(), project_root.resolve()
    codebase = find_code(code)
    changes = changes_since(scope.changed_since, codebase.path) if scope.changed_since else None
    layout = Layout(project_root, codebase.roots, without_tests(codebase, tests), tests)
    python = find_python(project_root, python)
    files = project_files(layout, without=[home])
    memory = Memory(home / "cache" / "mutants.json")

    with contextlib.ExitStack() as resources:
        cluster = resources.enter_context(Cluster(executor, sandbox, layout, files)) if executor else None
        session = resources.enter_context(Session(python, layout, sandbox))
        on_progress(Progress("Running tests", 0, 1, "runs"))
        collection = session.collect()
        results = session.run(
            [test.id for test in collection.tests], coverage=True, timeout=_TRACING_SLOWDOWN * sandbox.timeout
        ).results
        passing = {t: r for t, r in zip(collection.tests, results, strict=True) if r.ending is Ending.PASSED}
        left_out = list(_left_out(collection, results))
        if not passing:
            reason = left_out[0] if left_out else f"{len(results)} were skipped" if results else "pytest finds none"
            raise InputError("no_passing_tests", f"no test in {tests} passes ({reason}); make them pass under pytest")
        on_progress(Progress("Running tests", 1, 1, "runs"))

        modules, unparsed = parse_code(layout.code_files)
        executed = {test.id: result.lines for test, result in passing.items()}
        subjects = list(find_subjects(modules, executed, collection.import_lines))
        if changes:
            subjects = [s for s in subjects if changes.touch(s.module.path, s.mutant.lines)]
        subjects = _spread(subjects, scope.limit)
        surroundings = repr((version("storyproof"), installed(python), sandbox.model_dump(exclude={"workers"})))
        lines = {test: result.lines for test, result in passing.items()}
        fingerprints = Fingerprints(layout, files, modules, lines, collection.import_lines, surroundings)
        keys = {place: fingerprints.of(subject) for place, subject in enumerate(subjects) if subject.tests}
        reused = {} if scope.fresh else {place: r for place, key in keys.items() if (r := memory.recall(key))}

        groups = _groups(subjects, [place for place in keys if place not in reused])
        numbers = {path: number for number, path in enumerate(layout.code_files)}
        judge = Judge(
            tests=list(executed),
            slowest=max(result.seconds for result in passing.values()),
            sources={numbers[path]: module.text for path, module in modules.items()},
            deadline=time.time() + scope.seconds if scope.seconds else None,
        )
        dockets = (_docket([subjects[place] for place in group], numbers) for group in groups)
        answers = cluster.map(judge, dockets) if cluster else session.map(partial(judge, session), dockets)
        rulings = dict(reused)
        resources.callback(memory.save)
        for group, answer in zip(groups, answers, strict=True):
            for place, ruling in zip(group, answer, strict=False):
                rulings[place] = ruling
                memory.note(keys[place], ruling)
            on_progress(Progress("Trying mutants", len(rulings), len(keys), "mutants"))
        isolated = session.isolation.on and (cluster is None or cluster.isolation.on)

    obstacles = Counter(ruling.obstacle for ruling in rulings.values() if ruling.obstacle)
    if obstacles and obstacles.total() == len(keys):
        remedy = "give the workers the project's packages" if cluster else "see that the tests pass on every run"
        raise MachineError("no_mutant_tried", f"no mutant could be tried: {next(iter(obstacles))}; {remedy}")
    warnings = [*codebase.warnings, *unparsed.values(), *left_out]
    warnings += (f"{count} mutants have no status: {obstacle}" for obstacle, count in obstacles.items())
    if late := len(keys) - len(rulings):
        warnings.append(f"{late} mutants were not tried in the time given; the next run goes on with them")
    rulings |= {place: Ruling(MutantStatus.UNCOVERED) for place in range(len(subjects)) if place not in keys}
    entries = tuple(
        _entry(subjects[place], ruling.status, ruling.killer, place in reused, project_root)
        for place, ruling in sorted(rulings.items())
        if ruling.status
    )
    return MutationReport(
        mutants=entries, untried=len(subjects) - len(entries), isolated=isolated, warnings=tuple(warnings)
    )


def _left_out(collection: Collection, results: Sequence[Result]) -> Iterator[str]:
    for error in collection.errors:
        if error.ending is not Ending.SKIPPED:
            yield f"{error.file or 'the tests'} could not be collected: {one_line(error.problem)}"
    failed = [result for result in results if result.ending not in (Ending.PASSED, Ending.SKIPPED)]
    for result in failed[:_NAMED]:
        reason = one_line(result.problem) if result.problem else result.ending
        yield f"{result.id} is left out, since it does not pass on the unchanged code: {reason}"
    if len(failed) > _NAMED:
        yield f"{len(failed) - _NAMED} more tests are left out for not passing"


def _spread(subjects: list[Subject], limit: int | None) -> list[Subject]:
    """At most `limit` of them, at even intervals."""
    if limit is None or limit >= len(subjects):
        return subjects
    return [subjects[step * len(subjects) // limit] for step in range(limit)]


def _groups(subjects: Sequence[Subject], places: Iterable[int]) -> list[list[int]]:
    """Split the places into runs that lie in one function, none longer than a docket."""
    groups = []
    for _, run in itertools.groupby(places, lambda at: (subjects[at].module, subjects[at].mutant.function)):
        members = list(run)
        groups += [members[start : start + _DOCKET_SIZE] for start in range(0, len(members), _DOCKET_SIZE)]
    return groups


def _docket(subjects: Sequence[Subject], numbers: dict[Path, int]) -> Docket:
    edits = tuple(Edit(s.mutant.start, s.mutant.end, s.mutant.text, s.tests, s.at_import) for s in subjects)
    return Docket(numbers[subjects[0].module.path], edits)


def _entry(subject: Subject, status: MutantStatus, killer: str | None, reused: bool, root: Path) -> MutantEntry:
    path, mutant = subject.module.path, subject.mutant
    return MutantEntry(
        file=(path.relative_to(root) if path.is_relative_to(root) else path).as_posix(),
        line=mutant.line,
        status=status,
        function=mutant.function,
        diff=mutant.diff,
        killer=killer,
        reused=reused,
    )
