"""Correct code must pass the tests that code alone writes for it, however awkward the story."""

import sys
import types
from dataclasses import replace

import pytest

from storyproof.inputs.constraints import read_stated_limits
from storyproof.lint import LintCode, lint_story
from storyproof.writers.checks.planning import plan_checks
from storyproof.writers.checks.rendering import render
from storyproof.writers.internal_errors import contain_errors
from storyproof.writers.rules.drafting import read_and_check
from tests.english.reading.test_reader import CART
from tests.writers.stories import IMPORTS, drafts_of, outline_of, plan_of, rows, spelled, story_of

FLAGS = "def fare(pupil: bool, retiree: bool) -> int: ..."
AGES = "def fare(age: int) -> int: ..."
REST = "Otherwise the fare is 9."
LIMITS = ("If the size is 4 or more, the fee is 2.", "If the size is below 4, the fee is 1.")
LIBRARIES = """
import attrs
from attrs.validators import ge, lt
from datetime import datetime
from typing import Annotated
from annotated_types import Interval
from pydantic import BaseModel, Field, PositiveInt, conint
"""


def outcomes(monkeypatch, code, *criteria):
    """Run the generated tests against some code, and return how they ended."""
    app = types.ModuleType("app")
    monkeypatch.setitem(sys.modules, "app", app)
    exec(IMPORTS + code, vars(app))
    module, names = render(story_of(*criteria), plan_of(code, *criteria).checks, outline_of(code).exceptions), {}
    exec(module.source.replace("@pytest.mark.criterion", "# "), names)
    ended = set()
    for test in (test for name, test in names.items() if name.startswith("test_ac")):
        for row in test.pytestmark[0].args[1]:
            try:
                test(*row.values)
                ended.add("passed")
            except pytest.skip.Exception:
                ended.add("skipped")
            except AssertionError:
                ended.add("failed")
    return ended


@pytest.mark.parametrize(
    ("criterion", "first", "rest"),
    [
        ("Pupils and retirees pay 3.", {(True, True)}, {(False, False)}),
        ("Pupils/retirees pay 3.", {(True, True)}, {(False, False)}),
        ("The fare is 3 for a pupil and when the user is a retiree.", {(True, True)}, {(False, False)}),
        ("The fare is 3 for pupils and retirees.", {(True, True)}, {(False, False)}),
        ("If the user is not a pupil or a retiree, the fare is 3.", {(False, False)}, {(True, False)}),
    ],
)
def test_two_readings_are_tested_where_they_agree_and_leave_both_criteria_a_question(criterion, first, rest):
    plan = plan_of(FLAGS, criterion, REST)
    assert (set(rows(plan, 1)), set(rows(plan, 2))) == (first, rest)
    assert {d.rule.criterion for d in drafts_of(FLAGS, criterion, REST) if d.rule.question} == {"K-1/AC1", "K-1/AC2"}


@pytest.mark.parametrize(
    ("code", "criterion"),
    [
        (FLAGS, "If the user is a pupil and a retiree, the fare is 3."),
        (FLAGS, "If the user is neither a pupil nor a retiree, the fare is 3."),
        (FLAGS, "If the user is not a pupil or is a retiree, the fare is 3."),
        (AGES, "Ages over 12 and under 18 pay 3."),
        ("def fare(age: int) -> float: ...", "Ages over 12 pay 1.125, and ages of 12 or less pay 0.5."),
    ],
)
def test_one_reading_raises_no_question(code, criterion):
    assert [draft.unread for draft in drafts_of(code, criterion, REST)].count(True) == 0


def test_otherwise_keeps_out_of_what_another_criterion_may_cover():
    tested = rows(plan_of(AGES, "Ages under 6 and over 70 pay 3.", REST), 2)
    assert (min(tested), max(tested)) == ((6,), (70,))
    assert not plan_of(AGES, "Les enfants paient 3.", REST).checks


def test_a_point_that_may_group_thousands_is_tested_beyond_both_values():
    assert min(rows(plan_of(AGES, "Ages of 2.000 or more pay 3."), 1)) == (2000,)


@pytest.mark.parametrize(
    "criterion",
    [
        "Pupils and retirees pay 3.",
        "If the user is not a pupil or a retiree, the fare is 3.",
        "Ages under 6 and over 70 pay 3.",
        "Ages of 2.000 or more pay 3.",
    ],
)
def test_lint_asks_about_two_readings_once_with_or_without_the_code(criterion):
    outline = outline_of(AGES if "Ages" in criterion else FLAGS)
    for targets in ((), outline.targets):
        assert [found.code for found in lint_story(story_of(criterion), targets, outline)] == [LintCode.TWO_READINGS]


