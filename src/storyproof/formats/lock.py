"""Reads and writes `storyproof.lock`: JSON with one rule or test on each line, so that it diffs and merges well."""

import contextlib
import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from storyproof.domain.expressions import ExpressionError, parse
from storyproof.domain.lock import LOCK_FORMAT, Lock
from storyproof.domain.rules import Effect
from storyproof.errors import InputError
from storyproof.formats.atomic import write_atomically, write_failure
from storyproof.formats.python.syntax import parse_text

MAX_BYTES = 200_000_000

_ADAPTER = TypeAdapter(Lock)
_REMEDY = "restore it from version control, or delete it and run `storyproof prove` again"


def read_lock(path: Path) -> Lock:
    """The lock at a path, or an empty one if there is no such file."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError("bad_lock", f"{path} is larger than {MAX_BYTES // 10**6} MB; {_REMEDY}")
        text = path.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return Lock()
    except (OSError, UnicodeError) as error:
        raise InputError("bad_lock", f"{path} cannot be read ({error}); {_REMEDY}") from error
    if re.search(r"^<{7} ", text, re.MULTILINE):
        raise InputError("bad_lock", f"{path} has a merge conflict; keep either side, and run the command again")
    if (found := re.match(r'\s*\{\s*"format":\s*(\d{1,9})', text)) and int(found[1]) > LOCK_FORMAT:
        raise InputError("newer_lock", f"{path} was written by a newer storyproof; upgrade to read it")
    try:
        lock = _ADAPTER.validate_json(text)
        _check_rules(lock)
        _check_sources(lock)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InputError(
            "bad_lock", f"{path} is damaged ({where + ': ' if where else ''}{first['msg']}); {_REMEDY}"
        ) from error
    except ExpressionError as error:
        raise InputError("bad_lock", f"{path} holds a broken rule or test ({error}); {_REMEDY}") from error
    return lock


def _check_rules(lock: Lock) -> None:
    """Exception and field names go into generated code, so they must be names and nothing more."""
    for rule in (rule for story in lock.stories.values() for rule in story.rules):
        for text in (*rule.expressions, *(text for _, text in rule.arguments or ())):
            parse(text)
        for name in filter(None, (rule.part, rule.value if rule.effect is Effect.RAISES else "")):
            if not name.isidentifier():
                raise ExpressionError(f"{name!r} is not a name")


def _check_sources(lock: Lock) -> None:
    for name, criterion in (pair for story in lock.stories.values() for pair in story.criteria.items()):
        try:
            parse_text(criterion.source)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise ExpressionError(f"the source of {name} is not Python") from error


def lock_text(lock: Lock) -> str:
    """The file's text, with stories and tests in a fixed order."""
    document = {"format": lock.format} | _ADAPTER.dump_python(lock, mode="json", exclude_defaults=True)
    for table in ("stories", "tests"):
        document[table] = dict(sorted(document.get(table, {}).items()))
    return _laid_out(document, "") + "\n"


def write_lock(path: Path, lock: Lock) -> None:
    """Write a lock, unless the file says the same already."""
    text = lock_text(lock)
    if not path.exists() or lock_text(read_lock(path)) != text:
        write_atomically(path, text)


@contextlib.contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Make a folder, and keep out other processes that hold it, where the file system can lock a folder."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise write_failure(folder, error) from error
    with contextlib.ExitStack() as held:
        if sys.platform != "win32":
            import fcntl

            with contextlib.suppress(OSError):
                descriptor = os.open(folder, os.O_RDONLY)
                held.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _laid_out(value: Any, indent: str) -> str:
    is_row = isinstance(value, dict) and not value.keys().isdisjoint(("fingerprint", "target", "claim"))
    if is_row or not value or not isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    inner = f"{indent}  "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _laid_out(item, inner) for item in value) + f"\n{indent}]"
    pairs = (f"{inner}{json.dumps(key, ensure_ascii=False)}: {_laid_out(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(pairs) + f"\n{indent}}}"
