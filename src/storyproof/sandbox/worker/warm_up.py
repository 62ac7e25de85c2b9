"""Work that a checkpoint does once, and that each of its forks would otherwise do before its first test."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import pytest
from _pytest.runner import call_and_report

from .code_loader import CodeLoader

_MOST_SET_UPS = 8
_STANDARD_LIBRARY = os.path.dirname(os.__file__)  # noqa: PTH120


def loaded_libraries(loader: CodeLoader) -> Iterator[str]:
    """Yield the names of the imported modules that are not the project's."""
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if type(module) is type(sys) else None
        is_library = isinstance(file, str) and ("-packages" in file or file.startswith(_STANDARD_LIBRARY))
        if is_library and not name.startswith(("__", __package__ or "")) and not loader.code_file_of(str(file)):
            yield name


def import_ahead(names: Iterable[str]) -> None:
    """Import modules that tests are known to load. One that cannot be imported yet is left for its own time."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name in names:
            if name not in sys.modules:
                with contextlib.suppress(Exception):
                    importlib.import_module(name)


def set_up_ahead(items: list[pytest.Item]) -> None:
    """Set tests up and tear them down without running them, keeping the fixtures that all of them could share.

    No test's body runs, so a fork starts with no state that its first test would not have had anyway. Nor do the
    project's fixtures of function scope: one that signs in would run much of the code, and code that has run cannot be
    swapped for a mutant.
    """
    distinct = {(item.path, *getattr(item, "fixturenames", ())): item for item in items}
    chosen = list(distinct.values())[:_MOST_SET_UPS]
    for item in chosen:
        kept = item.getparent(pytest.Module) if item is chosen[-1] else None
        names = getattr(item, "fixturenames", [])
        vars(item)["fixturenames"] = [name for name in names if not _is_own_per_test(item, name)]
        call_and_report(item, "setup", log=False)
        vars(item)["fixturenames"] = names
        call_and_report(item, "teardown", log=False, nextitem=kept or item.session)
        if hasattr(item, "_request"):  # as pytest does after a test, so that the next run makes its arguments anew
            vars(item).update(_request=False, funcargs=None)


def _is_own_per_test(item: Any, name: str) -> bool:
    """Return whether a fixture is the project's and is made for each test. A plugin's may ask for a shared one."""
    fixtures = item._fixtureinfo.name2fixturedefs.get(name, ())
    return any(
        fixture.scope == "function" and "-packages" not in getattr(inspect.getmodule(fixture.func), "__file__", "")
        for fixture in fixtures[-1:]
    )
