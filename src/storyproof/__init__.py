"""storyproof turns a user story into tests and gives each acceptance criterion a verdict.

The names in `__all__` are the whole public API. Every submodule is private.

pytest loads this package for its plugin, and is told here to leave it as it is: PYTEST_DONT_REWRITE
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from storyproof.domain.verdicts import Verdict
    from storyproof.errors import StoryproofError
    from storyproof.formats.reports.evaluation import Evaluation
    from storyproof.formats.reports.report import Report
    from storyproof.workspace.api import Workspace

__all__ = ["Evaluation", "Report", "StoryproofError", "Verdict", "Workspace"]

# Imported on first use, so that the command line starts quickly.
_HOMES = {
    "Evaluation": "formats.reports.evaluation",
    "Report": "formats.reports.report",
    "StoryproofError": "errors",
    "Verdict": "domain.verdicts",
    "Workspace": "workspace.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
