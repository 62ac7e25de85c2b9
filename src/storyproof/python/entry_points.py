"""Finds the web applications and command lines of a project, by reading its files."""

import ast
import configparser
import contextlib
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from storyproof.core.http import METHODS
from storyproof.errors import InputError
from storyproof.python import CodeBase, SourceFile, find_code, read_source
from storyproof.python.import_roots import has_file, is_name
from storyproof.python.syntax import parse_file
from storyproof.python.trees import Function, dotted, last_name


class EntryKind(StrEnum):
    """What an entry point is. `asgi` and `wsgi` stand for any other framework."""

    FASTAPI = "fastapi"
    FLASK = "flask"
    DJANGO = "django"
    ASGI = "asgi"
    WSGI = "wsgi"
    COMMAND = "command"


@dataclass(frozen=True)
class EntryPoint:
    """Where a program starts. `module` is imported with `import_root` on the path, and is written in `path`.

    An application is `attribute` of the module, or what a call of it returns if it `is_factory`. A command is the
    function `attribute`, or without one the module run as `python -m`; `name` is what it is installed as. For Django,
    `settings_module` is the one for tests, and the attribute is empty if there is no WSGI or ASGI module.
    """

    kind: EntryKind
    module: str
    attribute: str
    is_factory: bool
    import_root: Path
    path: Path
    settings_module: str = ""
    name: str = ""

    @property
    def reference(self) -> str:
        """The usual spelling, such as `shop.main:app`."""
        return f"{self.module}:{self.attribute}" if self.attribute else self.module


