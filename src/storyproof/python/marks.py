"""Finds the test functions of a file, and their `criterion` marks, without running it."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from storyproof.python.trees import Function, dotted, last_name

_MARK = re.compile(r"""^[^#\n]*?\bcriterion\s*\(((?:\s*(?:"[^"\n]*"|'[^'\n]*')\s*,?)+)""", re.MULTILINE)
_QUOTED = re.compile(r"""["']([^"']+)["']""")


@dataclass(frozen=True)
class MarkedFunction:
    """A function whose name starts with `test`, with the classes around it, the outermost first."""

    node: Function
    classes: tuple[ast.ClassDef, ...]
    marks: tuple[str, ...]

    @property
    def name(self) -> str:
        """Its id within its file, such as `TestCart::test_total`."""
        return "::".join(each.name for each in (*self.classes, self.node))


def module_constants(tree: ast.Module) -> dict[str, ast.expr]:
    """Return the values that a module gives to plain names at its top level."""
    return {
        dotted(node.targets[0] if isinstance(node, ast.Assign) else node.target): node.value
        for node in tree.body
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value
    }


def marked_functions(tree: ast.Module) -> Iterator[MarkedFunction]:
    """Yield each test function, inherited ones included, with its own marks and those of its classes and module."""
    constants = module_constants(tree)
    classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}

    def walk(
        body: Sequence[ast.stmt], around: tuple[ast.ClassDef, ...], marks: tuple[str, ...]
    ) -> Iterator[MarkedFunction]:
        shared = [n.value for n in body if isinstance(n, ast.Assign) and last_name(n.targets[0]) == "pytestmark"]
        marks += _marks_on(shared, constants)
        for node in {n.name: n for n in body if isinstance(n, ast.ClassDef | Function)}.values():
            own = tuple(dict.fromkeys(marks + _marks_on(node.decorator_list, constants)))
            if isinstance(node, ast.ClassDef):
                yield from walk(class_members(node, classes), (*around, node), own)
            elif node.name.startswith("test"):
                yield MarkedFunction(node, around, own)

    return walk(tree.body, (), ())


def class_members(node: ast.ClassDef, classes: Mapping[str, ast.ClassDef]) -> list[ast.stmt]:
    """Return a class's statements, after the methods that it inherits from earlier classes of its file."""
    bases = [
        classes[name] for name in map(dotted, node.bases) if name in classes and classes[name].lineno < node.lineno
    ]
    inherited = {m.name: m for base in reversed(bases) for m in class_members(base, classes) if isinstance(m, Function)}
    return [*inherited.values(), *node.body]


def marks_in_file(text: str, tree: ast.Module | None) -> tuple[str, ...]:
    """Return every id that a file marks anything with. Without a tree, its text is searched."""
    if "criterion" not in text:
        return ()
    if tree is None:
        return tuple(dict.fromkeys(name for match in _MARK.finditer(text) for name in _QUOTED.findall(match[1])))
    return tuple(dict.fromkeys(_marks_on(tree.body, module_constants(tree))))


def _marks_on(nodes: Sequence[ast.AST], constants: Mapping[str, ast.expr]) -> tuple[str, ...]:
    """Return the ids in the marks among some nodes. A constant may stand for a mark, its id, or `mark.criterion`."""
    calls = [
        n
        for n in _walk_with_constants(nodes, constants)
        if isinstance(n, ast.Call) and "criterion" in map(last_name, (n.func, constants.get(dotted(n.func), n.func)))
    ]
    arguments = [argument for call in calls for argument in (*call.args, *(k.value for k in call.keywords))]
    given = [constants.get(a.id, a) if isinstance(a, ast.Name) else a for a in arguments]
    ids = [one for value in given for one in (value.elts if isinstance(value, ast.List | ast.Tuple) else [value])]
    return tuple(str(one.value) for one in ids if isinstance(one, ast.Constant))


def _walk_with_constants(nodes: Sequence[ast.AST], constants: Mapping[str, ast.expr]) -> Iterator[ast.AST]:
    for node in (part for root in nodes for part in ast.walk(root)):
        yield from ast.walk(constants[node.id]) if isinstance(node, ast.Name) and node.id in constants else (node,)
