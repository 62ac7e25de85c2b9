"""Lists the small faults that can be made in a module, by walking its statements and expressions."""

import ast
import contextlib
import copy
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from decimal import Decimal

from storyproof.core.faults import Fault
from storyproof.python.nodes import constants, decimal_text, is_docstring, is_logging, is_printing, is_text
from storyproof.python.trees import Function, dotted, header_lines, last_name, lines_of
from storyproof.runners.pytest import idioms
from storyproof.runners.pytest.edits import Edit, EditContext, Editor, Values, first_line
from storyproof.runners.pytest.pragmas import excluded_lines

_SPELLING: dict[type[ast.AST], str] = {
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
    ast.In: "in", ast.NotIn: "not in", ast.Is: "is", ast.IsNot: "is not", ast.And: "and", ast.Or: "or",
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "<<", ast.RShift: ">>",
}  # fmt: skip
_SWAPS = {
    "<": ("<=", ">="), "<=": ("<", ">"), ">": (">=", "<="), ">=": (">", "<"), "==": ("!=",), "!=": ("==",),
    "in": ("not in",), "not in": ("in",), "is": ("is not",), "is not": ("is",), "and": ("or",), "or": ("and",),
    "+": ("-",), "-": ("+",), "*": ("/",), "/": ("*",), "//": ("*", "/"), "%": ("//",), "**": ("*",),
    "&": ("|",), "|": ("&",), "^": ("&",), "<<": (">>",), ">>": ("<<",),
}  # fmt: skip
_ONE_SIDED = {"==": ("<=", ">="), "!=": ("<", ">")}
_OPPOSITE_CALLS = {"min": "max", "max": "min", "any": "all", "all": "any", "ceil": "floor", "floor": "ceil"}
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


def find_edits(text: str, tree: ast.Module, ran: Collection[int] | None = None) -> list[Edit]:
    """List the edits of a module in the order of its text, except on lines that a pragma excludes.

    With the lines that `ran`, the bodies of functions that were never entered are left out.
    """
    editor, excluded = Editor(text, tree), excluded_lines(text, tree)
    finder = _EditFinder(editor, tree, ran)
    found = (edit for node in tree.body for edit in finder.statement(node, EditContext(range(0), node)))
    distinct: dict[tuple[int, int, str], Edit] = {}
    for edit in found:
        if text[edit.start : edit.end] != edit.text and editor.line_at(edit.start) not in excluded:
            distinct.setdefault((edit.start, edit.end, edit.text), edit)
    return sorted(distinct.values(), key=lambda edit: edit.start)


