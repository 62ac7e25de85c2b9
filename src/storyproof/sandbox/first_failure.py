"""The host's side of a search for the first failing test."""

import itertools
import signal
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias
from weakref import WeakKeyDictionary

from storyproof.sandbox.events import TEARDOWN_SECONDS
from storyproof.sandbox.executors import Checkpoint
from storyproof.sandbox.results import Ending, FirstFailure
from storyproof.sandbox.watched_child import WatchedChild, problem_of
from storyproof.sandbox.worker.protocol import Message

FunctionCases: TypeAlias = tuple[str, int, list[int]]  # a test function, how many cases it has, and those to run

_FIRST_STAGE = 4  # test functions
_MOST_PATTERNS = 400  # of the 512 that `re` keeps


@dataclass
class Shortcuts:
    """What runs of the unchanged code have shown, by which later jobs are made cheaper.

    `plain` are the test functions that can be called without pytest. `patterns` and `modules` are the regular
    expressions and the libraries that tests load. `tried_functions` have run against a mutant. `seconds_from` is the
    time that jobs from each checkpoint have taken, which tells when another checkpoint will pay for itself.
    """

    plain: frozenset[str] = frozenset()
    patterns: tuple[tuple[str, int], ...] = ()
    modules: tuple[str, ...] = ()
    most_modules: int = 0
    tried_functions: set[str] = field(default_factory=set)
    seconds_from: dict[str | None, float] = field(default_factory=lambda: defaultdict(float))
    _patterns_sent: WeakKeyDictionary[Checkpoint, int] = field(default_factory=WeakKeyDictionary)

    def learn(self, event: Message) -> None:
        """Add what a child reports."""
        self.plain |= frozenset(event["plain"])
        self.modules = tuple(dict.fromkeys([*self.modules, *event["modules"]]))
        self.most_modules = max(self.most_modules, event["module_count"])
        found = ((pattern, flags) for pattern, flags in event["patterns"])
        self.patterns = tuple(dict.fromkeys([*self.patterns, *found]))[:_MOST_PATTERNS]

    def new_patterns_for(self, checkpoint: Checkpoint | None) -> Sequence[tuple[str, int]]:
        """Return the patterns that a checkpoint has not been sent yet."""
        if checkpoint is None:
            return ()
        patterns, sent = self.patterns, self._patterns_sent.get(checkpoint, 0)
        self._patterns_sent[checkpoint] = len(patterns)
        return patterns[sent:]


def group_by_function(positions: Sequence[Message]) -> list[FunctionCases]:
    """Group consecutive tests by their function, to keep requests short."""
    runs = itertools.groupby(positions, lambda position: (position["function"], position["cases"]))
    return [(function, cases, [position["case"] for position in run]) for (function, cases), run in runs]


def split_into_stages(runs: Sequence[FunctionCases], plain: Collection[str]) -> Iterator[Sequence[FunctionCases]]:
    """Yield the first few test functions and then all, if they are many: a fresh import collects before it runs."""
    to_collect = [position for position, (function, _, _) in enumerate(runs) if function not in plain]
    if len(to_collect) > 3 * _FIRST_STAGE:
        yield runs[: to_collect[_FIRST_STAGE]]
    yield runs


def follow_first_failure(
    job: WatchedChild, ids: Sequence[str], import_timeout: float, test_timeout: float, shortcuts: Shortcuts
) -> FirstFailure | None:
    """Follow a job to its end. Return None if it asks for a fresh import."""
    job.allow(import_timeout)
    applied, failure = False, None
    while event := job.next():
        match event["event"]:
            case "needs_import":
                return None
            case "collecting":
                job.allow(import_timeout)
            case "applied":
                applied = True
            case "alive":
                job.allow(test_timeout)
            case "shortcuts":
                shortcuts.learn(event)
            case "broken":
                failure = FirstFailure(Ending(event["ending"]), None, applied)
            case "finished":
                test = None if event["index"] is None else ids[event["index"]]
                failure = FirstFailure(Ending(event["ending"]), test, applied, problem_of(event))
                job.allow(TEARDOWN_SECONDS)
    if failure:
        return failure
    out_of_cpu = hasattr(signal, "SIGPROF") and job.end().status == -signal.SIGPROF
    return FirstFailure(Ending.TIMEOUT if out_of_cpu else job.cause()[0], None, applied)
