"""Running a piece of source as a module."""

from __future__ import annotations

import linecache
import sys
import time
import types

from .problems import describe
from .sources import Sources
from .wire import Message, events

_FILE = "<script>"


def run_script(request: Message, plan: Message, sources: Sources) -> None:
    """Run the script to its end, and report its `result` or what stopped it."""
    sources.replace(request["replacement"])
    source = request["script"]
    linecache.cache[_FILE] = (len(source), None, source.splitlines(keepends=True), _FILE)
    module = sys.modules["__script__"] = types.ModuleType("__script__")
    vars(module).update(argument=request["argument"], emit=lambda value: events.emit("emitted", value=value))
    clock = time.perf_counter
    began = clock()
    try:
        exec(compile(source, _FILE, "exec", dont_inherit=True), vars(module))
        events.emit("result", seconds=clock() - began, ending="passed", value=vars(module).get("result"))
    except BaseException as error:
        events.emit("result", seconds=clock() - began, **describe(error, plan, sources))
