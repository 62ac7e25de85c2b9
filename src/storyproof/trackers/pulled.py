"""Pulled stories as files. A last line records what was pulled, so that a person's edits show even in a fresh clone."""

import hashlib
import re
from pathlib import Path
from urllib.parse import quote

from storyproof.errors import InputError, StoryproofError
from storyproof.formats.atomic import write_atomically
from storyproof.formats.stories import stories_to_markdown
from storyproof.formats.text import decode
from storyproof.trackers.fetching import Fetched
from storyproof.trackers.jira import KEY
from storyproof.trackers.report import Action, Change, difference

_STAMP = re.compile(r"^<!-- storyproof pulled (\S+) ([0-9a-f]{16}) -->[ \t]*$", re.MULTILINE)


def keep_story(fetched: Fetched, folder: Path, backups: Path, *, force: bool, dry_run: bool) -> Change:
    """Bring a story's file up to date, unless that would lose something. What `force` replaces goes to `backups`."""
    key, url = fetched.story.key, quote(fetched.url, safe=":/%")
    path, wanted = folder / f"{key}.md", stories_to_markdown([fetched.story]).strip()
    try:
        if not KEY.fullmatch(key):
            raise InputError("bad_reference", f"{key!r} cannot name a file; check the tracker's url setting")
        old = _read(path)
        held = "" if old is None else decode(old, str(path)).text
        action, detail = (Action.CREATED, "") if old is None else compare(held, wanted, url)
        if action is Action.CONFLICT and force and old is not None:
            backup = backups / f"{key}.{hashlib.sha256(old).hexdigest()[:8]}.md"
            action, detail = Action.UPDATED, f"the replaced file is kept as {backup}"
            if not dry_run:
                write_atomically(backup, old)
        if action in (Action.CREATED, Action.UPDATED) and not dry_run:
            write_atomically(path, f"{wanted}\n\n<!-- storyproof pulled {url} {_digest(wanted)} -->\n")
    except StoryproofError as error:
        return Change(key, Action.FAILED, target=str(path), url=url, detail=error.message)
    diff = "" if action is Action.UNCHANGED else difference(path.name, _STAMP.sub("", held).strip(), wanted)
    return Change(key, action, target=str(path), url=url, detail=detail, diff=diff)


def compare(held: str, wanted: str, url: str) -> tuple[Action, str]:
    """What to do with a file's text, given the story as it is at `url` now."""
    stamp, text = _STAMP.search(held), _digest(_STAMP.sub("", held))
    remedy = "merge by hand, or replace the file with --force"
    if text == _digest(wanted):
        current = stamp and (stamp[1], stamp[2]) == (url, text)
        return (Action.UNCHANGED, "") if current else (Action.UPDATED, "it already matches; only its last line changes")
    if stamp is None:
        return Action.CONFLICT, f"the file was not written by a pull; {remedy}"
    if stamp[1].casefold() != url.casefold():
        return Action.CONFLICT, f"the file came from {stamp[1]}; choose another --out, or replace it with --force"
    if stamp[2] == _digest(wanted):
        return Action.UNCHANGED, "keeps your edits"
    if stamp[2] == text:
        return Action.UPDATED, ""
    return Action.CONFLICT, f"both the file and the issue changed; {remedy}"


def _digest(text: str) -> str:
    """Line endings and trailing blanks are the work of git and of editors, not edits."""
    lines = "\n".join(line.rstrip() for line in text.strip().splitlines())
    return hashlib.sha256(lines.encode("utf-8", "backslashreplace")).hexdigest()[:16]


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError("unreadable_input", f"{path}: cannot be read ({error.strerror}); check --out") from error
