"""Notes which tests are marked and how each ends, in plain values that xdist can carry to its controller."""

from collections.abc import Generator
from typing import Any, TypedDict

import pytest

from storyproof.domain.verdicts import Outcome

KEY = "storyproof"  # of a worker's output, and the attribute of a test's report


class Marked(TypedDict):
    """A marked test. `name` is the part of its id after its file."""

    path: str
    name: str
    criteria: list[str]


class Watcher:
    """The part of the plugin that lives where the tests are collected and run."""

    def __init__(self) -> None:
        self._items: list[pytest.Item] = []

    def marked(self) -> dict[str, Marked]:
        """Every marked test by its node id, deselected ones too."""
        return {
            item.nodeid: Marked(path=str(item.path), name=_name(item), criteria=criteria)
            for item in self._items
            if (criteria := _criteria(item))
        }

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._items.append(item)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Go by the exception, and not by the report, which `xfail` turns round."""
        report = yield
        if call.excinfo:
            setattr(report, KEY, [_outcome(call.excinfo.value, call.when).value, call.excinfo.exconly()[:1000]])
        elif call.when == "call" and (report.passed or "XPASS" in report.longreprtext):
            setattr(report, KEY, [Outcome.PASSED.value, ""])
        return report

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        output: dict[str, Any] = getattr(session.config, "workeroutput", {})
        output[KEY] = self.marked()


def _criteria(item: pytest.Item) -> list[str]:
    given = [value for mark in item.iter_markers("criterion") for value in (*mark.args, *mark.kwargs.values())]
    names = (str(one) for value in given for one in (value if isinstance(value, list | tuple) else [value]))
    return list(dict.fromkeys(names))


def _name(item: pytest.Item) -> str:
    return "::".join([*(node.name for node in item.listchain() if isinstance(node, pytest.Class)), item.name])


def _outcome(error: BaseException, phase: str) -> Outcome:
    if isinstance(error, pytest.skip.Exception) and str(error).startswith("could not import"):
        return Outcome.BLOCKED
    if isinstance(error, pytest.skip.Exception | pytest.xfail.Exception):
        return Outcome.SKIPPED
    never_awaited = isinstance(error, pytest.fail.Exception) and str(error).startswith("async def function")
    if phase != "call" or never_awaited or isinstance(error, ModuleNotFoundError | SystemExit):
        return Outcome.BLOCKED
    return Outcome.FAILED
