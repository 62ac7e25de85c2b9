"""Runs a command line in this process, with arguments and with lines typed at its prompts."""

from __future__ import annotations

import contextlib
import importlib
import io
import re
import runpy
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from unittest import mock

from .steps import NotArranged, steps

_SHOWN = 300  # characters of output, in a message
_KEY = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4,12}){4}\b|(?<![\w.-])(?=\w*[a-f])(?=\w*\d)[0-9a-f]{6,40}\b|^\w+$", re.M)


@dataclass(frozen=True, repr=False)
class Run:
    """What a command printed. `replies` holds the output after each typed line, and `last` the final one.

    `output` is `stdout` and `stderr` together. With nothing typed, `last` is all of it.
    """

    command: str
    exit_code: int
    stdout: str
    stderr: str
    output: str
    replies: tuple[str, ...]

    @property
    def last(self) -> str:
        return self.replies[-1] if self.replies else self.output

    @property
    def key(self) -> str:
        """The id that it printed for a new item: a UUID, a hash, or a word alone on a line. Otherwise it is 1."""
        found = _KEY.search(self.stdout)
        return found[0] if found else "1"

    def expected(self, what: str) -> str:
        """Return the message for a check that failed."""
        return f"expected {what}, but {self}"

    def __repr__(self) -> str:
        return f"`{self.command}` ended with {self.exit_code} and printed {self.last.strip()[-_SHOWN:]!r}"


class _InputEnded(BaseException):
    """Ends a program that keeps asking after the end of its input."""


class _Screen(io.TextIOWrapper):
    """A stream that also copies what it is given to a transcript."""

    def __init__(self, transcript: io.BytesIO) -> None:
        class Copying(io.BytesIO):
            def write(self, data: bytes) -> int:  # type: ignore[override]
                transcript.write(data)
                return super().write(data)

        self._written = Copying()
        super().__init__(self._written, encoding="utf-8", write_through=True)

    def printed(self) -> str:
        return self._written.getvalue().decode(errors="replace")


class _Keyboard(io.StringIO):
    """Typed lines. `marks` says how much had been printed when each was read, and when they ran out."""

    def __init__(self, lines: Sequence[str], transcript: io.BytesIO) -> None:
        super().__init__("".join(f"{line}\n" for line in lines))
        self.marks: list[int] = []
        self._count, self._transcript = len(lines), transcript

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        if len(self.marks) > self._count:
            raise _InputEnded
        self.marks.append(self._transcript.tell())
        return super().readline(size)


def run_command(entry: str, *arguments: object, typed: Sequence[object] = (), may_fail: bool = False) -> Run:
    """Run `module:function`, or a module as a script. In a set-up it must succeed, unless `may_fail`."""
    words, lines = [str(word) for word in arguments], [str(line) for line in typed]
    transcript = io.BytesIO()
    keyboard, stdout, stderr = _Keyboard(lines, transcript), _Screen(transcript), _Screen(transcript)
    streams = mock.patch.multiple(
        sys, argv=[entry.partition(":")[0], *words], stdin=keyboard, stdout=stdout, stderr=stderr
    )
    with streams, mock.patch("getpass.getpass", lambda prompt="Password: ", stream=None: input(prompt)):
        exit_code = _call(entry)
    output = transcript.getvalue()
    spans = list(zip(keyboard.marks, [*keyboard.marks[1:], len(output)]))  # noqa: B905 - Python 3.9 has no `strict`
    replies = tuple(output[start:end].decode(errors="replace") for start, end in spans[: len(lines)])
    command = " <- ".join([shlex.join(words), *lines]).removeprefix(" <- ")
    run = Run(command, exit_code, stdout.printed(), stderr.printed(), output.decode(errors="replace"), replies)
    starts = [0, *keyboard.marks]
    prompts = [output[starts[n] : end].decode(errors="replace").rpartition("\n")[2] for n, end in enumerate(starts[1:])]
    steps.record(command, f"{exit_code} {' '.join(run.last.split())[-_SHOWN:]}", prompts=prompts)
    if steps.in_set_up and exit_code and not may_fail:
        raise NotArranged(f"the set-up failed: {run}")
    return run


def _call(entry: str) -> int:
    module, _, function = entry.partition(":")
    try:
        with contextlib.suppress(_InputEnded, EOFError):
            if not function:
                runpy.run_module(module, run_name="__main__", alter_sys=True)
            elif isinstance(status := getattr(importlib.import_module(module), function)(), int):
                return status
    except SystemExit as ending:
        if isinstance(ending.code, str):
            print(ending.code, file=sys.stderr)
        return ending.code if isinstance(ending.code, int) else int(ending.code is not None)
    return 0
