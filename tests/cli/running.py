"""Runs the command line in this process."""

import contextlib
import io
import json
from dataclasses import dataclass

from storyproof.cli.main import main


@dataclass(frozen=True)
class Ran:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


def storyproof(*arguments):
    stdout, stderr = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
        status = main([str(argument) for argument in arguments])
    return Ran(status, stdout.getvalue(), stderr.getvalue())
