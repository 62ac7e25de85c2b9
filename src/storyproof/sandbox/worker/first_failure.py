"""Finds the first test that fails, as cheaply as is safe."""

from __future__ import annotations

import collections
import functools
import itertools
import logging
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Union

import pytest
from _pytest.outcomes import Skipped
from _pytest.warnings import catch_warnings_for_item

from . import regex_cache, warm_up
from .code_loader import CodeLoader
from .plain_tests import Call, allows_direct_calls, call_of, cases_of, need_no_collection, raise_soft_failures
from .protocol import Message, events
from .runner_plugin import RunnerPlugin

Step = Union[pytest.Item, Call, None]  # noqa: UP007 - Python 3.9; None stands for a test that is gone

_HEARTBEAT_SECONDS = 0.2
_clock = [time.monotonic]  # out of the sight of libraries that freeze time by patching modules' names


class _FormattingHandler(logging.Handler):
    """Formats each record, as pytest does: a log message that does not fit its arguments fails the test."""

    def emit(self, record: logging.LogRecord) -> None:
        self.format(record)


class FirstFailureRunner:
    """Runs tests until one fails, and reports only that. `modules` are the imported test files, by name."""

    def __init__(
        self,
        config: pytest.Config,
        runner: Callable[[], RunnerPlugin],
        items: dict[str, pytest.Item],
        modules: dict[str, Any],
        explain: Callable[[BaseException], Message],
        loader: CodeLoader,
    ) -> None:
        self._config, self._runner, self._items, self._modules = config, runner, items, modules
        self._explain, self._loader = explain, loader
        self._functions: dict[str, list[pytest.Item]] = collections.defaultdict(list)
        for name, item in items.items():
            self._functions[function_of(name)].append(item)
        self._calls: dict[pytest.Item, Call | None] = {}
        self._plain: list[str] | None = None

    def warm_up(self) -> None:
        """Do once what every fork would otherwise do."""
        if self._plain is None:
            self._plain = sorted(need_no_collection(self._functions)) if self._allows_direct_calls else []
            for item in self._items.values():
                self._step(item)
            if self._allows_direct_calls:
                self._filters  # noqa: B018

    def run(self, request: Message) -> None:
        """Emit the index and the ending of the first failure. A run without a mutant also reports `Shortcuts`."""
        if request["replacement"] is None:
            self.warm_up()
        steps, ahead = itertools.tee(self._steps(request))
        following = itertools.islice((step for _, step in ahead if isinstance(step, pytest.Item)), 1, None)
        outcome: Message = {"index": None, "ending": "passed"}
        last_heartbeat = 0.0
        for index, step in steps:
            if _clock[0]() - last_heartbeat > _HEARTBEAT_SECONDS:
                events.emit("alive")
                last_heartbeat = _clock[0]()
            _allow_cpu(request["cpu_seconds"])
            if isinstance(step, pytest.Item):
                step.session._setupstate.teardown_exact(step)  # a checkpoint may have set another file up
                result = self._runner().run_one(step, next(following, None))
            else:
                result = self._call(step, request["explain"]) if step else {"ending": "collection_error"}
            if result["ending"] not in ("passed", "skipped"):
                outcome = {"index": index, **result}
                break
        _allow_cpu(0)
        self._loader.report_applied()
        if request["replacement"] is None:
            modules = [*warm_up.loaded_libraries(self._loader)] if len(sys.modules) > request["most_modules"] else []
            found = {"plain": self._plain, "patterns": regex_cache.compiled(), "modules": modules}
            events.emit("shortcuts", module_count=len(sys.modules), **found)
        events.emit("finished", **outcome)
        if self._items:
            self._runner().finish()

    def _steps(self, request: Message) -> Iterator[tuple[int, Step]]:
        """Find each test by its place among its function's cases, since a case's id may hold a mutated value."""
        start = 0
        known: dict[str, list[Step]] = {}
        for function, count, cases in request["runs"]:
            is_new = function not in known
            steps = known[function] = self._cases(function, request) if is_new else known[function]
            if not steps:
                yield start, None
            elif len(steps) == count:
                yield from ((start + offset, steps[case]) for offset, case in enumerate(cases))
            elif is_new:  # the mutant changed the table that the cases come from
                yield from ((start, step) for step in steps)
            start += len(cases)

    def _cases(self, function: str, request: Message) -> list[Step]:
        if function in self._functions:
            return [self._step(item) if request["direct"] else item for item in self._functions[function]]
        file, _, name = function.partition("::")
        test: Any = getattr(self._modules.get(file), name, None)
        cases = cases_of(test) if test and function in request["plain"] else None
        return [functools.partial(test, **case) for case in cases or ()]

    def _step(self, item: pytest.Item) -> Step:
        if item not in self._calls:
            self._calls[item] = call_of(item) if self._allows_direct_calls else None
        return self._calls[item] or item

    def _call(self, call: Call, explain: bool) -> Message:
        logging.root.addHandler(_FORMATTING)
        try:
            with warnings.catch_warnings(record=True):
                warnings.filters[:] = self._filters  # type: ignore[index]
                call()
            raise_soft_failures()
        except BaseException as error:
            if isinstance(error, Skipped) or type(error).__name__ == "SkipTest":
                return {"ending": "skipped"}
            return self._explain(error) if explain else {"ending": "exception"}
        finally:
            logging.root.removeHandler(_FORMATTING)
        return {"ending": "passed"}

    @functools.cached_property
    def _allows_direct_calls(self) -> bool:
        return allows_direct_calls(self._config)

    @functools.cached_property
    def _filters(self) -> list[Any]:
        """The warning filters that pytest sets for a test without marks."""
        with catch_warnings_for_item(self._config, self._config.hook, "runtest", None):
            return list(warnings.filters)


_FORMATTING = _FormattingHandler()


def function_of(test_id: str) -> str:
    """Return a test's id without its case."""
    file, _, name = test_id.partition("::")
    return f"{file}::{name.partition('[')[0]}"


def _allow_cpu(seconds: float) -> None:
    """End this process once it has computed for so long, however busy the machine is. Zero lifts the limit."""
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_PROF, seconds)
