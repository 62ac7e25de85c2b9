"""Reads the command that a criterion spells out, such as `echo "B" | notes add --title "T"`, as a session."""

import re
import shlex

from storyproof.writers.guided.facts import read_facts
from storyproof.writers.guided.sessions import NEW_ID, CommandSession, CommandStep
from storyproof.writers.interfaces.application import CommandInterface

_CODE = re.compile(r"`([^`\n]{1,300})`|(?<=run )'([^'\n]{1,300})'|(?<=run )\"([^\"\n]{1,300})\"")
_OUTCOME = re.compile(r"(?i)\b(?:then|shall)\b")
_REFUSAL = re.compile(r"(?i)(?<!no )(?<!without )\b(error|reject|refus|fail|non-?zero|exit (code|status) [1-9])")
_PIPE = re.compile(r"""(?:echo|printf)(?: -n)? ["']?([^"'|]*)["']? \| (.*)""")
_LENGTH = re.compile(r"<(\d{1,5})\+? ?char.*>")
_SHELL = re.compile(r"[|;&$]| [<>] ")


def read_quoted_session(wording: str, command: CommandInterface) -> CommandSession | None:
    """Return the session of the last command before the criterion's outcome, if it needs no shell and no guess."""
    outcome = _OUTCOME.search(wording)
    if command.prompts or not outcome:
        return None
    quoted = ["".join(found) for found in _CODE.findall(wording[: outcome.start()])]
    steps = [step for text in quoted if (step := _read_step(text, command))]
    if not steps:
        return None
    result = wording[outcome.start() :]
    texts = [text for text in read_facts(result).texts if not re.search(r"[<{\[]", text)]
    if _REFUSAL.search(result):
        return CommandSession((steps[-1],), "error", texts[0] if len(texts) == 1 else "", is_quoted=True)
    return CommandSession((steps[-1],), "shows", "\n".join(texts), is_quoted=True)


def _read_step(text: str, command: CommandInterface) -> CommandStep | None:
    piped, text = pipe.groups() if (pipe := _PIPE.fullmatch(text)) else ("", text)
    try:
        words = shlex.split(text)
    except ValueError:
        return None
    # The program's own name comes first, and may be several words, as in `python -m notes`.
    start = next((at for at, word in enumerate(words[:4]) if word in command.commands), None)
    if start is None or _SHELL.search(text):
        return None
    arguments = tuple(map(_fill_placeholder, words[start + 1 :]))
    is_open = any(re.fullmatch(r"<.*>|\.\.\.", word) for word in arguments if word != NEW_ID)
    return None if is_open else CommandStep(words[start], arguments, piped)


def _fill_placeholder(word: str) -> str:
    if length := _LENGTH.fullmatch(word):
        return "a" * int(length[1])
    return NEW_ID if re.fullmatch(r"(?i)<(\w+[-_])?id>", word) else word
