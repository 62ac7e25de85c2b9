"""A project opened for isolated execution."""

import contextlib
import itertools
import os
import queue
import tempfile
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeVar

from storyproof.errors import BudgetError, InputError
from storyproof.files.atomic import write_error
from storyproof.files.temporary import temporary_prefix
from storyproof.sandbox import interpreters, policy
from storyproof.sandbox.events import BatchProgress, CollectionProgress, follow_script, reaches_checkpoint
from storyproof.sandbox.executors import Checkpoint, ForkServer, Launcher, PortableLauncher
from storyproof.sandbox.first_failure import (
    FunctionCases,
    Shortcuts,
    follow_first_failure,
    group_by_function,
    split_into_stages,
)
from storyproof.sandbox.results import (
    BatchResult,
    Collection,
    Ending,
    FirstFailure,
    ProjectLayout,
    Replacement,
    ScriptResult,
    StartPoint,
)
from storyproof.sandbox.slots import SET_UP, SlotResources, WorkerSlot
from storyproof.sandbox.supervisor import ResourceOwners
from storyproof.sandbox.view import remove
from storyproof.sandbox.view_plan import plan_view
from storyproof.sandbox.worker.protocol import FIRST_IMPORT, Message
from storyproof.settings.sandbox import SandboxSettings

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_AHEAD_PER_SLOT = 128  # enough to keep the other slots busy while one waits for a time-out
# A file gets a checkpoint of its own once its mutants have taken as long as this many collections.
_COLLECTIONS_BEFORE_OWN_CHECKPOINT = 3
_CHECKPOINTS: dict[StartPoint, Iterable[tuple[StartPoint, str | None]]] = {
    StartPoint.LIBRARIES: [(StartPoint.LIBRARIES, FIRST_IMPORT)],
    StartPoint.COLLECTED: [(StartPoint.COLLECTED, None)],
    StartPoint.SET_UP: [(StartPoint.SET_UP, SET_UP)],
}


