"""Reads test files without running them: whether they check any value.

Reading errs towards "checks a value", because mutants then settle the matter. What it calls trivial earns no kill.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from storyproof.errors import InputError
from storyproof.python.syntax import parse_text, read_source
from storyproof.python.trees import Function, dotted, header_lines, last_name

_SHAPE_CALLS = {"isinstance", "issubclass", "hasattr", "callable", "type", "id", "repr", "str", "dir", "object"}
_PURE_CALLS = {"len", "bool", "int", "float", "abs", "sum", "min", "max", "sorted", "list", "approx", "Decimal"}
_EXPECTATIONS = {"raises", "warns", "deprecated_call", "RaisesGroup", "assertRaises", "assertRaisesRegex"}
_CATCH_ALLS = {"Exception", "BaseException"}
_HELPER_WORDS = re.compile(r"assert|check|verify|expect|ensure|should|validate|compare|match", re.IGNORECASE)
_UNITTEST_FORMS = {
    "assertTrue": "a", "assertFalse": "not a", "assertIsNotNone": "a is not None",
    "assertIsInstance": "isinstance(a, b)", "assertNotIsInstance": "not isinstance(a, b)",
    "assertEqual": "a == b", "assertAlmostEqual": "a == b", "assertNotEqual": "a != b",
    "assertIs": "a is b", "assertIsNot": "a is not b", "assertIn": "a in b",
    "assertGreaterEqual": "a >= b", "assertLessEqual": "a <= b",
}  # fmt: skip
_SOFT_FORMS = {  # pytest-check's
    "equal": "assertEqual", "is_true": "assertTrue", "is_false": "assertFalse", "is_not_none": "assertIsNotNone",
    "is_instance": "assertIsInstance", "is_not_instance": "assertNotIsInstance", "greater_equal": "assertGreaterEqual",
}  # fmt: skip
_NEGATIONS: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Eq: ast.NotEq, ast.Is: ast.IsNot, ast.In: ast.NotIn, ast.Lt: ast.GtE, ast.Gt: ast.LtE,
}  # fmt: skip
_NEGATIONS |= {negated: plain for plain, negated in _NEGATIONS.items()}


class ParsedTestFile:
    """One file of the user's tests. If it cannot be parsed, its tree is empty.

    It is read from `path`, unless its `text` is given.
    """

    def __init__(self, path: Path, text: str | None = None) -> None:
        self.text = ""
        self.tree = ast.Module(body=[], type_ignores=[])
        try:
            self.text = read_source(path) if text is None else text
            self.tree = parse_text(self.text)
        except InputError:
            self.text = path.read_bytes().decode(errors="replace") if path.is_file() else ""
        except (SyntaxError, ValueError, RecursionError):
            pass  # pytest reports it, with the place

    def checks_values(self, test_id: str) -> bool:
        """Return whether the test, or a helper or fixture of this file that it uses, has an assertion on a value."""
        *classes, name = test_id.partition("[")[0].split("::")[1:] or [""]
        scope: list[ast.stmt] = self.tree.body
        for outer in classes:
            scope = next((s.body for s in scope if isinstance(s, ast.ClassDef) and s.name == outer), [])
        found = [node for node in scope if isinstance(node, Function) and node.name == name]
        return not found or self._checks(found[-1], set())

    def is_trivial_at(self, line: int) -> bool:
        """Return whether the assertion on this line says nothing about a value."""
        return line in self._trivial_lines

    @cached_property
    def _functions(self) -> list[Function]:
        return [node for node in ast.walk(self.tree) if isinstance(node, Function)]

    @cached_property
    def _trivial_lines(self) -> set[int]:
        checking: set[int] = set()
        trivial: set[int] = set()
        for function in self._functions:
            for statement, checks_value in _assertions(function.body, _bindings(function)):
                (checking if checks_value else trivial).update(header_lines(statement))
        return trivial - checking

    def _checks(self, function: Function, seen: set[Function]) -> bool:
        seen.add(function)
        if any(checks_value for _, checks_value in _assertions(function.body, _bindings(function))):
            return True
        own = {helper.name for helper in self._functions}
        used = {argument.arg for argument in function.args.args}
        for node in ast.walk(function):
            if isinstance(node, ast.Name | ast.Attribute):
                used.add(last_name(node))
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call | ast.Await):
                name = last_name(node.value)
                if _HELPER_WORDS.search(name) and name not in own and not name.startswith("assert"):
                    return True  # a helper from another file
        return any(f.name in used and f not in seen and self._checks(f, seen) for f in self._functions)


def _bindings(function: Function) -> dict[str, ast.expr]:
    """Return the local names that are assigned once."""
    stores = [n.id for n in ast.walk(function) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    stores += [argument.arg for argument in function.args.args]
    return {
        node.targets[0].id: node.value
        for node in ast.walk(function)
        if isinstance(node, ast.Assign)
        and isinstance(node.targets[0], ast.Name)
        and stores.count(node.targets[0].id) == 1
        and not _is_state_before(node, function)
    }


def _is_state_before(assignment: ast.Assign, function: Function) -> bool:
    """Say whether a call is made again after the test has acted, so that the two results may differ."""
    nodes = [node for node in ast.walk(function) if isinstance(node, ast.Expr | ast.Call)]
    later = [node for node in nodes if node.lineno > (assignment.end_lineno or assignment.lineno)]
    actions = [n.lineno for n in later if isinstance(n, ast.Expr) and isinstance(n.value, ast.Call | ast.Await)]
    return any(ast.dump(node) == ast.dump(assignment.value) for node in later if actions and node.lineno > min(actions))


def _assertions(block: list[ast.stmt], names: Mapping[str, ast.expr]) -> Iterator[tuple[ast.stmt, bool]]:
    """Yield each assertion that can run and fail the test, and whether it can tell one value from another."""
    for node in block:
        match node:
            case ast.Return():
                return
            case ast.Assert(test=ast.Constant(value=False | 0)):
                yield node, True  # it marks a path that must not be taken
            case ast.Assert(test=test):
                yield node, not _is_trivial(test, names)
            case ast.Raise(exc=ast.expr() as error) if last_name(error) == "AssertionError":
                yield node, True
            case ast.Expr(value=ast.Call() as call) if (checks_value := _call_checks_value(call, names)) is not None:
                yield node, checks_value
            case ast.With(items=items) | ast.AsyncWith(items=items):
                for item in items:
                    opened = item.context_expr
                    if isinstance(opened, ast.Call) and (checks_value := _call_checks_value(opened, names)) is not None:
                        yield node, checks_value or item.optional_vars is not None
            case ast.If(test=test, body=[ast.Raise() | ast.Expr() | ast.Assert() as only], orelse=[]):
                if _is_trivial(ast.UnaryOp(ast.Not(), test), names) and _always_fails(only):
                    yield only, False
                    continue
        for inner in _effective_blocks(node):
            yield from _assertions(inner, names)


def _always_fails(node: ast.stmt) -> bool:
    if isinstance(node, ast.Assert):
        return isinstance(node.test, ast.Constant) and not node.test.value
    return isinstance(node, ast.Raise) or (isinstance(node, ast.Expr) and last_name(node.value) == "fail")


def _effective_blocks(node: ast.stmt) -> Iterator[list[ast.stmt]]:
    """Yield the blocks inside a statement, but for those that never run or whose failures are swallowed."""
    swallowing = {*_CATCH_ALLS, "AssertionError"}
    match node:
        case ast.Try(handlers=handlers):
            caught = (h for h in handlers if h.type is None or swallowing & {last_name(n) for n in ast.walk(h.type)})
            if all(any(_always_fails(statement) for statement in handler.body) for handler in caught):
                yield node.body
            yield from (*(handler.body for handler in handlers), node.orelse, node.finalbody)
        case ast.With() | ast.AsyncWith():
            calls = (item.context_expr for item in node.items if last_name(item.context_expr) == "suppress")
            if not any(swallowing & {last_name(part) for part in ast.walk(call)} for call in calls):
                yield node.body
        case ast.If(test=ast.Constant(value=value)):
            yield node.body if value else node.orelse
        case ast.Match():
            yield from (case.body for case in node.cases)
        case _:
            yield from (getattr(node, "body", []), getattr(node, "orelse", []))


def _call_checks_value(call: ast.Call, names: Mapping[str, ast.expr]) -> bool | None:
    """Judge a call that asserts: `pytest.raises(...)`, `self.assertEqual(...)`. It is None for any other call."""
    name = last_name(call.func)
    if name in _EXPECTATIONS:
        catches_all = bool(call.args) and last_name(call.args[0]) in _CATCH_ALLS
        return not catches_all or bool(call.keywords) or name.endswith("Regex")
    if dotted(call.func) in (f"check.{name}", f"pytest_check.{name}"):
        name = _SOFT_FORMS.get(name, "assert")
    if name in _UNITTEST_FORMS and call.args:
        operands = dict(zip("ab", call.args, strict=False))

        class Fill(ast.NodeTransformer):
            def visit_Name(self, node: ast.Name) -> ast.expr:
                return operands.get(node.id, node)

        return not _is_trivial(Fill().visit(ast.parse(_UNITTEST_FORMS[name], mode="eval").body), names)
    return True if name == "fail" or name.startswith("assert") else None


def _resolve_name(node: ast.expr, names: Mapping[str, ast.expr]) -> ast.expr:
    """Follow a name to its value. A list or the like may be filled later, so its name is not followed."""
    for _ in range(10):
        value = names.get(node.id) if isinstance(node, ast.Name) else None
        if value is None or isinstance(value, ast.List | ast.Dict | ast.Set) or dotted(value) in _PURE_CALLS:
            break
        node = value
    return node


def _is_trivial(node: ast.expr, names: Mapping[str, ast.expr]) -> bool:
    """Return whether a condition holds for any value, or for any value of the right type."""
    node = _resolve_name(node, names)
    match node:
        case ast.Tuple() | ast.JoinedStr() | ast.Lambda() | ast.GeneratorExp() | ast.List(elts=[_, *_]):
            return True
        case ast.BoolOp(op=ast.And(), values=operands):
            return all(_is_trivial(operand, names) for operand in operands)
        case ast.BoolOp(values=operands):
            spelled = {ast.dump(operand) for operand in operands}
            return any(
                ast.dump(_negate(operand)) in spelled or (_is_trivial(operand, names) and not _is_false(operand))
                for operand in operands
            )
        case ast.UnaryOp(op=ast.Not(), operand=ast.Compare(ops=[_]) | ast.UnaryOp(op=ast.Not()) as operand):
            return _is_trivial(_negate(operand), names)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _is_trivial(operand, names)
        case ast.Compare(left=left, ops=[operator], comparators=[right]):
            return _is_fixed(node) or any(
                _compares_nothing(one, kind, other, names)
                for one, kind, other in ((left, operator, right), (right, _mirror(operator), left))
            )
        case ast.Call(func=ast.Name(id="all" | "any"), args=[ast.GeneratorExp(elt=inner) | ast.ListComp(elt=inner)]):
            return _is_trivial(inner, names)
        case ast.Call(func=ast.Name(id="bool"), args=[inner]):
            return _is_trivial(inner, names)
        case ast.Call(func=ast.Name(id=name)) if name in _SHAPE_CALLS:
            return True
    return _is_fixed(node)


def _compares_nothing(left: ast.expr, operator: ast.cmpop, right: ast.expr, names: Mapping[str, ast.expr]) -> bool:
    if isinstance(right, ast.Call) and last_name(right) == "approx" and right.args:
        right = right.args[0]
    if ast.dump(left) == ast.dump(right) or _is_same_result(left, right, names):
        return not isinstance(operator, ast.NotEq | ast.IsNot | ast.Lt | ast.Gt)  # two calls may be meant to differ
    left, right = _resolve_name(left, names), _resolve_name(right, names)
    if isinstance(operator, ast.IsNot | ast.NotEq):
        return ast.unparse(right) in ("None", "object()", "...", "NotImplemented")
    if isinstance(operator, ast.GtE) and dotted(left) in ("len", "abs"):
        return ast.unparse(right) == "0"
    if isinstance(operator, ast.In) and isinstance(right, ast.Tuple | ast.List | ast.Set):
        choices = {ast.unparse(_resolve_name(choice, names)) for choice in right.elts}
        if choices >= {"True", "False"} or ast.unparse(left) in choices:
            return True
    if dotted(left) in ("isinstance", "hasattr", "callable") or last_name(right) == "ANY":
        return True
    return dotted(left) in ("type", "type.__name__") or last_name(left) == "__class__"


def _is_same_result(left: ast.expr, right: ast.expr, names: Mapping[str, ast.expr]) -> bool:
    """Return whether both sides are one call, as in `expected = fee(5)` against `fee(5)`.

    A call without arguments, or on a local object, does not count, since it may read changed state.
    """
    one, other = _resolve_name(left, names), _resolve_name(right, names)
    if one is other:
        return True
    if not isinstance(one, ast.Call) or ast.dump(one) != ast.dump(other):
        return False
    return bool(one.args) and not any(isinstance(part, ast.Name) and part.id in names for part in ast.walk(one))


def _is_fixed(node: ast.expr) -> bool:
    """Return whether an expression is made of literals alone."""
    return all(
        part.id in _PURE_CALLS if isinstance(part, ast.Name) else not isinstance(part, ast.Await)
        for part in ast.walk(node)
    )


def _is_false(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and not node.value


def _negate(node: ast.expr) -> ast.expr:
    match node:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return operand
        case ast.Compare(left=left, ops=[operator], comparators=others):
            return ast.Compare(left, [_NEGATIONS[type(operator)]()], others)
    return ast.UnaryOp(ast.Not(), node)


def _mirror(operator: ast.cmpop) -> ast.cmpop:
    if isinstance(operator, ast.LtE):
        return ast.GtE()
    return ast.Eq() if isinstance(operator, ast.GtE | ast.In) else operator
