"""Which lines of the code files ran, and for whom."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Any

from .sources import Sources

Reached = set[tuple[str, int]]

_Cached = type(functools.lru_cache(len))


class Tracer:
    """Adds each line that runs, in any thread, to `reached`."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self.reached: Reached = set()
        self._caches: dict[Any, tuple[int, int, Reached]] = {}
        self._modules_seen = 0
        self._ours: list[dict[str, Any]] = []

    def start(self) -> None:
        """Begin, or go on after something else took the trace function."""
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def stop(self) -> None:
        """Stop tracing."""
        sys.settrace(None)
        threading.settrace(None)

    def take(self) -> Reached:
        """What was reached since the last time."""
        taken, self.reached = self.reached, set()
        return taken

    def through_caches(self, reached: Reached) -> Reached:
        """Add the lines that a test would have run if a functools cache had not remembered their answer."""
        credited = set(reached)
        for cache in set(self._find_caches()):
            hits, misses, lines = self._caches.get(cache, (0, 0, set()))
            now = cache.cache_info()
            if now.misses != misses:
                lines = lines | reached
            if now.hits != hits:
                credited |= lines
            self._caches[cache] = (now.hits, now.misses, lines)
        return credited

    def _find_caches(self) -> Iterator[Any]:
        for namespace in self._namespaces():
            for value in list(namespace.values()):
                members = list(vars(value).values()) if issubclass(type(value), type) else [value]
                for member in members:
                    inner = member.__func__ if type(member) in (staticmethod, classmethod) else member
                    if type(inner) is _Cached:
                        yield inner

    def _namespaces(self) -> list[dict[str, Any]]:
        if self._modules_seen != len(sys.modules):
            self._modules_seen = len(sys.modules)
            everything = [vars(module) for module in list(sys.modules.values()) if type(module) is type(sys)]
            self._ours = [names for names in everything if self._sources.known(names.get("__file__") or "")]
        return self._ours

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        return self._on_line if self._sources.known(frame.f_code.co_filename) else None

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            self.reached.add((frame.f_code.co_filename, frame.f_lineno))
        return self._on_line

    def by_file(self, reached: Reached) -> dict[str, list[int]]:
        """Lines as the host wants them."""
        lines: dict[str, list[int]] = {}
        for filename, line in reached:
            lines.setdefault(self._sources.known(filename) or filename, []).append(line)
        return lines
