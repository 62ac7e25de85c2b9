import argparse
import ast
import dataclasses
import inspect
import random
import textwrap
from decimal import Decimal

import pytest

from storyproof.core.faults import Fault
from storyproof.inputs import drawing
from storyproof.runners.pytest import idioms
from storyproof.runners.pytest.mutators import find_edits


def mutants(text):
    text = textwrap.dedent(text)
    return [edit for edit in find_edits(text, ast.parse(text)) if not (edit.only_if_targeted or edit.is_script)]


def changed_lines(text):
    return {mutant.diff.splitlines()[-1][1:].strip() for mutant in mutants(text)}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("return n <= 15", {"return n < 15", "return n > 15", "return n <= 14", "return n <= 16", "return None"}),
        ("return n not  in m", {"return n in m"}),
        ("return (n) * (m)", {"return (n) / (m)"}),
        ("return n and not m", {"return n or not m", "return True and not m", "return n and (m)"}),
        ("return min(n, m)", {"return max(n, m)"}),
        ('return Decimal("0.075")', {'return Decimal("0.076")', 'return Decimal("0.074")'}),
        ('return "é" if n else "b"', {'return "é" if True else "b"', "return \"é\" if n else 'XXb'"}),
        ("return len(n) != 4", {"return len(n) < 4", "return len(n) > 4"}),
        ("n -= m", {"n += m", "pass"}),
        ("m.append(n)", {"pass"}),
        ("raise Refused(404)", {"pass", "raise Refused(405)"}),
    ],
)
def test_each_kind_of_fault_is_made(line, expected):
    assert changed_lines(f"def f(n, m):\n    {line}\n") >= expected


def test_constants_of_modules_classes_and_defaults_are_mutated():
    text = "RATE = 5\nclass A:\n    size: int = 2\n    def f(self, on=False): ..."
    assert changed_lines(text) == {
        "RATE = 4",
        "RATE = 6",
        "size: int = 1",
        "size: int = 3",
        "def f(self, on=True): ...",
    }


def test_what_is_not_behaviour_is_left_alone():
    text = '''
        """Fees."""
        __all__ = ["f"]
        Size = Literal["s", 1]
        REFUSAL = "no more than 5"
        log = logging.getLogger("fees")
        class Refused(ValueError):
            def __init__(self, n):
                super().__init__("at most " + str(n + 1))
        def f(n: Annotated[int, 5]) -> Literal[1]:
            """Charges 5."""
            log.info("got %s", n + 1)
            if n > 5:
                log.warning("large")
            message = "bad " + str(n)
            raise Refused(message + REFUSAL + "!")
        if __name__ == "__main__":
            f(5)
    '''
    assert changed_lines(text) == {"pass"}


def test_a_comparison_knows_the_value_behind_a_name():
    (mutant,) = [m for m in mutants("FREE = 15\ndef f(n):\n    return n <= FREE\n") if m.text == "<"]
    assert (mutant.lines[0], mutant.values) == (3, {Decimal(15)})
    assert mutant.diff == "-    return n <= FREE\n+    return n < FREE"


def test_an_operator_in_a_comment_is_not_the_one_mutated():
    assert "- m)" in changed_lines("def f(n, m):\n    return (n  # a + b\n        + m)\n")


def test_every_mutant_of_real_code_is_a_different_valid_module():
    text = inspect.getsource(drawing.Inputs._number) + "    def g(a):\n        if(a)or-a:return-a\n        return[a]\n"
    found = mutants(text)
    trees = {ast.dump(ast.parse(mutant.source)) for mutant in found}
    assert len(trees) == len(found) > 50
    assert ast.dump(ast.parse(textwrap.dedent(text))) not in trees


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("return m.order_by(n.day.desc())", "return m.order_by(n.day.asc())"),
        ('return m.order_by("-day")', "return m.order_by('day')"),
        ("return m.filter(owner=n, open=True)", "return m.filter(open=True)"),
        ("return n.strip()", "return n"),
        ("return min(n, 500)", "return (n)"),
        ("raise Refused(status_code=status.HTTP_404_NOT_FOUND)", "raise Refused(status_code=405)"),
        ('return f"{n + 1} left"', "return f'{n - 1} left'"),
    ],
)
def test_the_idioms_of_applications_are_mutated(line, expected):
    assert expected in changed_lines(f"def f(n, m):\n    {line}\n")


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("A = 1  # pragma: no mutate\nB = 2\n", {2}),
        ("A = [  # pragma: no cover, no mutate\n    1,\n]\nB = 2\n", {4}),
        ("def f(n):\n    if n:  # pragma: no mutate\n        return 2\n", {3}),
        ("def f(n):  # pragma: no mutate block\n    return 2\nB = 2\n", {3}),
        ("# pragma: no mutate start\nA = 1\n# pragma: no mutate end\nB = 2\n", {4}),
        ('A = "# pragma: no mutate"\n', {1}),
    ],
)
def test_a_pragma_spares_its_lines(text, left):
    assert {edit.lines[0] for edit in mutants(text)} == left


@pytest.mark.parametrize("module", [argparse, dataclasses, idioms])
def test_a_seeded_sample_of_edits_to_large_modules_compiles(module):
    text = inspect.getsource(module)
    tree = ast.parse(text)
    found = find_edits(text, tree)
    for edit in random.Random(0).sample(found, 300):
        top = next(node for node in reversed(tree.body) if node.lineno <= edit.lines[-1])
        members = [node for node in getattr(top, "body", ()) if node.lineno <= edit.lines[-1] <= node.end_lineno]
        part = members[0] if members and isinstance(top, ast.ClassDef) else top
        first = min(node.lineno for node in (part, *getattr(part, "decorator_list", ())))
        added = edit.text.count("\n") - text[edit.start : edit.end].count("\n")
        lines = edit.source.split("\n")[first - 1 : part.end_lineno + added]
        ast.parse("\n".join(["if True:"] * bool(part.col_offset) + lines))


def faults(text, fault):
    return [edit.text for edit in find_edits(text, ast.parse(text)) if edit.fault is fault]


@pytest.mark.parametrize(
    ("value", "expected"),
    [('["asc", "desc"]', []), ('("day", "-day")', []), ('["-day", "name"]', ["'day'"]), ('"desc"', ["'asc'"])],
)
def test_a_list_of_the_allowed_orders_is_not_taken_for_an_order(value, expected):
    assert faults(f"ordering = {value}\n", Fault.ORDER) == expected


@pytest.mark.parametrize(
    ("framework", "options", "result", "expected"),
    [
        ("fastapi", "", "{}", ['"/a", status_code=201']),
        ("fastapi", ", status_code=204", "None", ["200"]),
        ("fastapi", "", "JSONResponse({})", []),
        ("flask", "", "{}", []),
    ],
)
def test_the_status_that_a_fastapi_route_leaves_unsaid_is_mutated(framework, options, result, expected):
    text = f'import {framework}\n@app.get("/a"{options})\ndef a():\n    return {result}\n'
    assert faults(text, Fault.STATUS) == expected
