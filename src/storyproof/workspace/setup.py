"""Writes a project's first settings file from what is in its folder."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from storyproof.formats.atomic import write_atomically
from storyproof.settings.loader import FILE_NAME, Settings, settings_file
from storyproof.workspace.project import find_root, looks_like_project, working_folder

_STORY_FOLDERS = ("stories", "user-stories", "user_stories", "backlog", "features")
_STORY_FILES = ("story*.md", "stories*.md", "backlog*.md", "*.feature")
_TEST_FOLDERS = ("tests", "test")
_NOT_THE_PRODUCT = {*_TEST_FOLDERS, *_STORY_FOLDERS, "docs", "examples", "scripts", "benchmarks", "migrations"}
_TOOLING = {"setup.py", "conftest.py", "noxfile.py", "manage.py"}

_TEMPLATE = """\
# Settings for storyproof. Flags and STORYPROOF_* variables override them. Paths start at this file's folder.

# The stories to read when a command names none: files or folders.
{stories}

# The code under test: a file or a folder.
{code}

# Where `prove` writes tests and `verify` finds them.
{tests}

# The default model runs on this machine. Others: ollama:NAME, openai:NAME, anthropic:NAME, command:NAME, none.
# model = {model}

[verify]
# How often each test runs, to find flaky ones.
# repeats = {repeats}

[sandbox]
# Tests run with no network and a scrubbed environment. Allow what yours need, such as a database:
# allow_env = ["DATABASE_URL"]
# allow_ports = [5432]
"""


@dataclass(frozen=True)
class Setup:
    """A settings file, with what was found for it. Nothing is looked for if it was there already."""

    path: Path
    written: bool = False
    stories: tuple[str, ...] = ()
    code: str | None = None
    tests: str | None = None


def initialise(start: Path | None = None) -> Setup:
    """Write `storyproof.toml` at the root of the project that holds `start`, unless it has settings."""
    folder = working_folder(start)
    root = folder if looks_like_project(folder) else find_root(folder)
    path = settings_file(root) or root / FILE_NAME
    if os.path.lexists(path):
        return Setup(path)
    tests = next((name for name in _TEST_FOLDERS if (root / name).is_dir()), _TEST_FOLDERS[0])
    setup = Setup(path, True, _find_stories(root), _find_code(root), tests)
    defaults = Settings()
    text = _TEMPLATE.format(
        stories=_setting("stories", setup.stories, example=["stories"]),
        code=_setting("code", setup.code, example="src"),
        tests=_setting("tests", setup.tests, example="tests"),
        model=json.dumps(defaults.model),
        repeats=defaults.verify.repeats,
    )
    write_atomically(path, text)
    return setup


def _setting(key: str, found: object, *, example: object) -> str:
    # JSON spells strings and lists as TOML does.
    return f"{'' if found else '# '}{key} = {json.dumps(found or example, ensure_ascii=False)}"


def _find_stories(root: Path) -> tuple[str, ...]:
    places = [root, root / "docs", root / "tests"]
    # A `features` or `stories` package is code.
    folders = [place / name for place in places for name in _STORY_FOLDERS]
    found = [folder for folder in folders if folder.is_dir() and not (folder / "__init__.py").exists()]
    found += [file for place in places for pattern in _STORY_FILES for file in sorted(place.glob(pattern))]
    return tuple(dict.fromkeys(path.relative_to(root).as_posix() for path in found))


def _find_code(root: Path) -> str | None:
    if any(root.glob("src/**/*.py")):
        return "src"
    packages = [file.parent.name for file in root.glob("*/__init__.py") if file.parent.name not in _NOT_THE_PRODUCT]
    modules = [file.name for file in root.glob("*.py") if file.name not in _TOOLING and not file.match("test_*")]
    names = packages + modules
    return "." if len(names) > 1 else next(iter(names), None)
