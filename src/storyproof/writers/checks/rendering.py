"""Writes checks as a plain pytest module. Text from stories and models goes only into string literals."""

import builtins
import datetime
import hashlib
import keyword
import re
import sys
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from storyproof.core.signatures import Role, Target, TypeKind
from storyproof.core.story import Criterion, Story
from storyproof.core.values import Call, DataInstance, Value, call_source, imports, source
from storyproof.core.verdicts import Basis
from storyproof.files.resources import package_text
from storyproof.inputs.candidates import KEY
from storyproof.writers.checks.check import Check, CheckKind

_WIDTH = 116
_RESERVED = {
    "request",
    "result",
    "expected",
    "other",
    "error",
    "pytest",
    "asyncio",
    "date",
    "time",
    "datetime",
    "timedelta",
    "timezone",
    "built",
    "comparable",
}
_HELPERS = {"built": (), "comparable": ("enum", "numbers")}  # with the modules that each needs
_FILLER = {"a", "an", "the", "when", "given", "then", "if", "shall", "system", "that"}
_RELATIONS = {
    CheckKind.EQUALS: ("result == {}", "expected {expected!r}"),
    CheckKind.DIFFERS: ("result != {}", "which the criterion gives only on the other side of its limit"),
    CheckKind.AT_MOST: ("result <= expected", "expected at most {expected!r}"),
    CheckKind.AT_LEAST: ("result >= expected", "expected at least {expected!r}"),
    CheckKind.EXCEEDS_BY: ("result - other == {}", "expected {other!r} plus {expected!r}"),
    CheckKind.TIMES: ("result == other * expected", "expected {other!r} times {expected!r}"),
}


@dataclass(frozen=True)
class RenderedModule:
    """A test module's source, and the check behind each of its tests, by `function[row]`."""

    source: str
    checks: Mapping[str, Check]


def render(story: Story, checks: Sequence[Check], exceptions: Sequence[str] = ()) -> RenderedModule:
    """Write checks as a test module. `exceptions` are the `module:Name` ids of the project's own exceptions."""
    criteria = {criterion.id: criterion for criterion in story.criteria}
    groups: defaultdict[object, list[Check]] = defaultdict(list)
    for check in sorted(checks, key=lambda check: (list(criteria).index(check.rule.criterion), check.invented)):
        groups[_make_group_key(check)].append(check)
    needed = {pair for check in checks for pair in _list_imports(check, exceptions)}
    taken = {name for _, name in needed}
    functions, by_id, names, helpers = [], dict[str, Check](), Counter[str](), set[str]()
    for group in groups.values():
        criterion = criteria[group[0].rule.criterion]
        name = function_name(criterion)
        names[name] += 1
        name += f"_{names[name]}" if names[name] > 1 else ""
        test = _TestFunction(criterion, group, taken, exceptions)
        helpers |= test.helpers
        functions.append(test.render(name))
        by_id |= {f"{name}[{row}]" if test.columns else name: check for row, check in test.rows.items()}
    if any(call.target.is_async for check in checks for call in (*check.setup, check.call)):
        needed.add(("asyncio", ""))
    needed |= {(module, "") for helper in helpers for module in _HELPERS[helper]}
    functions[:0] = [package_text(f"writers/templates/{helper}.py.txt").rstrip() for helper in sorted(helpers)]
    head = f"{render_docstring([f'{story.key}: {story.title}'], '')}\n\n{_render_imports(needed)}"
    return RenderedModule("\n\n\n".join([head, *functions]) + "\n", by_id)


def function_name(criterion: Criterion) -> str:
    """Return a test's name, made of the criterion's number and its first words."""
    words = [word for word in re.findall(r"[a-z0-9]+", criterion.text.lower()) if word not in _FILLER]
    number = re.sub(r"\W", "_", criterion.id.rpartition("/")[2].lower(), flags=re.ASCII)
    return "_".join(["test", number, *words[:7]])[:70].rstrip("_")