_FRAMEWORKS = {
    "fastapi": (EntryKind.FASTAPI, {"FastAPI"}),
    "flask": (EntryKind.FLASK, {"Flask"}),
    "apiflask": (EntryKind.FLASK, {"APIFlask"}),
    "flask_openapi3": (EntryKind.FLASK, {"OpenAPI"}),
    "starlette": (EntryKind.ASGI, {"Starlette"}),
    "litestar": (EntryKind.ASGI, {"Litestar"}),
    "quart": (EntryKind.ASGI, {"Quart"}),
    "sanic": (EntryKind.ASGI, {"Sanic"}),
    "connexion": (EntryKind.ASGI, {"AsyncApp", "FlaskApp", "App"}),
    "falcon": (EntryKind.WSGI, {"App", "API"}),
    "bottle": (EntryKind.WSGI, {"Bottle"}),
}
_WORTH_PARSING = re.compile(rf"{'|'.join(_FRAMEWORKS)}|__main__|^(app|api|application)\b", re.MULTILINE)
_SETTINGS_DEFAULT = re.compile(r"""DJANGO_SETTINGS_MODULE["']\s*(?:,|\]\s*=)\s*["']([\w.]+)""")
_SETTINGS_FOR_PYTEST = re.compile(r"""(?:^\s*DJANGO_SETTINGS_MODULE\s*=\s*["']?|--ds[= ])([\w.]+)""", re.MULTILINE)
_PYTEST_FILES = ("pytest.toml", "pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_USUAL_MODULES = ("main", "app", "__init__", "__main__", "cli", "api", "application", "server", "asgi", "wsgi", "run")
_USUAL_NAMES = ("app", "create_app", "application", "api", "make_app", "")
_AUXILIARY_FOLDERS = {
    "examples",
    "example",
    "samples",
    "demo",
    "scripts",
    "tools",
    "docs",
    "benchmarks",
    "migrations",
    "alembic",
}
_PARSERS = {"argparse", "click", "typer", "fire", "docopt", "cyclopts", "optparse"}
_ADDS_ROUTES = {
    *METHODS, "route", "include_router", "register_blueprint", "add_url_rule", "mount",
    "add_api_route", "add_middleware", "exception_handler", "errorhandler",
}  # fmt: skip


@dataclass(frozen=True)
class _Module:
    file: SourceFile
    root: Path
    tree: ast.Module
    imports: Mapping[str, str]  # each imported name, and the dotted name that it stands for

    def entry(self, kind: EntryKind, attribute: str, is_factory: bool = False) -> EntryPoint:
        return EntryPoint(kind, self.file.module, attribute, is_factory, self.root, self.file.path)

    def full_name(self, node: ast.AST) -> str:
        first, dot, rest = dotted(node).partition(".")
        return f"{self.imports.get(first, first)}{dot}{rest}"


def find_entry_points(root: Path, code: Path) -> tuple[EntryPoint, ...]:
    """Return the entry points in and beside `code`: applications before commands, the likeliest first."""
    codebase = find_code(code)
    homes = [folder for folder in (codebase.path, *codebase.path.parents) if folder.is_relative_to(root.resolve())]
    homes = [folder for folder in dict.fromkeys([*codebase.roots, *homes]) if folder.is_dir()]
    modules = list(_read_modules(codebase, homes))
    applications = [*_django_projects(homes), *_applications(modules)]
    installed = [entry for home in homes for entry in _console_scripts(home, codebase)]
    known = {entry.path for entry in (*applications, *installed)}
    runnable = [_command(module) for module in modules if module.file.path not in known and _is_command(module)]
    return (*applications, *dict.fromkeys(installed), *sorted(runnable, key=_sort_key))


def _read_modules(codebase: CodeBase, homes: Sequence[Path]) -> Iterator[_Module]:
    files = {file.path: (file, _import_root(file)) for file in codebase.files}
    for path, (_, root) in list(files.items()):
        if has_file(path.parent, "__main__.py"):
            main = path.with_name("__main__.py")
            files[main] = SourceFile(main, ".".join(main.relative_to(root).with_suffix("").parts)), root
    for home in (home for home in homes if not has_file(home, "__init__.py")):
        for path in (home / f"{name}.py" for name in _USUAL_MODULES if has_file(home, f"{name}.py")):
            files.setdefault(path, (SourceFile(path, path.stem), home))
    for file, root in files.values():
        with contextlib.suppress(InputError):  # reported when the outline is read
            if file.path.stem in _USUAL_MODULES or _WORTH_PARSING.search(read_source(file.path)):
                tree = parse_file(file.path)
                yield _Module(file, root, tree, dict(_imports(tree)))


def _import_root(file: SourceFile) -> Path:
    return file.path.parents[file.module.count(".") + (file.path.name == "__init__.py")]


def _imports(tree: ast.Module) -> Iterator[tuple[str, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.asname or alias.name, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = "." * node.level + (node.module or "")
            yield from ((alias.asname or alias.name, f"{source}.{alias.name}") for alias in node.names)


def _applications(modules: Sequence[_Module]) -> list[EntryPoint]:
    """Return applications and their factories.

    A factory makes a fresh one for each test, so it goes before its product.
    """
    factories: dict[str, EntryKind] = {}  # the project's own subclasses and factories, by name
    ranks: dict[EntryPoint, int] = {}
    for _ in range(3):  # an application may come from a factory that calls a subclass, each in a module of its own
        for module in modules:
            for node in module.tree.body:
                if isinstance(node, ast.ClassDef):
                    factories.update(
                        (node.name, kind) for base in node.bases if (kind := _kind(base, module, factories))
                    )
                elif isinstance(node, Function) and (kind := _kind_returned(node, module, factories)):
                    factories[node.name] = kind
                    if not (node.name.startswith("_") or isinstance(node, ast.AsyncFunctionDef)):
                        ranks[module.entry(kind, node.name, is_factory=True)] = 3 if _needs_arguments(node) else 1
    for module in modules:
        for name, call in _assigned_calls(module.tree.body):
            if kind := _kind(call.func, module, factories):
                is_whole = last_name(call.func) not in factories or _is_extended(name, module.tree)
                ranks[module.entry(kind, name)] = 0 if is_whole else 2
    mounted = {dotted(argument) for module in modules for argument in _mounted(module.tree)}

    def sort_key(entry: EntryPoint) -> tuple[object, ...]:
        is_auxiliary, is_unusual, *rest = _sort_key(entry)
        return (
            is_auxiliary,
            entry.attribute in mounted - {"app"},
            is_unusual and not entry.is_factory,
            ranks[entry],
            *rest,
        )

    return sorted(ranks, key=sort_key)


def _kind(called: ast.expr, module: _Module, factories: Mapping[str, EntryKind]) -> EntryKind | None:
    """Return the kind of application that a call of this makes, if any."""
    parts = module.full_name(called).split(".")
    kind, classes = _FRAMEWORKS.get(parts[0], (None, set()))
    if parts[-1] in classes:
        return EntryKind.ASGI if parts[:2] == ["falcon", "asgi"] else kind
    return factories.get(parts[-1])


def _kind_returned(function: Function, module: _Module, factories: Mapping[str, EntryKind]) -> EntryKind | None:
    made = {name: call for name, call in _assigned_calls(function.body) if _kind(call.func, module, factories)}
    for node in ast.walk(function):
        if isinstance(node, ast.Return):
            value = made.get(node.value.id) if isinstance(node.value, ast.Name) else node.value
            if isinstance(value, ast.Call) and (kind := _kind(value.func, module, factories)):
                return kind
    return None


def _assigned_calls(block: Sequence[ast.stmt]) -> Iterator[tuple[str, ast.Call]]:
    for statement in block:
        match statement:
            case ast.Assign(targets, ast.Call() as call):
                yield from ((target.id, call) for target in targets if isinstance(target, ast.Name))
            case ast.AnnAssign(ast.Name(name), _, ast.Call() as call):
                yield name, call
            case ast.If() | ast.Try() | ast.With():
                body = [] if _is_main_guard(statement) else statement.body
                yield from _assigned_calls([*body, *getattr(statement, "orelse", [])])


def _needs_arguments(function: Function) -> bool:
    given = function.args
    return len(given.posonlyargs) + len(given.args) > len(given.defaults) or None in given.kw_defaults


def _is_extended(name: str, tree: ast.Module) -> bool:
    """Return whether a module adds routes or handlers to the application that a factory gave it."""
    added = {f"{name}.{method}" for method in _ADDS_ROUTES}
    return any(isinstance(node, ast.Call) and dotted(node.func) in added for node in ast.walk(tree))


def _mounted(tree: ast.Module) -> Iterator[ast.expr]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and last_name(node.func) in ("mount", "Mount"):
            yield from (*node.args[1:], *(keyword.value for keyword in node.keywords))


def _sort_key(entry: EntryPoint) -> tuple[bool, bool, bool, int, int, str]:
    stem = entry.path.stem
    return (
        not _AUXILIARY_FOLDERS.isdisjoint([entry.import_root.name, *entry.module.split(".")]),
        stem not in _USUAL_MODULES,
        entry.attribute not in _USUAL_NAMES,
        len(entry.path.parts),
        (*_USUAL_MODULES, stem).index(stem),
        entry.reference,
    )


def _is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "'__main__'" in ast.unparse(statement.test)


def _is_command(module: _Module) -> bool:
    """Return whether a module is run as a program. Many a library module has a guarded demonstration, which is none."""
    path, libraries = module.file.path, {name.partition(".")[0] for name in module.imports.values()}
    if libraries & {"uvicorn", "gunicorn", "waitress", "django"}:
        return False
    takes_input = (
        path.stem in _USUAL_MODULES
        or bool(libraries & _PARSERS)
        or bool(re.search(r"argv|\binput\(", read_source(path)))
    )
    return path.stem == "__main__" or (takes_input and any(map(_is_main_guard, module.tree.body)))


def _command(module: _Module) -> EntryPoint:
    return replace(module.entry(EntryKind.COMMAND, ""), module=module.file.module.removesuffix(".__main__"))


def _console_scripts(home: Path, codebase: CodeBase) -> Iterator[EntryPoint]:
    """Yield the commands that the package in `home` installs, where their modules are part of the code."""
    for name, reference in _declared_scripts(home).items():
        module, _, attribute = (part.strip() for part in str(reference).partition("[")[0].partition(":"))
        for root in codebase.roots:
            if path := _module_file(root, module):
                yield EntryPoint(EntryKind.COMMAND, module, attribute, False, root, path, name=name)


def _declared_scripts(home: Path) -> dict[str, Any]:
    scripts: dict[str, Any] = {}
    with contextlib.suppress(
        tomllib.TOMLDecodeError, AttributeError, TypeError
    ):  # its build tool will say what is wrong
        document = tomllib.loads(_text(home / "pyproject.toml"))
        scripts |= document.get("project", {}).get("scripts", {})
        scripts |= document.get("tool", {}).get("poetry", {}).get("scripts", {})
    listed = "".join(re.findall(r"console_scripts\W+?\[(.*?)\]", _text(home / "setup.py"), re.DOTALL))
    with contextlib.suppress(configparser.Error):
        parser = configparser.ConfigParser(interpolation=None)
        parser.read_string(_text(home / "setup.cfg"))
        listed += parser.get("options.entry_points", "console_scripts")
    return scripts | dict(re.findall(r"([\w.-]+)\s*=\s*([\w.]+:[\w.]+)", listed))


def _django_projects(homes: Sequence[Path]) -> Iterator[EntryPoint]:
    for home in homes:
        usual = _SETTINGS_DEFAULT.search(_text(home / "manage.py"))
        if usual and (settings_file := _module_file(home, usual[1])):
            package = usual[1].partition(".settings")[0] if ".settings" in usual[1] else usual[1].rpartition(".")[0]
            settings = _settings_for_tests(home, homes, usual[1], package)
            entry = EntryPoint(EntryKind.DJANGO, usual[1], "", False, home, settings_file, settings)
            for module in (f"{package}.asgi", f"{package}.wsgi"):
                if path := _module_file(home, module):
                    entry = replace(entry, module=module, attribute="application", path=path)
            yield entry


def _settings_for_tests(home: Path, homes: Sequence[Path], usual: str, package: str) -> str:
    """Return the settings that pytest is told to use, else a module named for tests, else those of `manage.py`."""
    texts = (_text(folder / name) for folder in (home, *homes) for name in _PYTEST_FILES)
    named = [found[1] for found in map(_SETTINGS_FOR_PYTEST.search, texts) if found]
    endings = ("test_settings", "settings_test", "settings.test", "settings.testing", "settings.tests")
    candidates = (*named, *(f"{package}.{ending}" for ending in endings))
    return next((module for module in candidates if _module_file(home, module)), usual)


def _module_file(root: Path, module: str) -> Path | None:
    if not all(map(is_name, module.split("."))):
        return None
    names = (f"{module.replace('.', '/')}{ending}" for ending in ("/__init__.py", ".py"))
    return next((root / name for name in names if has_file(root, name)), None)


def _text(path: Path) -> str:
    try:
        return read_source(path)
    except InputError:  # most of these files are absent from most projects
        return ""
