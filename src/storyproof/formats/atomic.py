"""Writes that either happen whole or not at all."""

import contextlib
import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from storyproof.errors import MachineError


def write_atomically(path: Path, content: str | bytes | Iterator[bytes]) -> None:
    """Replace `path` with `content`, making its folder if need be. A link keeps pointing at the file."""
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    pieces = [data] if isinstance(data, bytes) else data
    real = path.resolve()
    draft = real.with_name(f".{real.name[:100]}.{secrets.token_hex(4)}.tmp")
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(b"".join(pieces))  # a pipe or a device cannot be replaced, only written to
            return
        real.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as stream:
            stream.writelines(pieces)
            stream.flush()
            os.fsync(stream.fileno())
        if real.exists():
            shutil.copymode(real, draft)
        draft.replace(real)
    except OSError as error:
        raise write_failure(path, error) from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write_failure(path: Path, error: OSError) -> MachineError:
    """Explain why `path` could not be written."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return MachineError("disk_full", f"{path}: the disk is full; free some space and run the command again")
    return MachineError("cannot_write", f"{path}: cannot be written ({error.strerror}); choose a writable place")
