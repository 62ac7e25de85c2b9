"""Finds the web service that the settings name, and opens the sandbox as far as its tests need."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING

from storyproof.errors import InputError
from storyproof.formats.python import find_code
from storyproof.formats.test_files import SuiteFile
from storyproof.generate.services.service import Service, Surroundings, service_sandbox
from storyproof.sandbox import find_python
from storyproof.settings.loader import Settings
from storyproof.workspace.project import Project

if TYPE_CHECKING:
    from storyproof.generate.artifacts.kind import Kind


def names_a_service(project: Project) -> bool:
    return bool(project.settings.services.app or project.settings.services.base_url)


def app_code(project: Project) -> Path | None:
    """The module or top package of the app, if one is named."""
    if not (app := project.settings.services.app):
        return None
    top = app.partition(":")[0].partition(".")[0]
    folders = (Path.cwd(), project.root, project.root / "src")
    places = (place for folder in folders for place in (folder / f"{top}.py", folder / top))
    if found := next((place for place in places if place.is_file() or any(place.glob("*.py"))), None):
        return found
    raise InputError("bad_app", f"{app}: there is no module {top} here or under src; say where it is with --code")


def open_service(project: Project, tests: Path, code: Path | None) -> Service:
    """`tests` is the folder that its tests will be in."""
    settings = project.settings
    code = code or settings.code or app_code(project)
    roots = find_code(code).roots if code and settings.services.app else ()
    if code and settings.services.app and code.is_dir() and code.resolve().parent not in roots:
        roots += (code.resolve().parent,) * (settings.services.app.partition(".")[0] == code.name)  # no __init__.py
    python = find_python(project.root, settings.verify.python)
    return Service(settings.services, Surroundings(project.root, tests.resolve(), roots, python, settings.sandbox))


def service_kind(project: Project, framework: str, tests: Path, code: Path | None) -> "Kind":
    from storyproof.generate.services.kinds import ApiTests, BrowserTests
    from storyproof.generate.services.load_kinds import K6Scripts, LocustScripts

    kinds: dict[str, Callable[[Service], Kind]]
    kinds = {"httpx": ApiTests, "playwright": BrowserTests, "k6": K6Scripts, "locust": LocustScripts}
    return kinds[framework](open_service(project, tests, code))


def for_running(settings: Settings, files: Collection[SuiteFile]) -> Settings:
    """The settings under which these test files run. A remote server's code cannot be mutated."""
    served = [file for file in files if file.for_service]
    if not served and not settings.services.base_url:
        return settings
    browser = any("visit" in function.body for file in served for function in file.functions.values())
    verify = settings.verify.model_copy(update={"mutation": False} if settings.services.base_url else {})
    sandbox = service_sandbox(settings.services, settings.sandbox, browser=browser)
    return settings.model_copy(update={"verify": verify, "sandbox": sandbox})
