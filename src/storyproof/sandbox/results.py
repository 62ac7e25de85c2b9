"""What goes into the sandbox and what comes out of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

Lines: TypeAlias = Mapping[Path, frozenset[int]]


@dataclass(frozen=True)
class ProjectLayout:
    """Where the project is. Paths are absolute. Only `code_files` are measured and can be replaced.

    `overlay` gives the text of files in the project or the tests' folder that only the sandbox's copy has. With
    `redirects_tmp`, paths under `/tmp` that the project writes out lead to the sandbox's own temporary folder.
    """

    root: Path
    import_roots: tuple[Path, ...] = ()
    code_files: tuple[Path, ...] = ()
    tests: Path | None = None
    overlay: Mapping[Path, str] = field(default_factory=dict, hash=False)
    redirects_tmp: bool = False


@dataclass(frozen=True)
class Replacement:
    """Other text for one of the code files. It exists in memory only."""

    path: Path
    source: str


@dataclass(frozen=True)
class Isolation:
    """How far code is kept from the machine. `gaps` name the protections that this system cannot give."""

    on: bool
    executor: str
    summary: str
    gaps: tuple[str, ...] = ()


class Ending(StrEnum):
    """How a test or a script ended."""

    PASSED = "passed"  # its body ran to the end
    ASSERTION = "assertion"  # an assert, pytest.fail, or an expected exception that did not come
    EXCEPTION = "exception"
    SETUP_ERROR = "setup_error"  # in a fixture's set-up or tear-down
    COLLECTION_ERROR = "collection_error"
    MISSING_DEPENDENCY = "missing_dependency"
    SKIPPED = "skipped"
    TIMEOUT = "timeout"
    MEMORY = "memory"
    LIMIT = "limit"  # of output, file size or processes
    EARLY_EXIT = "early_exit"
    DENIED = "denied"


@dataclass(frozen=True)
class Problem:
    """Why something did not pass. `message` is one line; `path` and `line` are the innermost place in the project."""

    message: str
    type: str = ""
    traceback: str = ""
    path: Path | None = None
    line: int = 0
    in_code: bool = False  # whether `path` is one of the code files


@dataclass(frozen=True)
class CollectedTest:
    """A test. `id` is pytest's, relative to the tests folder; `criteria` are its `criterion` marks' arguments."""

    id: str
    path: Path
    line: int
    criteria: tuple[str, ...] = ()


@dataclass(frozen=True)
class CollectionError:
    """A file or folder that gave no tests. `file` is relative to the tests folder, and empty for all of it."""

    file: str
    ending: Ending
    problem: Problem


@dataclass(frozen=True)
class Collection:
    """The tests in their order, and the lines of the code files that ran while they were found."""

    tests: tuple[CollectedTest, ...]
    errors: tuple[CollectionError, ...] = ()
    import_lines: Lines = field(default_factory=dict)


@dataclass(frozen=True)
class RunResult:
    """One run of one test. `output` is the end of what it printed.

    `lines` are the first lines of the statements that ran for it, and `fixture_lines` those of them that only its
    fixtures ran. `import_lines` ran in imports that it began. `unfollowed` says that it started a Python in which no
    lines could be seen.
    """

    id: str
    ending: Ending
    seconds: float = 0.0
    problem: Problem | None = None
    lines: Lines = field(default_factory=dict)
    output: str = ""
    fixture_lines: Lines = field(default_factory=dict)
    import_lines: Lines = field(default_factory=dict)
    unfollowed: bool = False

    @cached_property
    def own_lines(self) -> Lines:
        """The lines that ran for its body."""
        return {path: lines - self.fixture_lines.get(path, frozenset()) for path, lines in self.lines.items()}


@dataclass(frozen=True)
class BatchResult:
    """The results of some tests, in the order asked for.

    `applied` is false if a replacement was given and its file was never loaded, so that the results say nothing
    about it. `leftovers` counts the processes that the tests left behind, and that were ended for them. `read` has
    the paths that a run with coverage opened, and `*` if it started a program or made a connection.
    """

    results: tuple[RunResult, ...]
    applied: bool = True
    leftovers: int = 0
    read: frozenset[str] = frozenset()


class StartPoint(StrEnum):
    """How much is done before a job starts. All but `COLLECTED` depart from pytest's own order of events."""

    LIBRARIES = "libraries"  # every library that the tests use is imported, and the project is not
    COLLECTED = "collected"
    SET_UP = "set up"  # the tests are collected, their libraries are imported, and their shared fixtures are made


@dataclass(frozen=True)
class FirstFailure:
    """How a search for a failing test ended: PASSED if there is none.

    `test` is the one that failed, and None also if the child hung or ended. `applied` is as in `BatchResult`. `start`
    is the kind of checkpoint that the child came from.
    """

    ending: Ending
    test: str | None = None
    applied: bool = True
    problem: Problem | None = None
    start: StartPoint = StartPoint.COLLECTED


@dataclass(frozen=True)
class ScriptResult:
    """One run of a script. `emitted` holds what it passed to `emit`, also if it did not finish."""

    ending: Ending
    value: Any = None
    emitted: tuple[Any, ...] = ()
    seconds: float = 0.0
    problem: Problem | None = None
    output: str = ""
    leftovers: int = 0
