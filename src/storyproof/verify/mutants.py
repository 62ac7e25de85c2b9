"""Makes small faults in a module. Each is spliced into the text, so that the rest of the file stays as it is."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import accumulate

from storyproof.formats.python.trees import Function, dotted, header_lines, last_name
from storyproof.verify.syntax import constants, decimal_text, is_docstring, is_logging

_SPELLING: dict[type[ast.AST], str] = {
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
    ast.In: "in", ast.NotIn: "not in", ast.Is: "is", ast.IsNot: "is not", ast.And: "and", ast.Or: "or",
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "<<", ast.RShift: ">>",
}  # fmt: skip
_SWAPS = {
    "<": ("<=", ">="), "<=": ("<", ">"), ">": (">=", "<="), ">=": (">", "<"), "==": ("!=",), "!=": ("==",),
    "in": ("not in",), "not in": ("in",), "is": ("is not",), "is not": ("is",), "and": ("or",), "or": ("and",),
    "+": ("-",), "-": ("+",), "*": ("/",), "/": ("*",), "//": ("*",), "%": ("//",), "**": ("*",),
    "&": ("|",), "|": ("&",), "^": ("&",), "<<": (">>",), ">>": ("<<",),
}  # fmt: skip
_OPPOSITE_CALLS = {"min": "max", "max": "min", "any": "all", "all": "any", "ceil": "floor", "floor": "ceil"}
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_TYPING_CALLS = {"TypeVar", "NewType", "ParamSpec", "namedtuple", "NamedTuple", "TypedDict", "isinstance"}
_TYPING_FORMS = {"Literal", "Annotated", "Optional", "Union", "Callable"}
_DESCRIPTIONS = {"description", "help", "doc", "title", "repr"}


@dataclass(frozen=True)
class Mutant:
    """One change to a module's text.

    `lines` are those of the statement that holds it. Mutants of one expression share `expression`. `values` are the
    constants that the change is about. `function` is empty outside functions. `is_default` marks the default of a
    parameter or a field.
    """

    original: str = field(repr=False)
    start: int
    end: int
    text: str
    lines: range
    expression: tuple[int, int]
    values: frozenset[Decimal | str]
    function: str
    is_default: bool = False

    @property
    def line(self) -> int:
        """Where the change begins."""
        return self.original.count("\n", 0, self.start) + 1

    @property
    def source(self) -> str:
        """The whole module with the change made."""
        return self.original[: self.start] + self.text + self.original[self.end :]

    @property
    def diff(self) -> str:
        """The changed lines, before and after."""
        before = self.original[: self.start].rpartition("\n")[2]
        after = self.original[self.end :].partition("\n")[0]
        sides = (("-", self.original[self.start : self.end]), ("+", self.text))
        return "\n".join(sign + line for sign, text in sides for line in (before + text + after).split("\n"))


@dataclass(frozen=True)
class _Place:
    """Where the walk stands."""

    statement: ast.stmt
    expression: ast.stmt | ast.expr
    scope: tuple[str, ...] = ()
    function: Function | None = None
    is_default: bool = False


def find_mutants(text: str, tree: ast.Module) -> list[Mutant]:
    """List the mutants of a module in the order of its text."""
    finder = _Finder(text, tree)
    found = (mutant for statement in tree.body for mutant in finder.statement(statement, _Place(statement, statement)))
    distinct = {(m.start, m.end, m.text): m for m in found if text[m.start : m.end] != m.text}
    return sorted(distinct.values(), key=lambda mutant: mutant.start)


class _Finder:
    def __init__(self, text: str, tree: ast.Module) -> None:
        self._text = text
        self._lines = text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self._messages = _message_names(tree)
        self._named = _named_constants(tree)

    def statement(self, node: ast.stmt, outer: _Place) -> Iterator[Mutant]:
        if self._is_inert(node):
            return
        place = replace(outer, statement=node, expression=node)
        if isinstance(node, Function | ast.ClassDef):
            yield from self._definition(node, place)
            return
        if place.function and _is_removable(node, place.function):
            yield self._swap(node, "pass", place)
        match node:
            case ast.Raise(exc=error):
                # Of an exception's arguments only a bare number, such as a status code, is more than its message.
                for argument in (
                    [*error.args, *(k.value for k in error.keywords)] if isinstance(error, ast.Call) else ()
                ):
                    if isinstance(argument, ast.Constant) and type(argument.value) is int:
                        yield from self._constant(argument, place)
                return
            case ast.Return(value=ast.expr() as value) if not isinstance(value, ast.Constant):
                yield self._swap(value, " None"[self._text[self._span(value)[0] - 1].isspace() :], place)
            case ast.Continue():
                yield self._swap(node, "break", place)
            case ast.AugAssign():
                yield from self._operator(node.op, node.target, node.value, place)
            case ast.If(test=test):
                yield from self._forced(test, ("True", "False"), place)
            case ast.While(test=test) if not isinstance(test, ast.Constant):
                yield from self._forced(test, ("False",), place)
        yield from self._children(node, place)

    def _is_inert(self, node: ast.stmt) -> bool:
        match node:
            case ast.If(test=test) if {"TYPE_CHECKING", "__name__"} & {last_name(part) for part in ast.walk(test)}:
                return True
            case ast.Expr(value=value) if last_name(value) == "sleep":
                return True
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
                name = last_name(target)
                is_alias = isinstance(node, ast.AnnAssign) and last_name(node.annotation) == "TypeAlias"
                return is_alias or name in self._messages or (name.startswith("__") and name.endswith("__"))
        is_alias = type(node).__name__ == "TypeAlias"
        return is_alias or isinstance(node, ast.Assert) or is_docstring(node) or is_logging(node)

    def _definition(self, node: Function | ast.ClassDef, outer: _Place) -> Iterator[Mutant]:
        place = replace(outer, scope=(*outer.scope, node.name))
        body = node.body
        if isinstance(node, ast.ClassDef):
            bases = [last_name(base) for base in node.bases]
            if any(base.endswith(("Enum", "Flag")) for base in bases):  # a member's label is not behaviour
                body = [s for s in body if not (isinstance(s, ast.Assign) and _is_text(s.value))]
            if any(base.endswith(("Error", "Exception", "Warning")) for base in bases):
                body = [s for s in body if not any(_builds_message(part) for part in ast.walk(s))]
        else:
            place = replace(place, function=node)
            for default in filter(None, (*node.args.defaults, *node.args.kw_defaults)):
                yield from self._expression(default, replace(place, expression=default, is_default=True))
        for statement in body:
            is_default = isinstance(node, ast.ClassDef) and _is_field(statement)
            yield from self.statement(statement, replace(place, is_default=is_default))

    def _children(self, node: ast.AST, place: _Place) -> Iterator[Mutant]:
        for child in ast.iter_child_nodes(node):
            if child is getattr(node, "annotation", None) or isinstance(child, ast.pattern):
                continue
            if isinstance(child, ast.stmt):
                yield from self.statement(child, place)
            elif isinstance(child, ast.expr):
                is_entry = not place.function and isinstance(node, ast.Dict | ast.List | ast.Tuple | ast.Set)
                yield from self._expression(child, replace(place, expression=child) if is_entry else place)
            elif not (isinstance(child, ast.keyword) and child.arg in _DESCRIPTIONS):
                yield from self._children(child, place)

    def _expression(self, node: ast.expr, place: _Place) -> Iterator[Mutant]:
        if _is_typing(node) or is_logging(node) or isinstance(node, ast.JoinedStr):
            return
        if text := decimal_text(node):
            number = Decimal(str(text.value))
            yield from (self._swap(text, f'"{other:f}"', place, {number}) for other in _neighbours(number))
            return
        match node:
            case ast.Constant():
                yield from self._constant(node, place)
            case ast.Compare():
                yield from self._comparison(node, replace(place, expression=node))
                return
            case ast.BinOp():
                yield from self._operator(node.op, node.left, node.right, place)
            case ast.BoolOp(op=operator, values=operands):
                yield from self._operator(operator, operands[0], operands[1], place)
                for operand in operands:
                    yield from self._forced(operand, (str(isinstance(operator, ast.And)),), place)
            case ast.UnaryOp(op=ast.Not() | ast.USub(), operand=operand) if not isinstance(operand, ast.Constant):
                yield self._swap(node, f"({self._text[slice(*self._span(operand))]})", place)
            case ast.IfExp(test=test):
                yield from self._forced(test, ("True", "False"), place)
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                for test in (test for clause in node.generators for test in clause.ifs):
                    yield from self._forced(test, ("True",), place)
            case ast.Call(func=function) if dotted(function).removeprefix("math.") in _OPPOSITE_CALLS:
                name = last_name(function)
                yield self._swap(function, dotted(function).removesuffix(name) + _OPPOSITE_CALLS[name], place)
        yield from self._children(node, place)

    def _comparison(self, node: ast.Compare, place: _Place) -> Iterator[Mutant]:
        operands = [node.left, *node.comparators]
        for operator, left, right in zip(node.ops, operands, operands[1:], strict=False):
            yield from self._operator(operator, left, right, place)
        is_ordering = all(isinstance(operator, _ORDERINGS) for operator in node.ops)
        for operand in operands:
            # `x > 0` asks for a sign, not a threshold: only whether zero belongs is in doubt, and `>=` tries that.
            is_zero = (isinstance(operand, ast.Constant) or decimal_text(operand)) and [*constants(operand)] == [0]
            if not (is_ordering and is_zero):
                yield from self._expression(operand, place)

    def _constant(self, node: ast.Constant, place: _Place) -> Iterator[Mutant]:
        match node.value:
            case bool(value):
                yield self._swap(node, str(not value), place, set())
            case str(value):
                yield self._swap(node, repr(f"XX{value}"), place, {value})
            case int() | float():
                for number in constants(node):
                    assert isinstance(number, Decimal)
                    step = Decimal(1) if number == int(number) else None
                    for other in _neighbours(number, step):
                        yield self._swap(node, f"{other:f}", place, {number})

    def _forced(self, test: ast.expr, outcomes: tuple[str, ...], place: _Place) -> Iterator[Mutant]:
        if not isinstance(test, ast.Constant):
            place = replace(place, expression=test) if isinstance(test, ast.Compare) else place
            padding = "" if self._text[self._span(test)[0] - 1] in " \t\n([" else " "
            yield from (self._swap(test, padding + text, place, self._values(test)) for text in outcomes)

    def _operator(self, operator: ast.AST, left: ast.expr, right: ast.expr, place: _Place) -> Iterator[Mutant]:
        spelling = _SPELLING.get(type(operator))
        if spelling is None or _is_text(left):
            return
        start, end = self._span(left)[1], self._span(right)[0]
        gap = re.sub(r"#.*", lambda comment: " " * len(comment[0]), self._text[start:end])
        if found := re.search(r"[\s\\]+".join(map(re.escape, spelling.split())), gap):
            values = self._values(left) | self._values(right)
            for text in _SWAPS[spelling]:
                yield self._mutant(start + found.start(), start + found.end(), text, place, values)

    def _values(self, node: ast.AST) -> set[Decimal | str]:
        named = (value for part in ast.walk(node) for value in self._named.get(last_name(part), ()))
        return {*constants(node), *named}

    def _swap(
        self, node: ast.stmt | ast.expr, text: str, place: _Place, values: set[Decimal | str] | None = None
    ) -> Mutant:
        return self._mutant(*self._span(node), text, place, self._values(node) if values is None else values)

    def _mutant(self, start: int, end: int, text: str, place: _Place, values: set[Decimal | str]) -> Mutant:
        function = ".".join(place.scope) if place.function else ""
        lines, expression = header_lines(place.statement), self._span(place.expression)
        return Mutant(self._text, start, end, text, lines, expression, frozenset(values), function, place.is_default)

    def _span(self, node: ast.stmt | ast.expr) -> tuple[int, int]:
        def offset(line: int, column: int) -> int:  # the parser counts columns in UTF-8 bytes
            return self._starts[line - 1] + len(self._lines[line - 1].encode()[:column].decode())

        return offset(node.lineno, node.col_offset), offset(node.end_lineno or 0, node.end_col_offset or 0)


def _neighbours(number: Decimal, step: Decimal | None = None) -> list[Decimal]:
    """One step of the last written digit up, and one down unless that would change the sign."""
    step = step or Decimal(1).scaleb(min(int(number.as_tuple().exponent), 0))
    return [number + step, number - step] if number else [number + step]


def _is_removable(node: ast.stmt, function: Function) -> bool:
    match node:
        case ast.Raise() | ast.Break() | ast.Continue() | ast.Delete() | ast.AugAssign() | ast.Expr():
            return True
        case ast.Return(value=None | ast.Constant(value=None)):
            return node is not function.body[-1]
        case ast.Assign(targets=[ast.Name(id=name)]):
            # Removing a variable's first value could only crash.
            return any(
                (isinstance(part, ast.arg) and part.arg == name)
                or (isinstance(part, ast.Global | ast.Nonlocal) and name in part.names)
                or (isinstance(part, ast.Assign) and part.lineno < node.lineno and dotted(part.targets[0]) == name)
                for part in ast.walk(function)
            )
        case ast.Assign(targets=[ast.Attribute() | ast.Subscript()]):
            return function.name != "__init__"
    return False


def _is_field(node: ast.stmt) -> bool:
    if not isinstance(node, ast.AnnAssign):
        return False
    return last_name(node.annotation) not in ("ClassVar", "Final") and not last_name(node.target).isupper()


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def _is_typing(node: ast.expr) -> bool:
    return (isinstance(node, ast.Call) and last_name(node.func) in _TYPING_CALLS) or (
        isinstance(node, ast.Subscript) and last_name(node.value) in _TYPING_FORMS
    )


def _builds_message(node: ast.AST) -> bool:
    return (isinstance(node, ast.Call) and last_name(node) == "__init__") or (
        isinstance(node, ast.FunctionDef) and node.name in ("__str__", "__repr__")
    )


def _message_names(tree: ast.Module) -> set[str]:
    """Names that hold text and are read only to raise or to log."""

    def reads(node: ast.AST) -> Iterator[str]:
        return (part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load))

    everywhere = Counter(reads(tree))
    in_messages: Counter[str] = Counter()
    texts: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Raise) or (isinstance(node, ast.Expr) and is_logging(node)):
            in_messages.update(reads(node))
        elif isinstance(node, ast.Assign) and any(
            isinstance(p, ast.expr) and _is_text(p) for p in ast.walk(node.value)
        ):
            texts.add(dotted(node.targets[0]))
    return {name for name, count in in_messages.items() if name in texts and count == everywhere[name]}


def _named_constants(tree: ast.Module) -> dict[str, list[Decimal | str]]:
    named: dict[str, list[Decimal | str]] = {}
    for node in (*tree.body, *(s for cls in tree.body if isinstance(cls, ast.ClassDef) for s in cls.body)):
        match node:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                named[name] = list(constants(value))
    return named
