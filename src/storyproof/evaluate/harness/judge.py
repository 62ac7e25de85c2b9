"""Runs one program against its task's tests, and measures its time and coverage."""

from __future__ import annotations

import importlib
import linecache
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from types import CodeType, FrameType, ModuleType
from typing import Any

PROGRAM, TESTS = "<solution>", "<tests>"
_CHEAP_EVENTS = 1500  # traced while the clock runs: well under a millisecond
_COVERAGE_SECONDS = 2.0
_GRACE_SECONDS = 0.5
_OURS = globals()

Facts = dict[str, Any]
Emit = Callable[[Facts], None]
Explain = Callable[[BaseException], Facts]


class _Covered(BaseException):
    """Every line has been seen, so the run that only measures coverage can stop."""


class _Tracer:
    """Strikes off lines as they run. It leaves when none is missing, or after `events` events."""

    def __init__(self, missing: set[int], events: int | None) -> None:
        self.missing, self._events = missing, events
        self._stopped = self.gave_up = False

    def __call__(self, frame: FrameType, event: str, argument: object) -> _Tracer | None:
        if frame.f_globals is _OURS:
            return None
        generated = frame.f_code.co_filename == PROGRAM
        if generated and event == "line":
            self.missing.discard(frame.f_lineno)
        if self._events is None:
            if not self.missing:
                raise _Covered
        else:
            self._events -= 1
            if self._events < 0 or not self.missing:
                sys.settrace(None)
                return None
        return self if generated else None

    def start(self) -> None:
        if "threading" in sys.modules:
            sys.modules["threading"].settrace(self)
        sys.settrace(self)

    def stop(self) -> None:
        if not self._stopped:
            self._stopped, self.gave_up = True, bool(self.missing) and sys.gettrace() is not self
            sys.settrace(None)


def main(job: Facts, emit: Emit, explain: Explain) -> Facts:
    """Judge `program`, whose generated part begins at line `first`. `stage` tells how far it came."""
    for package in job["requires"]:
        try:
            importlib.import_module(package)
        except Exception as error:
            return {"stage": "requires", "package": package, **explain(error)}
    try:
        program = compile(job["program"], PROGRAM, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return {"stage": "compile", **explain(error)}
    tests = compile(job["tests"], TESTS, "exec", dont_inherit=True, optimize=0)
    lines = {line for line in _lines(program, job["first"]) if line >= job["first"]} if job["first"] else set()
    tracer = _Tracer(set(lines), _CHEAP_EVENTS)
    _limit(job["timeout"], lambda: emit({"stage": "timeout"}))
    facts = _attempt(job, program, tests, tracer, explain)
    _limit(0)
    if tracer.gave_up:
        # Tracing to the end would have slowed the run that was timed, so coverage gets a run of its own.
        emit(facts)
        _limit(_COVERAGE_SECONDS)
        _attempt(job, program, tests, _Tracer(tracer.missing, None), lambda error: {})
        _limit(0)
    return {**facts, "lines": len(lines), "missing": sorted(tracer.missing)}


def _attempt(job: Facts, program: CodeType, tests: CodeType, tracer: _Tracer, explain: Explain) -> Facts:
    module = sys.modules["solution"] = ModuleType("solution")
    names, stage = vars(module), "load"
    clock, cpu_clock = time.perf_counter, time.process_time
    began, cpu_began = clock(), 0.0
    tracer.start()
    try:
        exec(program, names)
        if job["entry_point"] and job["entry_point"] not in names:
            return {"stage": "undefined"}
        stage, cpu_began = "tests", cpu_clock()
        exec(tests, names)
        return {"stage": "passed", "seconds": clock() - began, "cpu_seconds": cpu_clock() - cpu_began}
    except BaseException as error:
        tracer.stop()
        seconds = clock() - began
        for name, source in ((PROGRAM, job["program"]), (TESTS, job["tests"])):
            linecache.cache[name] = (len(source), None, source.split("\n"), name)
        return {"stage": stage, "seconds": seconds, "test_line": _test_line(error), **explain(error)}
    finally:
        tracer.stop()


def _test_line(error: BaseException) -> int:
    line, entry = 0, error.__traceback__
    while entry:
        if entry.tb_frame.f_code.co_filename == TESTS:
            line = entry.tb_lineno
        entry = entry.tb_next
    return line


def _lines(code: CodeType, first: int) -> Iterator[int]:
    """The lines that can run, but for those of a prompt's function that the generated code defines again."""
    if hasattr(code, "co_lines"):
        yield from (line for _, _, line in code.co_lines() if line)
    else:
        import dis

        yield from (line for _, line in dis.findlinestarts(code) if line)
    inner = [constant for constant in code.co_consts if type(constant) is CodeType]
    last = {each.co_name: each for each in inner}
    for each in inner:
        if each.co_firstlineno >= first or last[each.co_name] is each or each.co_name.startswith("<"):
            yield from _lines(each, first)


def _limit(seconds: float, on_expiry: Callable[[], None] = lambda: None) -> None:
    """End this process after `seconds`, not counting time in the queue for a core. 0 lifts the limit."""
    if not hasattr(signal, "setitimer"):
        return
    began, clock = time.monotonic(), time.monotonic

    def ring(number: int, frame: FrameType | None) -> None:
        left = seconds - (clock() - began - _queued())
        if left <= 0:
            on_expiry()
            os._exit(1)
        signal.setitimer(signal.ITIMER_REAL, max(left, 0.01))

    if seconds:
        signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    # No handler runs during one long call into C, and this signal needs none to end the process.
    signal.setitimer(signal.ITIMER_PROF, seconds and seconds + _GRACE_SECONDS)


def _queued() -> float:
    try:
        with open("/proc/self/schedstat", "rb") as figures:  # noqa: PTH123
            return int(figures.read().split()[1]) / 1e9
    except (OSError, IndexError):
        return 0.0
