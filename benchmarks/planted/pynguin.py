"""Pynguin, which writes tests by searching the code and never sees the story."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from storyproof.errors import InputError

from .items import Item
from .running import Cache, Stopwatch, run_capped

SEARCH_SECONDS = 6
CAP_SECONDS = 40
SEED = 1


@dataclass(frozen=True)
class Pynguin:
    """Writes tests with the `pynguin` program at `program`. Pynguin runs the code itself, outside our sandbox."""

    program: Path | None
    cache: Cache

    def write(self, item: Item, code: str) -> dict[str, Any]:
        inputs = [code, SEARCH_SECONDS, CAP_SECONDS, SEED]
        return dict(self.cache.remember("pynguin", inputs, lambda: self._search(item, code)))

    def _search(self, item: Item, code: str) -> dict[str, Any]:
        if self.program is None or not self.program.is_file():
            raise InputError("no_pynguin", "Pynguin was not found; install it apart, and give --pynguin its program")
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            item.lay_out(folder, code)
            command = [str(self.program.absolute()), "--project-path", ".", "--module-name", "app"]
            command += ["--output-path", "out", "--maximum-search-time", str(SEARCH_SECONDS), "--seed", str(SEED)]
            watch = Stopwatch()
            ended = run_capped(command, folder, {"PYNGUIN_DANGER_AWARE": "1", "PYTHONHASHSEED": "0"}, CAP_SECONDS)
            written = folder / "out" / "test_app.py"
            if written.exists():
                return {"tests": written.read_text(encoding="utf-8"), "note": "", **watch.read()}
            return {"tests": "", "note": "wrote no tests" if ended else "stopped at the cap", **watch.read()}
