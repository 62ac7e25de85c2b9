"""Finds the source files under a path, and the names by which they are imported."""

import ast
import keyword
import os
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from storyproof.errors import InputError
from storyproof.formats.python.syntax import parse_file

MAX_FILES = 20_000
MAX_FOLDERS = 100_000

_PROJECT_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", ".git")
_NEVER_CODE = {"tests", "test", "__pycache__", "node_modules", "site-packages"}
_CODE_ONLY_AS_PACKAGE = {"build", "_build", "dist", "doc", "docs", "htmlcov", "venv"}
_NOT_CODE_FILES = (".*", "test_*.py", "*_test.py", "tests.py", "conftest.py", "__main__.py")
_PROJECT_SCRIPTS = {"setup.py", "noxfile.py", "manage.py"}
_FILES_SAMPLED = 30


@dataclass(frozen=True)
class SourceFile:
    """A file of the code under test, and the dotted name that imports it."""

    path: Path
    module: str


@dataclass(frozen=True)
class CodeBase:
    """The code under test. `roots` are the folders that must be on `sys.path`. All paths are absolute."""

    path: Path
    roots: tuple[Path, ...]
    files: tuple[SourceFile, ...]
    warnings: tuple[str, ...] = ()


def find_code(path: Path) -> CodeBase:
    """Find the code in a file or a folder, leaving out tests, environments, and hidden and build folders."""
    try:
        place = path.resolve()
        if place.is_dir():
            return _folder(place)
        if place.is_file():
            return _file(place)
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError("code_unreadable", f"{path}: cannot be read ({error}); check the path") from error
    raise InputError("code_not_found", f"{path}: no such file or folder; give --code a Python file or a folder of them")


def _file(path: Path) -> CodeBase:
    if path.suffix != ".py":
        raise InputError("code_not_python", f"{path}: is not a Python file; give --code a .py file or a folder")
    if not _is_name(path.stem):
        raise InputError("code_not_importable", _unimportable(path))
    root = _root_above(path.parent, [path])
    return CodeBase(path, (root,), (SourceFile(path, _module_name(path, root)),))


def _folder(folder: Path) -> CodeBase:
    warnings: list[str] = []
    paths = list(_walk(folder, warnings))
    top = _root_above(folder, paths[:_FILES_SAMPLED])
    roots = {parent: _root_within(top, parent) for parent in dict.fromkeys(path.parent for path in paths)}
    files: dict[str, SourceFile] = {}
    for path in sorted(paths, key=lambda path: (roots[path.parent].name != "src", path.name != "__init__.py")):
        module = _module_name(path, roots[path.parent])
        if not _is_name(path.stem):
            warnings.append(_unimportable(path))
        elif module in files:
            warnings.append(f"{path}: left out, since `import {module}` finds {files[module].path}; name it in --code")
        elif module:
            files[module] = SourceFile(path, module)
    if not files:
        reason = warnings[0] if warnings else f"{folder}: holds no Python code but tests; give --code the code's folder"
        raise InputError("no_code", reason)
    used = dict.fromkeys(roots[file.path.parent] for file in files.values())
    return CodeBase(folder, tuple(used), tuple(files[module] for module in sorted(files)), tuple(warnings))


def _walk(top: Path, warnings: list[str]) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        warnings.append(f"{error.filename}: left out, since it cannot be read ({error.strerror})")

    found = 0
    for visited, (name, folders, names) in enumerate(os.walk(top, onerror=unreadable)):
        folder = Path(name)
        folders[:] = sorted(child for child in folders if _may_hold_code(folder / child))
        scripts = set() if "__init__.py" in names else _PROJECT_SCRIPTS
        for child in sorted(set(names) - scripts):
            is_code = child.endswith(".py") and not any(fnmatchcase(child, pattern) for pattern in _NOT_CODE_FILES)
            if is_code and _holds(folder, child):
                found += 1
                yield folder / child
        if found > MAX_FILES or visited > MAX_FOLDERS:
            raise InputError(
                "code_too_large",
                f"{top}: holds more than {MAX_FILES} Python files or {MAX_FOLDERS} folders; "
                "give --code the package that the story is about",
            )


def _may_hold_code(folder: Path) -> bool:
    name = folder.name
    if name.startswith(".") or name in _NEVER_CODE or name.endswith((".egg-info", ".dist-info")):
        return False
    if _holds(folder, "pyvenv.cfg") or _holds(folder, "conda-meta/history"):
        return False
    return name not in _CODE_ONLY_AS_PACKAGE or _is_package(folder)


def _root_above(folder: Path, samples: list[Path]) -> Path:
    """The import root of a folder's modules: itself, unless it lies in a package or a namespace package."""
    root = _above_packages(folder)
    namespaces = []
    for candidate in (root, *root.parents):
        if _is_source_folder(candidate) and _is_project(candidate.parent) and not _imports_through(candidate, samples):
            return candidate
        if not _is_name(candidate.name) or _is_project(candidate):
            break
        namespaces.append(candidate)
    # A folder without __init__.py is a package all the same if the code imports it as one.
    for candidate in reversed(namespaces):
        if _is_package(candidate) or _imports_through(candidate, samples):
            return _above_packages(candidate.parent)
    return root


def _root_within(top: Path, folder: Path) -> Path:
    """The import root of a folder below `top`, which may hold a `src` folder or further projects."""
    for candidate in (folder, *folder.parents):
        if candidate == top or _is_source_folder(candidate) or not _is_name(candidate.name):
            return candidate
        if _is_project(candidate) and not _is_package(candidate):
            return candidate
    return top


def _above_packages(folder: Path) -> Path:
    while _is_package(folder):
        folder = folder.parent
    return folder


def _imports_through(folder: Path, samples: list[Path]) -> bool:
    """Whether any of these files imports a module by a path that starts at this folder's name."""
    if _holds(folder, f"{folder.name}.py") or (folder / folder.name).is_dir():
        return False
    for path in samples:
        try:
            tree = parse_file(path)
        except InputError:
            continue  # reported when the outline is read
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.level:
                if node.level <= len(path.parents) and path.parents[node.level - 1] == folder:
                    return True
            elif any(_names_child(folder, name) for name in _imported(node)):
                return True
    return False


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return [f"{node.module}.{alias.name}" for alias in node.names]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def _names_child(folder: Path, dotted: str) -> bool:
    first, child, *_ = [*dotted.split("."), ""]
    return first == folder.name and bool(child) and (_holds(folder, f"{child}.py") or (folder / child).is_dir())


def _module_name(path: Path, root: Path) -> str:
    parts = path.relative_to(root).with_suffix("").parts
    return ".".join(parts[:-1] if parts[-1] == "__init__" else parts)


def _unimportable(path: Path) -> str:
    return f"{path}: tests cannot import a module called {path.stem!r}; rename it with letters, digits and underscores"


def _is_name(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


def _holds(folder: Path, name: str) -> bool:
    # Unlike Path.is_file, this answers no for a folder that may not be entered.
    return os.path.isfile(folder / name)  # noqa: PTH113


def _is_package(folder: Path) -> bool:
    return _is_name(folder.name) and _holds(folder, "__init__.py")


def _is_source_folder(folder: Path) -> bool:
    return folder.name == "src" and not _is_package(folder) and not _is_package(folder.parent)


def _is_project(folder: Path) -> bool:
    return any(os.path.lexists(folder / mark) for mark in _PROJECT_MARKS)