@pytest.mark.parametrize(
    ("code", "criterion"),
    [
        ("def apply_rebate(total: int) -> int: ...", "Totals over 9 get a rebate of 2."),
        ('def rebate(total: int) -> int: "Return the total after the rebate."', "Totals over 9 get a rebate of 2."),
        ("def grand_total(subtotal: int) -> int: ...", "If the subtotal is over 9, postage costs 2."),
        ("def saving(age: int) -> int: ...", "Ages under 9 pay 2."),
        ("def transit_days(total: int) -> int: ...", "Totals over 9 ship free."),
        ("def fee(total: int) -> int: ...", "If the total is over 9, the deposit is 2."),
        ('def fee(total: int) -> int: "Return the fee in cents."', "If the total is over 9, the fee is 2."),
        ("def rebate(total: int) -> int | None: ...", "Totals over 9 get no rebate."),
        ("def needs_check(total: int) -> bool: ...", "Totals over 9 are allowed."),
        ("class Sum: ...\ndef fee(total: int) -> Sum: ...", "If the total is over 9, the fee is 2."),
        ("def day_fee(size: int) -> int: ...\ndef night_fee(size: int) -> int: ...", LIMITS[0]),
        ('def rebate(total: int) -> int: "Return the reduced total."', "Totals over 9 get a rebate of 2."),
        ("def rebate_total(total: int) -> int: ...", "Totals over 9 get a rebate of 2."),
        (AGES, "Ages over 2 dozen pay 3."),
        (AGES, "When `age = 70` and `zone = 2`, the fare is 3."),
        ("import db\ndef fare(age: int, rates: db.Table) -> int: ...", "Ages over 70 pay 3."),
    ],
)
def test_nothing_is_claimed_where_the_result_may_be_another_thing(code, criterion):
    assert {draft.unread for draft in drafts_of(code, criterion)} == {True}


def test_a_function_wins_over_its_variant_that_the_story_does_not_name():
    code = "def exit_fee_pence(size: int) -> int: ...\ndef exit_fee(size: int) -> int: ..."
    assert [d.rule.target for d in drafts_of(code, "The exit fee is 2 when size is over 4.")] == ["app:exit_fee"]


def test_an_unread_criterion_about_the_price_puts_the_others_in_doubt():
    assert drafts_of(AGES, "Ages under 12 pay 5.", "Babes in arms are not charged.")[0].doubts


@pytest.mark.parametrize(
    "field",
    [
        "class Box(BaseModel):\n    size: int = Field(ge=2, le=6)",
        "class Box(BaseModel):\n    size: Annotated[int, Interval(gt=1, lt=7)]",
        "TOP = 6\nclass Box(BaseModel):\n    size: conint(ge=2, le=TOP)",
        "class Box(BaseModel):\n    size: PositiveInt\n    tag: str = Field(min_length=9)",
        'class Box(BaseModel):\n    size: int\n    tag: str = Field(pattern="^[0-9]+$")',
        "@attrs.define\nclass Box:\n    size: int = attrs.field(validator=[ge(2), lt(7)])",
    ],
)
def test_records_are_built_within_their_constraints(monkeypatch, field):
    code = f"{LIBRARIES}{field}\ndef fee(box: Box) -> int: return 2 if box.size >= 4 else 1"
    assert outcomes(monkeypatch, code, *LIMITS) == {"passed"}


def test_the_edges_of_a_declared_domain_are_tested_and_may_not_be_refused():
    code = f"{LIBRARIES}class Box(BaseModel):\n    size: int = Field(gt=0, le=9)\ndef fee(box: Box) -> int: ..."
    firm = [check.point["box"].fields[0][1] for check in plan_of(code, *LIMITS).checks if not check.invented]
    assert {1, 9} <= set(firm)


@pytest.mark.parametrize(
    ("text", "limits"),
    [
        ("size is 1 to 5 stars.", ("value >= 1", "value <= 5")),
        ("Args:\n    size (int): How big it is (1-12).", ("value >= 1", "value <= 12")),
        ("Sizes range from 0 to 20.", ("value >= 0", "value <= 20")),
        ("`size` must be positive.", ("value > 0",)),
        ("It is free if size is 1 to 5.", ()),
        ("size is 1 to 5 for a free box.", ()),
    ],
)
def test_a_domain_is_read_only_where_it_is_stated_outright(text, limits):
    assert read_stated_limits("size", text) == limits


