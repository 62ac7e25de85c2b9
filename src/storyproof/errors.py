"""The errors that storyproof reports. Each has a stable code, and a message that names the cause and the remedy."""

from typing import ClassVar


class StoryproofError(Exception):
    """Base of every expected failure. `code` is a stable slug for scripts; `message` is for people."""

    exit_status: ClassVar[int] = 3

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class InputError(StoryproofError):
    """A file, option or setting cannot be used as it stands."""

    exit_status = 2


class ModelError(StoryproofError):
    """A model could not be reached, was not allowed, or gave no usable reply."""


class BudgetError(StoryproofError):
    """The money or time ran out, or the work was cancelled."""


class MachineError(StoryproofError):
    """The environment failed: the disk, the interpreter, the sandbox or a remote service."""
