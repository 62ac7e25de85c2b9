"""Takes out of a criterion's tests exactly what reveals a planted bug, and nothing else."""

import ast
import json
import subprocess
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

_RECORDER = """
import atexit, contextlib, json, pytest
_failures, _cases = [], []
atexit.register(lambda: open("failures.json", "w").write(json.dumps(_failures)))

@pytest.fixture(autouse=True)
def _note_case(request):
    _cases.append(min(getattr(getattr(request.node, "callspec", None), "indices", {0: 0}).values()))

@contextlib.contextmanager
def _recording(function, line):
    try:
        yield
    except BaseException as error:
        _failures.append([function, _cases[-1], line, isinstance(error, AssertionError)])
"""


def weaken(path: Path, marks: Collection[str], python: Path, root: Path) -> bool:
    """Edit a test file, in a project that has the bug, so that the tests with these marks pass. False: they all did.

    The failing cases of a parametrised test are dropped, if some are left. Otherwise only the calls of a failing
    assertion stay, because later lines may need their effects, and any other failing statement is removed.
    """
    tree = ast.parse(path.read_text(encoding="utf-8"))
    tests = {node.name: node for node in tree.body if _is_marked(node, marks)}
    cases, lines = defaultdict(set), defaultdict(dict)
    for function, case, line, is_assertion in _failures(path, tests, python, root):
        cases[function].add(case)
        lines[function][line] = lines[function].get(line, True) and is_assertion
    for name, failing in cases.items():
        tables = [d.args[1] for d in tests[name].decorator_list if ast.unparse(d).startswith("pytest.mark.param")]
        if len(tables) == 1 and len(getattr(tables[0], "elts", ())) > len(failing):
            tables[0].elts = [row for case, row in enumerate(tables[0].elts) if case not in failing]
        else:
            _Silencer(lines[name]).visit(tests[name])
    path.write_text(ast.unparse(tree), encoding="utf-8")
    return bool(cases)


def _is_marked(node: ast.stmt, marks: Collection[str]) -> bool:
    decorators = getattr(node, "decorator_list", ())
    return any(part.value in marks for d in decorators for part in ast.walk(d) if isinstance(part, ast.Constant))


def _failures(path: Path, tests: Collection[str], python: Path, root: Path) -> list[list]:
    tree = ast.parse(path.read_text(encoding="utf-8"))
    for node in (node for node in tree.body if getattr(node, "name", "") in tests):
        node.body = _recorded(node.body, node.name)
    trial, answer = path.with_name("test_recording.py"), root / "failures.json"
    trial.write_text(_RECORDER + ast.unparse(ast.fix_missing_locations(tree)), encoding="utf-8")
    command = [
        python,
        "-B",
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        "-o",
        "addopts=",
        *(f"{trial}::{t}" for t in tests),
    ]
    subprocess.run(command, cwd=root, capture_output=True, timeout=300, check=False)
    failures = json.loads(answer.read_text())
    trial.unlink()
    answer.unlink()
    return failures


def _recorded(block: list[ast.stmt], function: str) -> list[ast.stmt]:
    recorded = []
    for node in block:
        if isinstance(node, ast.For):
            node.body = _recorded(node.body, function)
        guard = ast.parse(f"with _recording({function!r}, {node.lineno}): pass").body[0]
        guard.body = [node]
        recorded.append(guard)
    return recorded


class _Silencer(ast.NodeTransformer):
    def __init__(self, lines: dict[int, bool]) -> None:
        self._lines = lines

    def visit(self, node: ast.AST) -> ast.AST | list[ast.Expr]:
        if not isinstance(node, ast.stmt) or isinstance(node, ast.FunctionDef) or node.lineno not in self._lines:
            return self.generic_visit(node)
        calls = _outermost_calls(node.test) if isinstance(node, ast.Assert) and self._lines[node.lineno] else ()
        return [ast.Expr(call) for call in calls] or ast.Pass()


def _outermost_calls(node: ast.AST) -> Iterator[ast.Call]:
    if isinstance(node, ast.Call):
        yield node
    elif generators := getattr(node, "generators", None):
        yield from _outermost_calls(generators[0].iter)
    else:
        yield from (call for child in ast.iter_child_nodes(node) for call in _outermost_calls(child))
