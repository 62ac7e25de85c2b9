"""A digest of all that tests can read besides the code that they run and their own files."""

import contextlib
import hashlib
import os
import re
from collections.abc import Collection, Iterable
from importlib.metadata import version
from pathlib import Path

from storyproof.runners.cache import digest
from storyproof.sandbox import ProjectLayout, isolation, policy
from storyproof.sandbox.interpreters import installed_packages
from storyproof.sandbox.project_files import project_files
from storyproof.sandbox.worker.reads import UNWATCHED
from storyproof.settings.sandbox import SandboxSettings
from storyproof.store import revision_files

_NOTES = (".md", ".rst", ".log")
_REPORTS = (".xml", ".html", ".json", ".txt")  # at the top of a project
NEVER_INPUTS = re.compile(r"storyproof\.locks?\b|[\\/](\.coverage[^\\/]*|\.DS_Store|\.[^\\/]*\.sw[a-p]|[^\\/]*~)$")
_LARGE = 2**20  # bytes, above which a file is known by its size and time


def digest_inputs(
    python: Path,
    layout: ProjectLayout,
    settings: SandboxSettings,
    *,
    read: Collection[str],
    code: Collection[Path],
    tests: Collection[Path],
    home: Path,
) -> str | None:
    """Digest the interpreter, the settings, the variables and the files, or give None if more than these may count.

    `read` is what the tests were seen to open. The files of `code` and `tests` have fingerprints of their own, and
    `home` is storyproof's folder.
    """
    is_open = settings.allow_read or not isolation(settings).on
    if settings.allow_ports or settings.allow_write or (is_open and UNWATCHED in read):
        return None
    files = project_files(layout, without=[home], hidden=True)
    python_text = _python_text(files)
    imported = set(re.findall(r"\w+", " ".join(re.findall(r"^[ \t]*(?:from|import) .*", python_text, re.M))))
    inputs = {path for path in files if UNWATCHED in read or not _is_note_or_report(path, layout.root, python_text)}
    inputs |= {Path(os.path.normpath(name)) for name in read if name != UNWATCHED}
    # The generated conftest.py reads the lock, but only for xfail marks, which change nothing here.
    inputs = {path for path in inputs if not NEVER_INPUTS.search(str(path))}
    inputs -= {*code, *(path for path in tests if path.stem not in imported)}
    return digest(
        repr((version("storyproof"), installed_packages(python), settings.model_dump(exclude={"workers"}))),
        repr(sorted(policy.environment(settings, python, os.environ).items())),
        repr(sorted(layout.overlay.items())),
        *(digest(str(path).removeprefix(str(layout.root)), _file_digest(path)) for path in sorted(inputs)),
    )


def _python_text(files: Iterable[Path]) -> str:
    texts = []
    for path in (path for path in files if path.suffix == ".py"):
        with contextlib.suppress(OSError):
            texts.append(path.read_text("latin-1"))
    return "\n".join(texts)


def _is_note_or_report(path: Path, root: Path, python_text: str) -> bool:
    """Return whether a file is a note, a report or the record of an artifact, which no code names.

    Those change often, and tests rarely read them.
    """
    is_report = path.parent == root and path.suffix in _REPORTS
    is_artifact = path.parent.name == revision_files.FOLDER
    return (path.suffix in _NOTES or is_report or is_artifact) and path.name not in python_text


def _file_digest(path: Path) -> str:
    try:
        facts = path.stat()
        if not path.is_file():
            return "no plain file"
        if facts.st_size > _LARGE:
            return f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}"
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        return str(error.errno)