class Session:
    """Collects a project's tests once, and runs tests and scripts in isolated children. Any thread may call it."""

    def __init__(
        self, python: Path, layout: ProjectLayout, settings: SandboxSettings, *, modules: bool = False
    ) -> None:
        """Prepare a session. With `modules`, it serves `call_module` and nothing else."""
        self._modules = modules
        self.isolation = policy.isolation(settings)
        self.workers = policy.worker_count(settings)
        self._python, self._layout, self._settings = python, layout, settings
        self._environment = policy.environment(settings, python, os.environ)
        self._cancel = threading.Event()
        self._collecting, self._learning = threading.Lock(), threading.Lock()
        self._collection: Collection | None = None
        self._collection_seconds = 0.0
        self._avoided_files: list[str] = []
        self._case_positions: dict[str, Message] = {}
        self._shortcuts = Shortcuts()
        self._server: ForkServer | None = None
        self._slots: queue.LifoQueue[WorkerSlot] = queue.LifoQueue()  # the last used has most checkpoints
        self._resources = contextlib.ExitStack()

    def __enter__(self) -> Self:
        interpreter = interpreters.inspect_interpreter(self._python, self._environment)
        self._python = interpreter.path  # a version manager's shim would choose again in another folder
        lent_by_package = interpreters.files_to_lend(interpreter) if self._layout.tests else {}
        lent = [file for files in lent_by_package.values() for file in files]
        with contextlib.ExitStack() as resources:
            try:
                folder = Path(tempfile.mkdtemp(prefix=temporary_prefix())).resolve()
                resources.callback(remove, folder)
                interpreters.link_lent_files(lent, folder / "lent")
                self._plan = policy.build_plan(
                    self._layout, self._settings, self.isolation.on, folder, lent, self._modules
                )
                if self.isolation.executor == "fork":
                    self._server = ForkServer(self._python, self._environment, self._plan)
                    resources.callback(self._server.close)
                view_plan = plan_view(self._plan, self._layout.overlay)
                shared = SlotResources(
                    self._plan,
                    self._settings,
                    self._new_launcher,
                    view_plan,
                    ResourceOwners(),
                    self._cancel,
                    self._layout.redirects_tmp,
                )
                for number in range(self.workers):
                    self._slots.put(WorkerSlot(folder / str(number), shared))
            except OSError as error:
                raise write_error(Path(error.filename or "the temporary folder"), error) from error
            resources.callback(self._close_slots)
            self._resources = resources.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @property
    def layout(self) -> ProjectLayout:
        """Where the project is on this machine."""
        return self._layout

    def collect(self) -> Collection:
        """Collect the tests, once. A file whose import fails, hangs or ends the process affects no other file."""
        if self._layout.tests is None:
            raise ValueError("the sandbox was opened without tests")
        with self._collecting:
            if self._collection is None:
                progress = CollectionProgress(self._settings.collection_timeout)
                with self._take_slot() as slot:
                    while progress.collection is None:
                        began = time.monotonic()
                        request = {"report": True, "pause_before": None, "avoid": progress.avoid}
                        slot.warm_up(request, progress.follow)
                        self._collection_seconds = time.monotonic() - began
                self._avoided_files, self._case_positions = progress.avoid, _find_case_positions(progress.collection)
                self._collection = progress.collection
            return self._collection

    def run(
        self,
        ids: Sequence[str],
        *,
        replacement: Replacement | None = None,
        coverage: bool = False,
        stop_early: bool = False,
        timeout: float | Mapping[str, float] | None = None,
    ) -> BatchResult:
        """Run tests in this order in a new child, and in another after any that ends it. `timeout` is per test."""
        self.collect()
        if unknown := [name for name in ids if name not in self._case_positions]:
            raise ValueError(f"{unknown[0]} was not collected")
        usual = timeout if isinstance(timeout, int | float) else self._settings.timeout
        limits = {name: timeout.get(name, usual) if isinstance(timeout, Mapping) else usual for name in ids}
        progress = BatchProgress(
            ids, limits, self._import_timeout(replacement, max(limits.values(), default=0)), stop_early
        )
        request = {
            "coverage": coverage,
            "stop_early": stop_early,
            "avoid": self._avoided_files,
            **self._replacement_message(replacement),
        }
        began = time.monotonic()
        with self._take_slot() as slot:
            while progress.pending:
                checkpoint = None if progress.needs_import else self._checkpoint_for(slot, None)
                with slot.job(
                    {**request, "tests": [self._case_positions[name] for name in progress.pending]}, checkpoint
                ) as job:
                    progress.follow(job)
        self._shortcuts.seconds_from[None] += time.monotonic() - began
        applied = replacement is None or progress.applied
        return BatchResult(tuple(progress.results), applied, progress.leftovers, frozenset(progress.read))

    def find_first_failure(
        self,
        ids: Sequence[str],
        *,
        replacement: Replacement | None = None,
        timeout: float,
        cpu_seconds: float,
        direct: bool = True,
        at_import: bool = False,
        explain: bool = False,
        start: StartPoint = StartPoint.COLLECTED,
    ) -> FirstFailure:
        """Run tests in this order until one fails. It says less than `run`, and costs far less for each test.

        Both limits are per test. With `direct`, plain test functions are called without pytest's protocol, and a mutant
        may get any start; the unchanged code gets `start`. `at_import` says that the replaced code runs at import,
        which spares finding that out. With `explain`, the failure comes with its problem.
        """
        self.collect()
        if lost := [name for name in ids if name not in self._case_positions]:  # the ids may come from another machine
            return FirstFailure(Ending.COLLECTION_ERROR, lost[0], applied=False)
        shortcuts = self._shortcuts
        if direct and replacement:
            with self._learning:
                if not shortcuts.modules:  # one run without a mutant shows what the tests load
                    self.find_first_failure(ids[:1], timeout=timeout, cpu_seconds=cpu_seconds)
        runs, plain = (
            group_by_function([self._case_positions[name] for name in ids]),
            shortcuts.plain if direct else frozenset(),
        )
        shortcuts.tried_functions.update(function for function, _, _ in runs if function not in plain)
        request = {"direct": direct, "plain": [*plain], "cpu_seconds": cpu_seconds, "avoid": self._avoided_files}
        request |= {
            "explain": explain,
            "most_modules": shortcuts.most_modules,
            **self._replacement_message(replacement),
        }
        import_timeout = self._import_timeout(replacement, timeout)

        def try_from(
            slot: WorkerSlot, start: StartPoint, key: str | None, runs: Sequence[FunctionCases]
        ) -> FirstFailure | None:
            checkpoint, began = self._checkpoint_for(slot, key) if direct or not key else None, time.monotonic()
            if checkpoint is None and start is StartPoint.SET_UP:
                return None
            with slot.job(
                {**request, "runs": runs, "patterns": shortcuts.new_patterns_for(checkpoint)}, checkpoint
            ) as job:
                failure = follow_first_failure(job, ids, import_timeout, timeout, shortcuts)
            shortcuts.seconds_from[str(replacement.path) if key and replacement else key] += time.monotonic() - began
            return failure and replace(failure, start=start)

        with self._take_slot() as slot:
            for kind, key in self._start_points(replacement, at_import, direct) if replacement else _CHECKPOINTS[start]:
                failure = None
                for stage in split_into_stages(runs, plain) if key else [runs]:
                    failure = try_from(slot, kind, key, stage)
                    if failure is None or failure.ending is not Ending.PASSED:
                        break
                if failure:
                    return failure
        return FirstFailure(Ending.COLLECTION_ERROR, applied=False)

    def _start_points(
        self, mutant: Replacement, at_import: bool, direct: bool
    ) -> Iterator[tuple[StartPoint, str | None]]:
        """Yield the checkpoints from which a mutant may be tried, the one with most work done first.

        Reaching a checkpoint costs about as much as a collection, so it is done only once as much time has been spent
        without it.
        """
        shortcuts, path, cost = self._shortcuts, str(mutant.path), self._collection_seconds
        if not (at_import and mutant.path in self.collect().import_lines):
            if direct and shortcuts.tried_functions and shortcuts.seconds_from[None] > cost:
                yield StartPoint.SET_UP, SET_UP
            yield StartPoint.COLLECTED, None
        is_first = len(self.collect().import_lines) == 1
        key = (
            path
            if shortcuts.seconds_from[path] > _COLLECTIONS_BEFORE_OWN_CHECKPOINT * cost and not is_first
            else FIRST_IMPORT
        )
        yield StartPoint.LIBRARIES if direct else StartPoint.COLLECTED, key

    def run_script(
        self,
        source: str,
        argument: Any = None,
        *,
        replacement: Replacement | None = None,
        timeout: float | None = None,
        trusted: bool = True,
    ) -> ScriptResult:
        """Run source as a module that has `argument` and `emit`. Its global `result` comes back, through JSON."""
        if not trusted:
            self.require_isolation()
        request = {"script": source, "argument": argument, "trusted": trusted, **self._replacement_message(replacement)}
        with self._take_slot() as slot, slot.job(request) as job:
            return follow_script(job, self._settings.timeout if timeout is None else timeout)

    def call_module(self, source: str, argument: Any, timeout: float) -> ScriptResult:
        """Call `main(argument, emit, explain)` of a module of ours, in a child that may run a model's code."""
        with self._take_slot() as slot, slot.job({"module": source, "argument": argument, "trusted": False}) as job:
            return follow_script(job, timeout)

    def require_isolation(self) -> None:
        """Refuse to run a model's code without isolation, unless the user has turned it off."""
        if not (self.isolation.on or self._settings.mode == "off"):
            raise InputError(
                "sandbox_needed",
                f"code that a model wrote was not run, since {self.isolation.summary}; accept that with --sandbox off",
            )

    def map(self, work: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
        """Yield `work(item)` for each item, in order. Every slot is kept busy, and few items are taken ahead."""
        source = iter(items)
        pool = ThreadPoolExecutor(self.workers)
        try:
            ahead: deque[Future[Answer]] = deque()
            while True:
                room = _AHEAD_PER_SLOT * self.workers - len(ahead)
                ahead.extend(pool.submit(work, item) for item in itertools.islice(source, room))
                if not ahead:
                    return
                yield ahead.popleft().result()
        except KeyboardInterrupt:
            self._cancel.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)

    def _import_timeout(self, replacement: Replacement | None, per_test: float) -> float:
        """Return the seconds allowed for imports. A mutant that loops at import gets less than a first import does."""
        usual = self._settings.collection_timeout
        return min(usual, 1 + 5 * self._collection_seconds + per_test) if replacement else usual

    def _checkpoint_for(self, slot: WorkerSlot, key: str | None) -> Checkpoint | None:
        """Return a slot's checkpoint, or None if it cannot have it.

        A new one imports the libraries that the tests are known to load.
        """
        if self._server is None:
            return None
        if slot.has_tried(key):
            return slot.checkpoint(key)
        shortcuts = self._shortcuts
        request = {
            "pause_before": key,
            "avoid": self._avoided_files,
            "test_files": sorted({str(test.path) for test in self.collect().tests}) if key else [],
            "modules": shortcuts.modules,
            "set_up": sorted(shortcuts.tried_functions) if key == SET_UP else [],
        }
        slot.warm_up(request, lambda job: reaches_checkpoint(job, self._settings.collection_timeout))
        return slot.checkpoint(key)

    def _replacement_message(self, replacement: Replacement | None) -> Message:
        if replacement is None:
            return {"replacement": None}
        if str(replacement.path) not in self._plan["code_files"]:
            raise ValueError(f"{replacement.path} is not one of the code files")
        return {"replacement": {"path": str(replacement.path), "source": replacement.source}}

    def _new_launcher(self, scratch: Path, supervise: Callable[[int], None]) -> Launcher:
        if self._server:
            return self._server.launcher(scratch, supervise)
        return PortableLauncher(self._python, self._environment, self._plan, scratch)

    @contextlib.contextmanager
    def _take_slot(self) -> Iterator[WorkerSlot]:
        if self._cancel.is_set():
            raise BudgetError("cancelled", "the run was cancelled")
        slot = self._slots.get()
        try:
            yield slot
        finally:
            self._slots.put(slot)

    def _close_slots(self) -> None:
        self._cancel.set()
        slots = [self._slots.get() for _ in range(self.workers)]
        for slot in slots:
            slot.close()
            self._slots.put(slot)


def _find_case_positions(collection: Collection) -> dict[str, Message]:
    """Return each test's place among the cases of its function, by which it is found if its id changes."""
    functions = defaultdict(list)
    for test in collection.tests:
        file, _, name = test.id.partition("::")
        functions[test.path, f"{file}::{name.partition('[')[0]}"].append(test.id)
    return {
        name: {"id": name, "function": function, "case": case, "cases": len(names)}
        for (_, function), names in functions.items()
        for case, name in enumerate(names)
    }
