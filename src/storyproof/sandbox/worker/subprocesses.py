"""Follows the code into the Python processes that a test starts, so that they have its probes and its mutant too.

Such a process finds a `sitecustomize` of ours first on its path, which loads this package and calls `follow`.
"""

from __future__ import annotations

import atexit
import builtins
import contextlib
import functools
import importlib
import json
import os
import re
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

from . import probes, view
from .code_loader import MUTANT_FILE, CodeLoader
from .protocol import Message
from .reads import Reads

_FOLDER = "cache/startup"
_START_UP = """
import sys
if sys.version_info >= (3, 9):
    from importlib import import_module, util
    spec = util.spec_from_file_location("_storyproof_worker", {package!a})
    sys.modules[spec.name] = util.module_from_spec(spec)
    import_module("_storyproof_worker.subprocesses").follow({scratch!a})
"""
_AS_A_SCRIPT = "__spec__ = __package__ = __cached__ = None; exec(__loader__.script)"
_IGNORES_PYTHONPATH = re.compile(r"-[bBdiOqsuv]*[IES]\w*")


def prepare(plan: Message, loader: CodeLoader, scratch: str) -> None:
    """Make the Python processes that this job starts load our `sitecustomize`."""
    import subprocess

    folder = Path(scratch, _FOLDER)
    folder.mkdir(exist_ok=True)
    needed = {name: plan[name] for name in ("code_files", "root")} | {"lines": loader.line_counts, "import_roots": []}
    (folder / "plan.json").write_text(json.dumps(needed))
    package = str(Path(__file__).with_name("__init__.py"))
    (folder / "sitecustomize.py").write_text(_START_UP.format(package=package, scratch=scratch))
    os.environ["PYTHONPATH"] = _prepend(str(folder), os.environ.get("PYTHONPATH"))
    usual = subprocess.Popen.__init__

    @functools.wraps(usual)
    def start(process: Any, args: Any, *more: Any, **options: Any) -> None:
        words = _python_command(args)
        if any(map(_IGNORES_PYTHONPATH.fullmatch, _options(words))):
            loader.flag(probes.UNFOLLOWED)
        environment = os.environ if options.get("env") is None else options["env"]
        if words and str(folder) not in str(environment.get("PYTHONPATH")):
            options["env"] = {**environment, "PYTHONPATH": _prepend(str(folder), environment.get("PYTHONPATH"))}
        usual(process, args, *more, **options)

    subprocess.Popen.__init__ = start  # type: ignore[method-assign,assignment]


def _prepend(folder: str, path: object) -> str:
    return f"{folder}{os.pathsep}{path}" if path else folder


def _python_command(args: Any) -> list[str]:
    """Return a command's words from the interpreter on, or none if it starts no Python."""
    if not isinstance(args, (str, list, tuple)):
        return []
    words = args.split() if isinstance(args, str) else [str(word) for word in args]
    for place, word in enumerate(words):
        if re.search(r"(python|pypy)[\d.]*(\.exe)?['\"]?$|\.py$", word):
            return words[place:]
    return []


def _options(words: list[str]) -> list[str]:
    """Return the interpreter's own options. A script that is run by its name has none."""
    ends = (place for place, word in enumerate(words[1:], 1) if word in ("-c", "-m") or not word.startswith("-"))
    return [] if not words or words[0].endswith(".py") else words[1 : next(ends, len(words))]


def follow(scratch: str) -> None:
    """Install the probes and the mutant in a process that a test started, before any code of its own runs."""
    folder = str(Path(scratch, _FOLDER))
    plan = json.loads(Path(folder, "plan.json").read_bytes())
    view.assume(plan, scratch)
    loader = CodeLoader(plan, plan["lines"])
    loader.take_over_loading(scratch, probing=True)
    with contextlib.suppress(FileNotFoundError):
        loader.replace_in_process(json.loads(Path(scratch, MUTANT_FILE).read_bytes().partition(b"\n")[0]))
    Reads(scratch).watch()
    atexit.register(_keep_probes, loader)
    if sys.argv and loader.code_file_of(sys.argv[0]):
        sys.path_hooks.insert(0, functools.partial(_ScriptLoader, loader))
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    ours = sys.modules.pop("sitecustomize")
    try:
        importlib.import_module("sitecustomize")  # the one that ours stood in front of
    except ModuleNotFoundError:
        sys.modules["sitecustomize"] = ours


def _keep_probes(loader: CodeLoader) -> None:
    """Copy the probes into each module, since Python resets its built-in names before the last finalisers run."""
    for names in loader.namespaces():
        names[probes.CELLS] = vars(builtins)[probes.CELLS]


class _ScriptLoader(SourceFileLoader):
    """Python compiles a script without any loader, unless a path hook takes the script's name as it would a zip's."""

    def __init__(self, loader: CodeLoader, path: str) -> None:
        if os.path.abspath(path) != os.path.abspath(sys.argv[0]) or "__file__" in vars(sys.modules["__main__"]):  # noqa: PTH100
            raise ImportError
        super().__init__("__main__", path)
        self._loader = loader

    def find_spec(self, name: str, target: object = None) -> ModuleSpec | None:
        if name != "__main__":
            return None
        sys.path[0] = str(Path(self.path).resolve().parent)
        spec = ModuleSpec(name, self, origin=os.fspath(self.path))
        spec.has_location = True
        return spec

    def get_code(self, fullname: str) -> CodeType:
        self.script = self._loader.code(os.fspath(self.path))
        return compile(_AS_A_SCRIPT, "<script>", "exec")
