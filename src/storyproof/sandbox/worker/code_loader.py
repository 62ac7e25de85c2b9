"""Loads the code files: always from their text, which a mutant may replace."""

from __future__ import annotations

import contextlib
import importlib.util
import json
import marshal
import os
import runpy
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

from .probes import APPLIED, Probes, count_lines
from .protocol import Message, events
from .view import outside

MUTANT_FILE = "cache/mutant.json"  # for the Pythons that a test starts


class CodeLoader:
    """The code files. Each is known by the path that the host gave, however it is reached."""

    def __init__(self, plan: Message, line_counts: list[int] | None = None) -> None:
        self._plan = plan
        self.line_counts = line_counts or count_lines(plan["code_files"] if plan["tests"] else ())
        self._probing = False
        self._namespaces: tuple[int, list[dict[str, Any]]] = 0, []
        self._by_real_path = {os.path.realpath(path): path for path in plan["code_files"]}
        self._base_names = {Path(path).name for pair in self._by_real_path.items() for path in pair}
        self._code_files_by_name: dict[str, str | None] = {}
        self._replacement: Message | None = None
        self._shadowed = self._shadowed_modules()
        self.loaded: dict[str, list[CodeType]] = {}  # each file that was loaded, and the code that it got each time
        self.before_load: Callable[[str], None] = lambda path: None

    def code_file_of(self, filename: str) -> str | None:
        """Return the code file that a frame's or a loader's file name stands for, if any."""
        try:
            return self._code_files_by_name[filename]
        except KeyError:
            likely = filename.replace("\\", "/").rpartition("/")[2] in self._base_names
            real = os.path.realpath(outside(os.path.realpath(filename))) if likely else ""
            answer = self._code_files_by_name[filename] = self._by_real_path.get(real)
            return answer

    def namespaces(self) -> list[dict[str, Any]]:
        """Return the globals of the code files that are imported."""
        if self._namespaces[0] != len(sys.modules):
            everything = [vars(module) for module in list(sys.modules.values()) if type(module) is type(sys)]
            ours = [names for names in everything if self.code_file_of(names.get("__file__") or "")]
            self._namespaces = len(sys.modules), ours
        return self._namespaces[1]

    def replace(self, replacement: Message | None) -> None:
        """Use other text for one file whenever it is loaded from now on, here or in a process that a test starts."""
        self.replace_in_process(replacement)
        if self._probing:
            self.probes.take_flag(APPLIED)
            # Only the first line counts. To empty the file first would cost a quarter of a small job.
            file = os.open(self._mutant_file, os.O_WRONLY | os.O_CREAT, 0o600)
            os.write(file, json.dumps(replacement).encode() + b"\n")
            os.close(file)

    def replace_in_process(self, replacement: Message | None) -> None:
        """Use other text for one file in this process."""
        self._replacement = replacement

    def flag(self, cell: int) -> None:
        """Set one of the probes' flags, if there are probes."""
        if self._probing:
            self.probes.flag(cell)

    def report_applied(self) -> None:
        """Tell the host if another process has loaded the mutant."""
        if self._probing and self.probes.take_flag(APPLIED):
            events.emit("applied")

    def code(self, filename: str) -> CodeType | None:
        """Return the code to run for a file, or None if it is not one of ours.

        The project's own bytecode is never trusted.
        """
        path = self.code_file_of(filename)
        if path is None:
            return None
        self.before_load(path)
        if self._replacement and self._replacement["path"] == path:
            events.emit("applied")
            self.flag(APPLIED)
            code: CodeType = compile(self._replacement["source"].lstrip("\ufeff"), filename, "exec", dont_inherit=True)
        else:
            code = self._compile_original(filename, path)
        self.loaded.setdefault(path, []).append(code)
        return code

    def _compile_original(self, filename: str, path: str) -> CodeType:
        """Compile a file once for all the children of a slot. The key is the text itself, so it cannot be stale."""
        source = Path(filename).read_bytes()
        cached = self._compiled / importlib.util.source_hash(os.fsencode(f"{self._probing} {filename}") + source).hex()
        code: CodeType
        try:
            code = marshal.loads(cached.read_bytes())
        except (OSError, EOFError, ValueError):  # absent, or cut short when a child was killed
            probed = self.probes.compile(source, filename, path) if self._probing else None
            code = probed or compile(source, filename, "exec", dont_inherit=True)
            with contextlib.suppress(OSError):
                cached.write_bytes(marshal.dumps(code))
        return code

    def install(self, scratch: str, *, probing: bool) -> None:
        """Put the import roots first, and take over the loading of the code files."""
        sys.path[:0] = self._plan["import_roots"]
        sys.path.append(self._plan["root"])
        for name in self._shadowed:
            del sys.modules[name]
        self.take_over_loading(scratch, probing=probing)

    def take_over_loading(self, scratch: str, *, probing: bool) -> None:
        """Replace `runpy`'s compiling, and the loader that every finder ends in, those of editable installs too."""
        self._compiled, self._mutant_file = Path(scratch, "cache"), str(Path(scratch, MUTANT_FILE))
        if probing:
            self.probes, self._probing = Probes(self._plan["code_files"], self.line_counts, scratch), True
        usual = SourceFileLoader.get_code

        def get_code(file_loader: SourceFileLoader, fullname: str) -> CodeType | None:
            return self.code(os.fspath(file_loader.path)) or usual(file_loader, fullname)

        def compile_script(source: bytes, filename: str, *how: Any, **more: Any) -> Any:
            return self.code(os.fsdecode(filename)) or compile(source, filename, *how, dont_inherit=True, **more)

        vars(runpy)["compile"] = compile_script
        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]

    def _shadowed_modules(self) -> list[str]:
        """Modules that the worker has loaded for itself, and whose names the project uses for its own."""
        roots = [os.path.join(root, "") for root in self._plan["import_roots"]]  # noqa: PTH118
        tops = {
            (root, path[len(root) :].split(os.sep)[0])  # noqa: PTH206
            for path in self._plan["code_files"]
            for root in roots
            if path.startswith(root)
        }
        regular = [top for root, top in tops if top.endswith(".py") or Path(root, top, "__init__.py").exists()]
        names = {top.removesuffix(".py") for top in regular} - {"__main__", *sys.builtin_module_names}
        return [name for name in sys.modules if name.partition(".")[0] in names]