def render_docstring(paragraphs: Sequence[str], indent: str) -> str:
    """Write paragraphs as a docstring that nothing in them can break out of."""
    safe = ["".join(c if c.isprintable() or c == "\n" else " " for c in text) for text in paragraphs]
    safe = [re.sub(r'"(?=""|$)', r'\\"', text.replace("\\", "\\\\")) for text in safe]
    wrap = textwrap.TextWrapper(_WIDTH - 8, break_long_words=False, break_on_hyphens=False).wrap
    lines = "\n\n".join("\n".join(piece for line in text.split("\n") for piece in wrap(line)) for text in safe)
    return textwrap.indent(f'"""{lines}\n"""' if "\n" in lines else f'"""{lines}"""', indent)


def _make_group_key(check: Check) -> object:
    """Return a key that is equal for checks which differ only in their values, and so are rows of one test."""
    calls = [(call.target.id, [name for name, _ in call.arguments]) for call in check.calls]
    claim = (check.claimed, check.raises, check.part, _spell_expected(check.expected), check.other is None)
    return (
        check.rule.criterion,
        check.basis,
        claim,
        repr(calls),
        check.invented,
        _is_loose(check),
        *_list_allowed_refusals(check, ()),
    )


def _spell_expected(expected: Value) -> str:
    flat = expected if isinstance(expected, list | tuple) else [expected]
    plain = all(isinstance(item, int | float) for item in flat)
    return "pytest.approx(expected)" if plain and any(isinstance(item, float) for item in flat) else "expected"


def _is_loose(check: Check) -> bool:
    """Say whether a plain value is expected of a function that does not declare what it returns."""
    plain = float if check.rule.arguments is not None else int | float | str
    is_declared = check.call.target.returns.kind is not TypeKind.UNKNOWN or check.part
    return check.claimed in _RELATIONS and not is_declared and isinstance(check.expected, plain)


def _list_allowed_refusals(check: Check, exceptions: Sequence[str]) -> list[str]:
    """Return the exceptions by which the code may rightly turn a check's input down."""
    target, values = check.call.target, [value for _, value in check.call.arguments]
    if check.raises or check.rule.arguments is not None or check.basis is Basis.PERSON:
        return []
    guessed_type = any(
        p.type.kind is TypeKind.UNKNOWN and p.name in dict(check.call.arguments) for p in target.parameters
    )
    names = ["TypeError", "AttributeError"] * guessed_type
    if check.invented:
        # An IndexError from a list or a text that was passed is a crash, and not a failed look-up.
        has_items = any(isinstance(value, str | list | tuple | DataInstance) for value in values)
        names += ["ValueError", "KeyError" if has_items else "LookupError", "AssertionError", "RuntimeError"]
        names += ["TypeError"] * any(isinstance(value, datetime.datetime) for value in values)
        names += [name.partition(":")[2] for name in exceptions if name.partition(":")[0] == target.module]
    return [name for name in dict.fromkeys(names) if name.isidentifier()]


def holds_record(value: Value) -> bool:
    """Say whether a value is written as a function that builds it."""
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple | set) else ()
    return isinstance(value, DataInstance) or any(map(holds_record, items))


def _list_imports(check: Check, exceptions: Sequence[str]) -> Iterator[tuple[str, str]]:
    yield from imports(check.expected)
    for call in check.calls:
        yield from imports([value for _, value in call.arguments])
        if call.target.role in (Role.FUNCTION, Role.CONSTRUCTOR):
            yield call.target.module, call.target.name.partition(".")[0]
    for error in filter(None, (check.raises, *_list_allowed_refusals(check, exceptions))):
        known = [name.partition(":")[0] for name in exceptions if name.partition(":")[2] == error]
        own = check.call.target.module
        if not hasattr(builtins, error):
            yield own if own in known or not known else known[0], error


def _alias(name: str) -> str:
    """Return a safe name for an import: pytest would collect `test_mode` or `TestPlan`, and a test has locals."""
    return (
        f"_{name}"
        if re.match(r"(?i:test)|(result|expected|other|error|pytest|built|comparable|enum|numbers)\b", name)
        else name
    )


