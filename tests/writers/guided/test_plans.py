"""A small model chooses a plan, and code writes its tests."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyproof.core.story import Criterion
from storyproof.writers.guided.command_plans import plan_session, read_session
from storyproof.writers.guided.facts import read_facts
from storyproof.writers.guided.sessions import CommandSession, CommandStep, write_session
from storyproof.writers.interfaces.application import CommandInterface
from tests.writers.applications import (
    DJANGO,
    FLASK_API,
    FLASK_FORMS,
    FLASK_NOTICES,
    OPTIONS,
    ORDERS,
    PROMPTS,
    STOCK,
    python,
    verdicts,
)

slow = pytest.mark.slow
ITEMS = {
    "WHEN a user adds an item THEN the system SHALL store it": ('fields["price"], fields', "1, fields"),
    "WHEN adding an item THEN the system SHALL validate that price is positive": ("<= 0", "< 0"),
    "WHEN a user lists the items THEN they SHALL be in ascending order of price": ("by price", "by price desc"),
    "WHEN a user deletes an item THEN the system SHALL remove it permanently": ("delete from", "select 1 from"),
    "IF an item with a duplicate name is added THEN the system SHALL return 409": ("text unique", "text"),
}


def first_choice(request):
    return "A"


def alarms(report):
    return [place for place, verdict in enumerate(verdicts(report)) if verdict in ("disputed", "violated")]


@slow
def test_each_bug_of_an_api_is_revealed_on_its_own_criterion(project):
    app = project(FLASK_API, *ITEMS)
    app.answer_with(first_choice, small=True)
    assert set(verdicts(app.prove())) <= {"weak", "passed"}

    for place, (right, wrong) in enumerate(ITEMS.values()):
        original = (app.root / "shop.py").read_text()
        app.edit("shop.py", right, wrong)
        assert place in alarms(app.verify()), wrong
        app.write("shop.py", original)


@slow
def test_pages_with_forms_are_tested_without_a_browser(project):
    app = project(
        FLASK_FORMS,
        "WHEN a user creates a note THEN the system SHALL save it",
        "WHEN a user lists notes THEN the system SHALL show only their own",
        "WHEN a note has an empty title THEN the system SHALL reject it",
        "WHEN a user deletes a note THEN the system SHALL remove it",
    )
    app.answer_with(first_choice, small=True)
    assert verdicts(app.prove()) == ["weak"] * 4

    app.edit("site_app.py", 'own = Note.query.filter_by(owner=session["user"])', "own = Note.query.all()")
    app.edit("site_app.py", "[DataRequired()]", "[]")
    assert alarms(app.verify()) == [1, 2]
    assert not (app.root / "instance" / "site.db").exists()


@slow
def test_the_figures_of_a_scenario_go_to_the_fields_and_actions_that_it_names(project):
    app = project(
        STOCK,
        "Given a shelf with 9 total and 2 booked, When I view the shelf, Then 7 are free",
        "Given a shelf with 9 total, When I book 4, Then free falls to 5 and booked increases by 4",
        "Given a shelf with 3 total, When I book 4, Then the booking is refused",
    )
    app.answer_with(first_choice, small=True)
    assert verdicts(app.prove()) == ["weak"] * 3

    app.edit("stock.py", '> shelf["free"]', '> shelf["free"] + 1')
    assert alarms(app.verify()) == [2]
    app.edit("stock.py", '["free"] - booking.count', '["free"] - 1')
    assert alarms(app.verify()) == [0, 1, 2]


@slow
def test_a_command_that_a_criterion_quotes_is_run_as_it_stands_with_the_real_id(project):
    app = project(
        OPTIONS,
        "GIVEN a memo exists WHEN the user runs `memo drop <id>` THEN the memo is removed",
        'WHEN the user runs `echo "far too many words" | memo add --title T` THEN it fails with "The text is too long"',
    )
    app.answer_with(lambda request: pytest.fail("code needs no model for these"), small=True)
    assert verdicts(app.prove()) == ["weak"] * 2

    app.edit("memo.py", "del memos[given.id]", "memos.clear()")
    app.edit("memo.py", "> 10", "> 100")
    assert alarms(app.verify()) == [0, 1]


@slow
@pytest.mark.parametrize("session", ['list("all of them") -> shows "all of them"', "list() -> error"])
def test_a_command_that_a_model_made_up_wrongly_raises_no_alarm(project, session):
    app = project(OPTIONS, "WHEN the user lists the memos THEN all of them are shown")
    app.answer_with(lambda request: session, small=True)
    assert verdicts(app.prove()) == ["untested"]


def test_a_text_of_the_condition_is_no_message():
    facts = read_facts('When I add a task "Buy milk", Then it says "Task added"')
    assert facts.messages == ["Task added"]


@slow
def test_a_handler_that_checks_its_own_csrf_token_is_given_the_real_one(project):
    app = project(
        FLASK_NOTICES,
        "WHEN a user adds a chore THEN the system SHALL save it",
        "WHEN a chore is added THEN the user SHALL be redirected to the board",
    )
    app.edit("chores.py", "<form>", "<form><input name='csrf_token' value='abc'>")
    app.edit("chores.py", "if not title or", 'if request.form.get("csrf_token") != "abc" or not title or')
    app.edit("chores.py", '@app.get("/board")', '@app.get("/")\n@app.get("/board")')
    app.answer_with(first_choice, small=True)
    assert verdicts(app.prove()) == ["weak"] * 2

    app.edit("chores.py", 'False}\n    return redirect("/board")', 'False}\n    return redirect("/")')
    assert alarms(app.verify()) == [1]


@slow
def test_a_form_that_redirects_whatever_happens_is_judged_by_its_notice_and_its_list(project):
    app = project(
        FLASK_NOTICES,
        "WHEN a user adds a chore THEN the system SHALL save it",
        "WHEN a chore has an empty title THEN the system SHALL reject it",
        "IF the title is longer than 40 characters THEN the system SHALL reject the chore",
        "WHEN a user toggles a chore THEN the system SHALL mark it as done",
    )
    app.answer_with(first_choice, small=True)
    assert verdicts(app.prove()) == ["weak"] * 4

    app.edit("chores.py", "not title or ", "")
    app.edit("chores.py", "<= 40", "<= 41")
    app.edit("chores.py", '= not chores[chore_id]["done"]', "= False")
    assert alarms(app.verify()) == [1, 2, 3]


@slow
def test_an_array_of_objects_is_filled_and_a_limit_is_tested_on_both_sides(project):
    app = project(
        ORDERS,
        "WHEN an order is created THEN the system SHALL validate that each quantity is positive",
        "The name of a new product must be at most 30 characters",
    )
    app.answer_with(first_choice, small=True)
    assert verdicts(app.prove()) == ["weak"] * 2

    app.edit("orders.py", "gt=0", "ge=0")
    app.edit("orders.py", "max_length=30", "max_length=29")
    assert alarms(app.verify()) == [0, 1]


@slow
def test_django_tests_run_under_plain_pytest(project):
    app = project(DJANGO, "WHEN a user lists teams THEN the system SHALL return all of them", "A new team is stored.")
    app.answer_with(first_choice, small=True)

    assert verdicts(app.prove(sandbox_mode="portable")) == [
        "weak",
        "weak",
    ]  # they are code's, and need no isolation
    assert "2 passed" in app.pytest()
    assert not (app.root / "development.sqlite3").exists()


@slow
def test_a_story_in_another_language_is_translated_first_and_none_is_an_answer(project):
    app = project(FLASK_API, "删除商品后，该商品不再存在", "商品的创建操作必须写入审计日志")
    english = {"删除": "Deleting an item removes it permanently", "商品的": "Creating an item is audited"}

    def answer(request):
        if request.purpose == "translation":
            return next((text for start, text in english.items() if request.prompt.startswith(start)), "Items")
        return "A" if request.prompt.startswith("Deleting") else request.prompt.splitlines()[-1][0]

    app.answer_with(answer, small=True)
    report = app.prove()

    assert verdicts(report) == ["weak", "untested"]
    assert report.criteria[0].tests[0].id.endswith("removes_the_item")


@slow
def test_a_capable_model_adds_to_what_a_small_one_left_open(project):
    app = project(FLASK_API, "WHEN a user deletes an item THEN the system SHALL remove it permanently")
    app.answer_with(first_choice, small=True)
    assert verdicts(app.prove()) == ["weak"]

    app.script(python("def test_gone(web):\n    web.delete('/items/1')\n    assert web.get('/items/1').refused"))
    (criterion,) = app.workspace().prove(capable=True).criteria
    assert (criterion.verdict, len(criterion.tests)) == ("passed", 2)


def test_a_session_is_typed_at_a_console_and_an_invented_text_is_not_checked(project):
    app = project(PROMPTS, "The show command lists the sweets.", "The put command thanks the user.")
    sessions = {"APP-1/AC1": 'put("Toffee"); show() -> shows "Toffee"', "APP-1/AC2": 'quit() -> shows "Cheers"'}
    app.answer_with(lambda request: sessions[request.about], small=True)

    assert verdicts(app.prove()) == ["weak", "untested"]
    assert '"put(" text ")"' in app.asked[0].grammar


@pytest.mark.parametrize(
    ("text", "successes", "refusals"),
    [
        ("THEN the response SHALL be HTTP 201", (201,), ()),
        ("系統回應成功狀態(200),不存在時回傳 404", (200,), (404,)),
        ("A title of over 200 characters gets 422.", (), (422,)),
        ("It answers within 200 ms, for 400 users, on GET /rooms/404.", (), ()),
    ],
)
def test_statuses_are_told_from_other_numbers(text, successes, refusals):
    facts = read_facts(text)
    assert (facts.successes, facts.refusals) == (successes, refusals)


@pytest.mark.parametrize(
    ("text", "limits"),
    [
        ("A code has 4-10 characters", [(4, False), (10, True)]),
        ("The title must be less than 200 characters", [(199, True)]),
        ("IF the title is longer than 1,000 characters THEN return 422", [(1000, True)]),
        ("The age must be greater than 17", [(18, False)]),
        ("A password of fewer than 8 characters is refused", [(8, False)]),
        ("It answers in under 200 ms, for at most 5 requests per minute", []),
    ],
)
def test_a_limit_is_read_as_the_last_value_that_is_allowed(text, limits):
    assert [(limit.value, limit.is_highest) for limit in read_facts(text).limits] == limits


@given(st.text(st.sampled_from("ab{}'\\\"(); ->%\n"), max_size=12), st.booleans())
def test_whatever_a_model_types_stays_text_in_the_test(text, prompts):
    command = CommandInterface("", prompts, {"put": 1})
    session = CommandSession((CommandStep("put", (f"text{text}",)),), "shows", f"text{text}")
    (plan,) = plan_session(session, Criterion("A-1/AC1", "x"), command)
    (source,) = plan.tests[0].variants
    names = set(compile(source, "test", "exec").co_consts[0].co_names)
    assert names <= {"cli", "join", "replies", "output", "expected", "arrange"}


@pytest.mark.parametrize(
    ("reply", "typed", "checks"),
    [
        ('add("Call Ben"); list() -> shows "1. Call Ben (open)"', ["add Call Ben", "list"], ['"Call Ben" in shown']),
        (
            'drop("1") -> shows "Dropped"',
            ["add Buy milk", "add Water plants", "drop 1", "list"],
            ['"Buy milk" not in shown', '"Water plants" in shown'],
        ),
        (
            'done("1") -> shows "[x] 1"',
            ["add Buy milk", "list", "done 1", "list"],
            ['"[x]" in shown', "shown != before"],
        ),
        ('drop("9") -> error', ["add Buy milk", "drop 9"], ["run.exit_code or complains(shown)"]),
    ],
)
def test_code_completes_a_session_and_checks_only_what_was_typed_or_quoted(reply, typed, checks):
    names = ("add <title>", "list", "done <id>", "drop <id>")
    command = CommandInterface("\n".join(names), True, {name.split()[0]: 0 for name in names})

    lines = write_session(read_session(reply), "The list marks a finished note with [x].", command)

    assert lines[0] == f"run = cli(typed={json.dumps(typed)})"
    assert re.findall(r"(?m)^assert (.*), run.expected", "\n".join(lines)) == checks