def test_inputs_keep_to_the_domain_in_the_storys_prose():
    outline = outline_of("def fee(size: int) -> int: ...")
    drafts = read_and_check(replace(story_of(*LIMITS), narrative="Sizes run from 2 to 6."), outline.targets, outline)
    checks = plan_checks(outline.targets, [draft.rule for draft in drafts], {}, judged=True).checks
    assert {3, 4} <= {check.point["size"] for check in checks} <= set(range(2, 7))


def test_a_moment_gets_a_time_zone_where_the_docstring_wants_one(monkeypatch):
    code = f'{LIBRARIES}def fee(at: datetime) -> int:\n    "`at` is timezone-aware."\n'
    code += "    return at.utcoffset().seconds + (at.hour >= 10)"
    assert outcomes(monkeypatch, code, "If at is before 10:00, the fee is 0.") == {"passed"}


@pytest.mark.parametrize(
    ("code", "ended"),
    [
        ("def fee(size: int) -> int:\n    assert size < 7\n    return 1 + (size >= 4)", {"passed", "skipped"}),
        ("def fee(size: int) -> int:\n    assert size < 4\n    return 1", {"passed", "skipped", "failed"}),
        ("def fee(size) -> int: return size.adjusted()", {"skipped"}),
        ("def fee(size: int): return Decimal(1 + (size >= 4))", {"passed"}),
        ("def fee(size: int): return Decimal(1 + (size > 4))", {"passed", "failed"}),
        ("def fee(size: int): return 1 + (size >= 4), 'EUR'", {"skipped"}),
        (
            "@dataclass\nclass Box:\n    size: int\n    def __post_init__(self): assert self.size < 7\n"
            "def fee(box: Box) -> int: return 1 + (box.size >= 4)",
            {"passed", "skipped"},
        ),
    ],
)
def test_only_what_the_story_states_can_fail(monkeypatch, code, ended):
    assert outcomes(monkeypatch, code, *LIMITS) == ended


def test_an_undeclared_enum_is_compared_by_its_name(monkeypatch):
    code = "class Band(Enum):\n    TOP = 1\n    LOW = 2\ndef band(size: int): return Band.TOP if size > 4 else Band.LOW"
    assert outcomes(monkeypatch, code, 'If the size is over 4, the band is "top".') == {"passed"}


def test_a_records_private_field_is_not_read():
    code = "@dataclass\nclass Box:\n    size: int\n    _most: int = 9\ndef fee(box: Box) -> int: ..."
    assert not drafts_of(code, LIMITS[0])[0].unread


def test_a_bug_of_ours_is_logged_with_its_traceback_and_costs_only_its_criterion(contained_bugs):
    def work(criteria):
        return [1 // ("odd" not in criteria) for _ in criteria]

    done, gaps = contain_errors(["odd", "plain"], work, work)
    assert (done, list(gaps), contained_bugs.pop().exc_info[0]) == ([1], ["odd"], ZeroDivisionError)


HOURS = "def fee(hours: int) -> int: ..."
PAIR = "def gap(low: int, high: int, express: bool = False) -> int: ..."


@pytest.mark.parametrize(
    ("code", "criterion"),
    [
        (HOURS, "The fee is 300 for the first hour plus 200 for each further hour."),
        (HOURS, "The fee is 5 per hour for the first 10 hours."),
        (HOURS, "The fee is 5 per hour, up to a maximum of 8 hours."),
        (HOURS, "The fee is 5 per hour with a minimum of 2 hours."),
        (HOURS, "Above 3 hours, each extra hour costs 20."),
        (HOURS, "Above 3 hours, the fee is 20 for each additional hour."),
        (HOURS, "No fee is more than 90."),
        (PAIR, "The result is the smaller of low and high."),
        (PAIR, "When it is express and they are equal, it returns 0."),
        ("def fee(total: Decimal) -> Decimal: ...", "The fee is 5% of the amount up to 500."),
        ("def may_open(hour: int) -> bool: ...", "Opening before hour 17 is refused."),
        ("def slug(title: str) -> str: ...", "Repeated spaces become a single hyphen."),
        (CART, "An item of more than 10.00 raises ValueError."),
        (CART, "The total is the value of all items."),
    ],
)
def test_a_phrasing_that_the_reader_does_not_know_gives_no_rule(code, criterion):
    assert {draft.unread for draft in drafts_of(code, criterion)} == {True}


def test_a_subtraction_is_not_taken_for_a_discount():
    assert spelled(HOURS, "The fee is 50 minus the hours.") == ["return 50 - hours"]