class _EditFinder:
    def __init__(self, editor: Editor, tree: ast.Module, ran: Collection[int] | None = None) -> None:
        self._editor, self._ran = editor, ran
        self._swap, self._source = self._editor.swap, self._editor.source
        self._messages = idioms.message_names(tree)
        self._is_fastapi = idioms.imports_fastapi(tree)

    def statement(self, node: ast.stmt, outer: EditContext) -> Iterator[Edit]:
        if _is_inert(node):
            return
        place = replace(outer, lines=header_lines(node), expression=node, labels="", branch=())
        place = replace(place, is_plumbing=True) if not place.function and idioms.is_wiring(node) else place
        if isinstance(node, Function | ast.ClassDef):
            yield from self._definition(node, place)
        elif is_logging(node) or is_printing(node):
            yield from self._output(node, place)
        else:
            if place.function and (fault := idioms.fault_of_removing(node, place.function)):
                yield self._swap(node, "pass", fault, place)
            yield from self._parts(node, place)

    def _parts(self, node: ast.stmt, place: EditContext) -> Iterator[Edit]:
        match node:
            case ast.Raise(exc=error):
                yield from self._error(error, place) if isinstance(error, ast.Call) else ()
            case ast.If(test=test) if "__name__" in map(last_name, ast.walk(test)):
                script = replace(place, is_script=True)
                yield from (edit for inner in node.body for edit in self.statement(inner, script))
            case ast.If(test=test) | ast.While(test=test):
                condition = replace(place, expression=test, branch=tuple(node.body))
                yield from self._forced(test, (True, False) if isinstance(node, ast.If) else (False,), condition)
                yield from self._expression(test, condition)
                yield from (edit for inner in (*node.body, *node.orelse) for edit in self.statement(inner, place))
            case ast.Match(subject=subject, cases=cases):
                yield from self._expression(subject, place)
                for case in cases:
                    yield from self._case(case, replace(place, labels=self._source(subject)))
            case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=value):
                yield from self._assignment(node, target, value, place)
            case ast.Continue():
                yield self._swap(node, "break", Fault.STATEMENT, place)
            case _:
                if isinstance(node, ast.AugAssign):
                    yield from self._operator(node.op, node.target, node.value, place)
                if isinstance(node, ast.Return) and node.value and not isinstance(node.value, ast.Constant):
                    yield self._swap(node.value, "None", Fault.RESULT, place)
                yield from self._children(node, place)

    def _assignment(
        self, node: ast.stmt, target: ast.expr, value: ast.expr | None, place: EditContext
    ) -> Iterator[Edit]:
        place = replace(place, only_if_targeted=place.only_if_targeted or last_name(target) in self._messages)
        labelled = replace(place, labels=self._source(target))
        if isinstance(node, ast.AnnAssign) and not place.function:
            yield from self._annotation(node.annotation, replace(labelled, is_default=False))
        yield from self._expression(target, place)
        if value and (status := idioms.status_of(value)) and idioms.names_status(target):
            yield self._status(value, status, place)
        elif value:
            yield from self._default(value, labelled) if place.is_default else self._expression(value, labelled)

    def _output(self, node: ast.stmt, place: EditContext) -> Iterator[Edit]:
        """Mutate a statement that prints or logs: that may be a program's result, or promised by a story."""
        if isinstance(node, ast.If):
            yield from self._parts(node, replace(place, only_if_targeted=place.only_if_targeted or is_logging(node)))
        elif is_logging(node):
            targeted = replace(place, only_if_targeted=True)
            yield self._swap(node, "pass", Fault.LOG, targeted)
            yield from self._operation(node.value, targeted) if isinstance(node, ast.Expr) else ()
        else:
            yield self._swap(node, "pass", Fault.MESSAGE, replace(place, only_if_targeted=True))
            edits = self._children(node, place)
            yield from (
                replace(e, only_if_targeted=True) if e.fault in (Fault.MESSAGE, Fault.TEXT) else e for e in edits
            )

    def _error(self, error: ast.Call, place: EditContext) -> Iterator[Edit]:
        """Mutate an exception's arguments. Only a bare number, such as a status code, is more than its message."""
        for argument in (*error.args, *(keyword.value for keyword in error.keywords)):
            if status := idioms.status_of(argument):
                yield self._status(argument, status, place)
            elif isinstance(argument, ast.Constant) and type(argument.value) is int:
                yield from self._constant(argument, place)
            elif isinstance(argument, ast.Call):
                yield from self._error(argument, place)
            elif is_text(argument) or isinstance(argument, ast.Dict):
                yield self._swap(argument, "'XX'", Fault.MESSAGE, replace(place, only_if_targeted=True))

    def _case(self, case: ast.match_case, place: EditContext) -> Iterator[Edit]:
        arm = replace(place, expression=case.pattern, branch=tuple(case.body))
        if case.guard:
            yield from self._forced(case.guard, (True, False), replace(arm, expression=case.guard))
            yield from self._expression(case.guard, replace(arm, expression=case.guard))
        elif not (isinstance(case.pattern, ast.MatchAs) and case.pattern.pattern is None):
            yield self._swap(case.pattern, f"({self._source(case.pattern)}) if False", Fault.NEVER, arm)
        for pattern in ast.walk(case.pattern):
            match pattern:
                case ast.MatchValue(value=ast.Constant() as value):
                    yield from self._constant(value, arm)
                case ast.MatchValue(value=ast.UnaryOp(operand=ast.Constant() as value)):
                    yield from self._constant(value, arm)
                case ast.MatchSingleton(value=bool(flag)):
                    yield self._swap(pattern, str(not flag), Fault.FLAG, arm)
                case ast.MatchOr(patterns=choices):
                    for dropped in choices:
                        kept = " | ".join(f"({self._source(choice)})" for choice in choices if choice is not dropped)
                        yield self._swap(pattern, kept, Fault.NEVER, arm, self._editor.values(dropped))
        yield from (edit for statement in case.body for edit in self.statement(statement, place))

    def _definition(self, node: Function | ast.ClassDef, outer: EditContext) -> Iterator[Edit]:
        names = (*outer.names, node.name)
        first = min(part.lineno for part in (node, *node.decorator_list))
        place = replace(
            outer,
            names=names,
            route=idioms.route_of(node) or outer.route,
            function=node if isinstance(node, Function) else None,
            is_default=False,
            is_plumbing=idioms.is_plumbing(node, inside_plumbing=outer.is_plumbing),
        )
        header = replace(place, lines=range(first, place.lines.stop), declares=".".join(names))
        for decorator in node.decorator_list:
            yield from self._decorator(decorator, replace(header, expression=decorator))
        if isinstance(node, ast.ClassDef):
            yield from self._class_body(node, replace(place, declares=header.declares))
        else:
            yield from self._parameters(node.args, header)
            body = node.body if self._ran is None or first_line(node.body) in self._ran else ()
            yield from (edit for inner in body for edit in self.statement(inner, replace(place, declares="")))

    def _class_body(self, node: ast.ClassDef, place: EditContext) -> Iterator[Edit]:
        for statement in node.body:
            inner = replace(place, is_default=idioms.is_field(statement))
            yield from self.statement(statement, replace(inner, only_if_targeted=idioms.is_wording(statement, node)))
            if idioms.is_declared_field(statement, node):
                lone = replace(place, lines=lines_of(statement), expression=statement, only_if_targeted=True)
                name = self._source(statement).partition("=")[0].partition(":")[0].strip()
                yield replace(self._swap(statement, "pass", Fault.FIELD, lone, {name}), context=name)

    def _parameters(self, parameters: ast.arguments, place: EditContext) -> Iterator[Edit]:
        positional = [*parameters.posonlyargs, *parameters.args]
        defaults = [*[None] * (len(positional) - len(parameters.defaults)), *parameters.defaults]
        pairs = zip([*positional, *parameters.kwonlyargs], [*defaults, *parameters.kw_defaults], strict=True)
        for parameter, default in pairs:
            labelled = replace(place, labels=parameter.arg)
            if parameter.annotation:
                yield from self._annotation(parameter.annotation, replace(labelled, expression=parameter.annotation))
            if default:
                yield from self._default(default, replace(labelled, expression=default, is_default=True))

    def _default(self, value: ast.expr, place: EditContext) -> Iterator[Edit]:
        """Mutate a default value. In `Field(5, le=20)` only the 5 is a default."""
        if not isinstance(value, ast.Call) or decimal_text(value):
            yield from self._expression(value, place)
            return
        yield from (edit for argument in value.args for edit in self._expression(argument, place))
        yield from (e for keyword in value.keywords for e in self._keyword(keyword, replace(place, is_default=False)))

    def _annotation(self, node: ast.expr, place: EditContext) -> Iterator[Edit]:
        """Mutate the calls in an annotation, as in `Annotated[int, Field(le=20)]` or `conint(le=20)`."""
        if isinstance(node, ast.Call):
            yield from self._expression(node, place)
        elif isinstance(node, ast.Subscript) and last_name(node.value) == "Literal":
            yield from self._expression(node.slice, replace(place, only_if_targeted=True))
        else:
            inner = (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))
            yield from (edit for child in inner for edit in self._annotation(child, place))

    def _decorator(self, node: ast.expr, place: EditContext) -> Iterator[Edit]:
        if idioms.is_guard(node):
            yield self._swap(node, "(lambda function: function)", Fault.REFUSAL, place)
        if isinstance(node, ast.Call) and not idioms.is_incidental_decorator(node):
            # A changed route or method fails every test that comes near it, and so tells nothing.
            edits = self._expression(node, place)
            yield from (e for e in edits if not (idioms.is_registration(node) and e.fault in idioms.TEXTUAL))
            if self._is_fastapi and place.function and idioms.has_default_status(node, place.function):
                path, targeted = node.args[-1], replace(place, only_if_targeted=True)
                yield self._swap(path, f"{self._source(path)}, status_code=201", Fault.STATUS, targeted, {Decimal(200)})

    def _children(self, node: ast.AST, place: EditContext) -> Iterator[Edit]:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.stmt):
                yield from self.statement(child, place)
            elif isinstance(child, ast.keyword):
                yield from self._keyword(child, place)
            elif not isinstance(child, ast.expr):
                yield from self._children(child, place)
            elif status := idioms.status_within(node, child):
                yield self._status(child, status, replace(place, expression=child))
            else:
                is_entry = not place.function and isinstance(node, ast.List | ast.Tuple | ast.Set)
                yield from self._expression(child, replace(place, expression=child) if is_entry else place)

    def _keyword(self, node: ast.keyword, place: EditContext) -> Iterator[Edit]:
        name = node.arg or ""
        if name in idioms.DESCRIPTIONS and (not place.function or place.declares):
            return
        place = replace(place, expression=node, is_default=place.is_default or "default" in name)
        if (status := idioms.status_of(node.value)) and idioms.names_status(ast.Name(name)):
            yield self._status(node.value, status, place)
        elif name == "reverse" and isinstance(node.value, ast.Constant):
            yield self._swap(node.value, str(not node.value.value), Fault.ORDER, place)
        else:
            yield from self._expression(node.value, place)

    def _expression(self, node: ast.expr, place: EditContext) -> Iterator[Edit]:
        if idioms.is_typing(node):
            yield from self._annotation(node, place) if isinstance(node, ast.Subscript) else ()
        elif text := decimal_text(node):
            number = Decimal(str(text.value))
            yield from (self._swap(text, f'"{n:f}"', Fault.NUMBER, place, {number}) for n in _neighbours(number))
        elif isinstance(node, ast.Attribute | ast.Name) and (status := idioms.status_of(node)):
            yield self._status(node, status, place)
        elif isinstance(node, ast.Constant):
            yield from self._constant(node, place)
        elif isinstance(node, ast.JoinedStr):
            yield from self._formatted(node, place)
        elif isinstance(node, ast.Compare):
            yield from self._comparison(node, replace(place, expression=node))
        elif isinstance(node, ast.Dict):
            yield from self._entries(node, place)
        elif idioms.lists_both_orders(node):
            yield from (edit for edit in self._children(node, place) if edit.fault is not Fault.ORDER)
        elif not is_logging(node):
            yield from self._operation(node, place)
            yield from self._children(node, place)

    def _operation(self, node: ast.expr, place: EditContext) -> Iterator[Edit]:
        match node:
            case ast.BinOp():
                yield from self._operator(node.op, node.left, node.right, place)
            case ast.BoolOp(op=operator, values=operands):
                yield from self._operator(operator, operands[0], operands[1], place)
                for operand in operands:
                    yield from self._forced(operand, (isinstance(operator, ast.And),), place)
            case ast.UnaryOp(op=ast.Not() | ast.USub() as sign, operand=inner) if not isinstance(inner, ast.Constant):
                fault = Fault.NEGATION if isinstance(sign, ast.Not) else Fault.ARITHMETIC
                yield self._swap(node, f"({self._source(inner)})", fault, place)
            case ast.IfExp(test=test):
                yield from self._forced(test, (True, False), place)
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                for test in (test for clause in node.generators for test in clause.ifs):
                    yield from self._forced(test, (True,), place, Fault.FILTER)
            case ast.Call(func=function) if dotted(function).removeprefix("math.") in _OPPOSITE_CALLS:
                name = last_name(function)
                opposite = dotted(function).removesuffix(name) + _OPPOSITE_CALLS[name]
                yield self._swap(function, opposite, Fault.ARITHMETIC, place)
                for kept in node.args if name in ("min", "max") and len(node.args) == 2 else ():
                    if not isinstance(kept, ast.Constant | ast.Starred):  # a cap or a floor is left out
                        yield self._swap(node, f"({self._source(kept)})", Fault.ARITHMETIC, place)
            case ast.Call():
                for part, text, fault in idioms.changed_calls(node, self._source):
                    edit = self._swap(part, text, fault, place)
                    yield replace(edit, only_if_targeted=True) if fault is Fault.UNIQUENESS else edit
                for keyword in idioms.passed_fields(node) if place.function and not place.declares else ():
                    field = replace(place, expression=keyword, only_if_targeted=True)
                    yield self._swap(keyword, "**{}", Fault.FIELD, field, {str(keyword.arg)})

    def _entries(self, node: ast.Dict, place: EditContext) -> Iterator[Edit]:
        for key, value in zip(node.keys, node.values, strict=True):
            entry = replace(place, expression=value, labels=self._source(key) if key else place.labels)
            if not place.function and key:  # the rows of a table go by its name
                entry = replace(entry, labels=f"{place.labels} {entry.labels}")
            if isinstance(key, ast.Constant) and isinstance(key.value, str):
                named = replace(entry, expression=key)
                yield self._swap(key, repr(f"XX{key.value}"), Fault.FIELD if place.function else Fault.TEXT, named)
            elif key:
                yield from self._expression(key, replace(entry, expression=key))
            yield from self._expression(value, entry)

    def _formatted(self, node: ast.JoinedStr, place: EditContext) -> Iterator[Edit]:
        """Mutate an f-string.

        Positions inside one are not exact before Python 3.12, so each edit rewrites all of it.
        """
        with contextlib.suppress(ValueError, SyntaxError):  # one that cannot be written again has no edits
            for index, part in enumerate(node.values):
                for new, fault, values in self._new_parts(part):
                    whole = ast.JoinedStr([*node.values[:index], new, *node.values[index + 1 :]])
                    yield self._swap(node, ast.unparse(whole), fault, place, values)

    def _new_parts(self, part: ast.expr) -> Iterator[tuple[ast.expr, Fault, Values]]:
        if not isinstance(part, ast.FormattedValue):
            text = str(getattr(part, "value", ""))
            yield ast.Constant("XX"), Fault.MESSAGE if idioms.is_prose(text) else Fault.TEXT, {text.strip()}
            return
        yield ast.Constant(""), Fault.TEXT, set()
        if part.format_spec:
            yield ast.FormattedValue(part.value, part.conversion, None), Fault.CLEANING, set()
        text = f"({ast.unparse(part.value)})"
        tree = ast.parse(text)
        for edit in _EditFinder(Editor(text, tree), tree)._children(tree.body[0], EditContext(range(0), tree.body[0])):
            changed = copy.copy(part)
            changed.value = ast.parse(edit.source, mode="eval").body
            yield changed, edit.fault, {*edit.values}

    def _comparison(self, node: ast.Compare, place: EditContext) -> Iterator[Edit]:
        operands = [node.left, *node.comparators]
        for operator, left, right in zip(node.ops, operands, operands[1:], strict=False):
            yield from self._operator(operator, left, right, place)
        is_ordering = all(isinstance(operator, _ORDERINGS) for operator in node.ops)
        for operand in operands:
            # `x > 0` asks for a sign, not a threshold: only whether zero belongs is in doubt, and `>=` tries that.
            is_zero = (isinstance(operand, ast.Constant) or decimal_text(operand)) and [*constants(operand)] == [0]
            if not (is_ordering and is_zero):
                yield from self._expression(operand, place)

    def _constant(self, node: ast.Constant, place: EditContext) -> Iterator[Edit]:
        match node.value:
            case bool(value):
                yield self._swap(node, str(not value), Fault.FLAG, place, set())
            case str(value):
                is_prose = idioms.is_prose(value)
                text, fault = ("XX", Fault.MESSAGE) if is_prose else (f"XX{value}", Fault.TEXT)
                yield self._swap(node, repr(text), fault, place, {value})
                for text, fault, about in idioms.changed_texts(value):
                    yield self._swap(node, repr(text), fault, replace(place, only_if_targeted=True), {about})
            case int() | float():
                for number in constants(node):
                    assert isinstance(number, Decimal)
                    for other in _neighbours(number, Decimal(1) if number == int(number) else None):
                        yield self._swap(node, f"{other:f}", Fault.NUMBER, place, {number})

    def _status(self, node: ast.expr, status: int, place: EditContext) -> Edit:
        return self._swap(node, str(idioms.other_status(status)), Fault.STATUS, place, {Decimal(status)})

    def _forced(
        self, test: ast.expr, outcomes: tuple[bool, ...], place: EditContext, fault: Fault | None = None
    ) -> Iterator[Edit]:
        if not isinstance(test, ast.Constant):
            for outcome in outcomes:
                kind = fault or (Fault.ALWAYS if outcome else Fault.NEVER)
                yield self._swap(test, str(outcome), kind, replace(place, expression=test))

    def _operator(self, operator: ast.AST, left: ast.expr, right: ast.expr, place: EditContext) -> Iterator[Edit]:
        spelling = _SPELLING.get(type(operator))
        if spelling is None or is_text(left):
            return
        start, end = self._editor.span(left)[1], self._editor.span(right)[0]
        gap = re.sub(r"#.*", lambda comment: " " * len(comment[0]), self._editor.text[start:end])
        if found := re.search(r"[\s\\]+".join(map(re.escape, spelling.split())), gap):
            values = self._editor.values(left) | self._editor.values(right)
            for text in _SWAPS[spelling]:
                fault = Fault.ARITHMETIC if isinstance(operator, ast.operator) else Fault.NEGATION
                fault = Fault.BOUNDARY if isinstance(operator, _ORDERINGS) and text[0] == spelling[0] else fault
                yield self._editor.edit(start + found.start(), start + found.end(), text, fault, place, values)
            # "Exactly 4" has two sides, and a test of one tells nothing about the other.
            for text in _ONE_SIDED.get(spelling, ()) if _is_count(left, right) else ():
                yield self._editor.edit(start + found.start(), start + found.end(), text, Fault.BOUNDARY, place, values)


def _is_inert(node: ast.stmt) -> bool:
    match node:
        case ast.If(test=test) if "TYPE_CHECKING" in {last_name(part) for part in ast.walk(test)}:
            return True
        case ast.Expr(value=value) if last_name(value) == "sleep":
            return True
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
            name = last_name(target)
            return name.startswith("__") and name.endswith("__")
    return isinstance(node, ast.Assert) or is_docstring(node)


def _is_count(left: ast.expr, right: ast.expr) -> bool:
    """Return whether two operands compare a length with a number that has lengths on both sides."""
    is_length = isinstance(left, ast.Call) and dotted(left.func) == "len"
    return is_length and isinstance(right, ast.Constant) and type(right.value) is int and right.value > 1


def _neighbours(number: Decimal, step: Decimal | None = None) -> list[Decimal]:
    """Return one step of the last written digit up, and one down unless that would change the sign."""
    step = step or Decimal(1).scaleb(min(int(number.as_tuple().exponent), 0))
    return [number + step, number - step] if number else [number + step]