def _render_imports(needed: set[tuple[str, str]]) -> str:
    modules: defaultdict[str, list[str]] = defaultdict(list)
    for module, name in sorted(needed):
        modules[module].append(name if _alias(name) == name else f"{name} as {_alias(name)}")
    lines = {m: f"from {m} import {', '.join(names)}" if all(names) else f"import {m}" for m, names in modules.items()}
    standard = [line for module, line in lines.items() if module in sys.stdlib_module_names]
    own = [line for line in lines.values() if line not in standard]
    return "\n\n".join("\n".join(block) for block in (standard, ["import pytest"], own) if block)


class _TestFunction:
    """One parametrised test function."""

    def __init__(self, criterion: Criterion, checks: list[Check], taken: set[str], exceptions: Sequence[str]) -> None:
        self.criterion, self.checks, self.first = criterion, checks, checks[0]
        self.taken = taken | _RESERVED | set(keyword.kwlist)
        owner = self.first.call.target.owner.rpartition(".")[2]
        self.instance = self._reserve_name(re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", owner).lower()) if owner else ""
        calls = self.first.calls
        # The call under test gets the plain names; the calls around it are told apart by theirs.
        order = [len(self.first.setup), *(i for i in range(len(calls)) if i != len(self.first.setup))]
        spelled = {
            i: {name: self._name_column(name, calls[i], i != order[0]) for name, _ in calls[i].arguments} for i in order
        }
        self.spelled = [spelled[index] for index in range(len(calls))]
        self.has_expected = self.first.claimed in _RELATIONS
        self.columns = [name for names in self.spelled for name in names.values()] + ["expected"] * self.has_expected
        self.rows = {self._make_row_id(check): check for check in checks}
        self.refusals = _list_allowed_refusals(self.first, exceptions)
        # The project's own classes may refuse a value, which must not cost the module its other tests.
        cells = (pair for check in checks for pair in zip(self.columns, self._list_values(check), strict=True))
        self.deferred = list(dict.fromkeys(column for column, value in cells if holds_record(value)))
        self.helpers = {*["built"] * bool(self.deferred), *["comparable"] * _is_loose(self.first)}

    def _list_values(self, check: Check) -> list[Value]:
        return [value for call in check.calls for _, value in call.arguments] + [check.expected] * self.has_expected

    def _reserve_name(self, name: str) -> str:
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def _name_column(self, name: str, call: Call, aside: bool) -> str:
        prefix = "other" if call is self.first.other else call.target.name.rpartition(".")[2].lower()
        return self._reserve_name(f"{prefix}_{name}" if aside and name in self.taken else name)

    def _make_row_id(self, check: Check) -> str:
        whole = "-".join(source(value) for call in (*check.setup, check.call) for _, value in call.arguments)
        plain = re.sub(r'Decimal\("([^"]*)"\)|"(\w+)"', lambda found: found[1] or found[2], whole)
        if re.fullmatch(r"[\w.-]{1,60}", plain, re.ASCII):
            return plain
        short = re.sub(r"[^\w.-]+", "_", re.sub(r"\w+=", "", plain), flags=re.ASCII).strip("_")[:40]
        return f"{short}-{hashlib.sha256(whole.encode(errors='replace')).hexdigest()[:6]}"

    def render(self, name: str) -> str:
        lines = [f"@pytest.mark.criterion({source(self.criterion.id)})"]
        if self.columns:
            names = source(tuple(self.columns) if len(self.columns) > 1 else self.columns[0])
            lines += ["@pytest.mark.parametrize(", f"    {names},", "    ["]
            lines += [line for row, check in self.rows.items() for line in self._render_row(row, check)]
            lines += ["    ],", ")"]
        rules = dict.fromkeys(check.rule.in_words() for check in self.checks if check.rule.arguments is None)
        notes = "\n".join([*(f"Rule: {rule}." for rule in rules), f"Basis: {self.first.basis}"])
        lines += [f"def {name}({', '.join(self.columns)}):", render_docstring([self.criterion.wording, notes], "    ")]
        return "\n".join([*lines, *(f"    {line}" for line in self._render_body())])

    def _render_row(self, row: str, check: Check) -> list[str]:
        values = zip(self.columns, self._list_values(check), strict=True)
        cells = [*("lambda: " * (column in self.deferred) + source(value) for column, value in values), f'id="{row}"']
        line = f"        pytest.param({', '.join(cells)}),"
        return (
            [line]
            if len(line) <= _WIDTH
            else ["        pytest.param(", *(f"            {c}," for c in cells), "        ),"]
        )

    def _render_call(self, index: int) -> str:
        call = self.first.calls[index]
        text = self._qualify(call.target, call_source(call, spelled=self.spelled[index]))
        return f"asyncio.run({text})" if call.target.is_async else text

    def _qualify(self, target: Target, text: str) -> str:
        return _alias(text) if target.role in (Role.FUNCTION, Role.CONSTRUCTOR) else f"{self.instance}.{text}"

    def _describe_call(self, index: int) -> str:
        """Return a call as it is shown in a failure message, inside an f-string."""
        shown = {name: f"{{{column}!r}}" for name, column in self.spelled[index].items()}
        return call_source(self.first.calls[index], spelled=shown)

    def _render_body(self) -> Iterator[str]:
        check, at = self.first, len(self.first.setup)
        said = "; ".join(self._describe_call(index) for index in range(at + 1))
        yield from (
            f"{column} = built({column}{'' if check.invented else ', stated=True'})" for column in self.deferred
        )
        handlers = []
        if self.refusals:
            caught = ", ".join(map(_alias, self.refusals))
            why = "the story does not mention this input" if check.invented else "its parameters have no annotations"
            handlers += [f"except ({caught}) as error:", f'    pytest.skip(f"{said} raised {{error!r}}; {why}")']
        if check.claimed is CheckKind.ACCEPTS:
            handlers += [
                "except Exception as error:",
                f'    pytest.fail(f"{said} raised {{error!r}}, expected no error")',
            ]
        steps = self._render_steps(said)
        yield from ("try:", *(f"    {step}" for step in steps), *handlers) if handlers else steps
        if self.has_expected:
            yield from self._render_assertion(said)

    def _render_steps(self, said: str) -> Iterator[str]:
        """Yield the calls to the code."""
        check, at = self.first, len(self.first.setup)
        for index, call in enumerate(check.setup):
            yield f"{self.instance} = " * (call.target.role is Role.CONSTRUCTOR) + self._render_call(index)
        field = f".{check.part}" if check.part else ""
        if check.raises:
            yield f"with pytest.raises({_alias(check.raises)}):"
            yield f"    result = {self._render_call(at)}"
            yield f'    pytest.fail(f"{said} returned {{result!r}}, expected {check.raises}")'
        elif check.observer or check.claimed is CheckKind.ACCEPTS:
            yield f"{self.instance} = " * bool(
                check.observer and check.call.target.role is Role.CONSTRUCTOR
            ) + self._render_call(at)
        if self.has_expected and not check.observer:
            yield f"result = {self._render_call(at)}{field}"
        if check.other:
            yield f"other = {self._render_call(at + 1)}{field}"

    def _render_assertion(self, said: str) -> Iterator[str]:
        check = self.first
        if check.observer:
            reading = call_source(Call(check.observer, tuple((key.name, KEY) for key in check.observer.parameters)))
            yield f"result = {self.instance}.{reading}"
            said += "; " + reading.replace('"', "'")
        elif check.part:
            said += f".{check.part}"
        for name in ("result", *["other"] * bool(check.other)) if _is_loose(check) else ():
            yield f"{name} = comparable({name}, expected)"
        test, wanted = _RELATIONS[check.claimed]
        yield f'assert {test.format(_spell_expected(check.expected))}, f"{said} returned {{result!r}}, {wanted}"'
