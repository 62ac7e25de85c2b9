import ast
import contextlib
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyproof.core.story import Criterion, ExampleTable, Story
from storyproof.core.verdicts import Basis
from storyproof.writers.requests.api_tests import ApiWriter
from storyproof.writers.requests.drafts import ClosedQuestioner, Untestable, render_module
from storyproof.writers.requests.load_figures import read_load
from storyproof.writers.requests.openapi import read_api
from storyproof.writers.requests.page_tests import Page, PageWriter
from storyproof.writers.requests.words import read_words

ROLES = {"user": "auth", "admin": "admin"}


@pytest.fixture(scope="module")
def api(shared_data):
    return read_api(shared_data / "api-specs" / "realworld.openapi.yml")


def read(api, text, *others, ask=None, roles=ROLES, tables=()):
    criteria = (Criterion("A-1/AC1", text, tables=tables), *(Criterion("A-1/AC2", other) for other in others))
    return ApiWriter(Story("A-1", "Conduit", "", criteria), api, roles).read(criteria[0], ClosedQuestioner(ask))


def picking(words):
    """A model that is sure of the option with these words."""
    return lambda question, labels: {
        line[0]: 1.0 for line in question.split("\n") if line[1:3] == ". " and words in line
    }


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        (
            "POST /api/users without an email or a password returns 422.",
            ["POST without email 422", "POST without password 422"],
        ),
        (
            "A password shorter than 8 characters makes POST /users return 422 Unprocessable Entity.",
            ["POST with password of 7 characters 422", "POST with password of 8 characters not 422"],
        ),
        ("GET /articles/{slug} returns 404 when the article does not exist.", ["GET with an unknown slug 404"]),
        (
            "GET /articles?limit=0 responds with HTTP 400 or 422; `GET /tags` returns 200 OK.",
            ["GET with limit 0 400 or 422", "GET /tags 200"],
        ),
        (
            "Only admins can delete an article; others get 403.",
            ["DELETE as user a refusal", "DELETE as admin success", "DELETE as user 403"],
        ),
        ("An unauthenticated user cannot create an article.", ["POST when not signed in a refusal"]),
        ("POST /users with an email that is already taken returns 409.", ["POST when repeated 409"]),
        ("PUT /user with an invalid token gets a 401.", ["PUT with an invalid token 401"]),
        ("The API rejects a POST /users with an invalid email.", ["POST with a malformed email a refusal"]),
        (
            "GET /articles with limit below 1 or above 100 is rejected with 400.",
            [f"GET with limit {n}" for n in ("0 400", "1 not 400", "100 not 400", "101 400")],
        ),
        (
            "In GET /articles the limit must be at most 50, otherwise the API returns 422.",
            ["GET with limit 50 not 422", "GET with limit 51 422"],
        ),
        (
            "GET /articles with a limit between 1 and 100 returns 200.",
            ["GET with limit 2 200", "GET with limit 99 200"],
        ),
        (
            "Empty\nGiven a signed-in user\nWhen they POST /articles/:slug/comments with an empty body\n"
            "Then the response status is 422",
            ["POST as user with an empty body 422"],
        ),
    ],
)
def test_code_reads_what_is_stated_plainly(api, text, titles):
    reading = read(api, text)
    assert ([draft.title for draft in reading.drafts], reading.gaps) == (titles, ())
    assert {draft.basis for draft in reading.drafts} == {Basis.STORY}


@pytest.mark.parametrize(
    "text",
    [
        "Deleting another user's article returns 403.",
        "GET /articles returns 200 articles.",
        "POST /users does not return 500 for an empty email.",
        "GET /articles/{slug} never returns 404.",
        "POST /users returns 201 unless the email is missing.",
        "POST /users with a username that is not empty returns 201.",
        "POST /articles returns 403 for a suspended author.",
        "After DELETE /articles/{slug}, GET /articles/{slug} returns 404.",
        "POST /articles returns 422.",
        "POST /users/login returns 200.",
        "POST /articles with a title of more than 5 words returns 422.",
        "GET /profiles/{username} returns 200.",
        "An admin who calls POST /articles gets 403 at weekends.",
        "An admin who calls POST /articles gets 409.",
        "An admin who calls POST /articles gets 403 when the article is already out.",
        'As an admin, POST /articles returns 422 with title "x".',
    ],
)
def test_what_cannot_be_set_up_is_a_gap_and_not_a_guess(api, text):
    reading = read(api, text)
    assert not reading.drafts
    assert len(reading.gaps) == 1


@pytest.mark.parametrize(
    ("text", "tests"),
    [
        ("The admin is suspended. An admin who calls POST /articles gets 403.", 0),
        ("DELETE /articles/intro returns 204; GET /articles/intro returns 404.", 1),
        ("DELETE /articles/intro returns 204, and then returns 404.", 1),
    ],
)
def test_a_clause_that_leans_on_an_earlier_one_is_not_tested_alone(api, text, tests):
    reading = read(api, text)
    assert len(reading.drafts) == tests
    assert "before it" in reading.gaps[-1]


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("POST /users with an email that is already taken returns 409.", {"email"}),
        ("POST /users with a duplicate username returns 409.", {"username"}),
        ("Sending POST /users twice returns 409.", {"email", "username", "password"}),
    ],
)
def test_only_the_field_that_is_said_to_be_taken_is_sent_again(api, text, same):
    sent, texts = [], map(str, itertools.count())
    names = {"send": lambda *_, json: sent.append(json["user"]), "text": lambda *_: next(texts), "arranged": id}
    lines = read(api, text).drafts[0].lines
    last = next(place for place, line in enumerate(lines) if line.startswith("response ="))
    exec("\n".join(lines[: last + 1]), {**names, "api": None})
    assert {name for name, value in sent[0].items() if sent[1][name] == value} == same


def test_a_role_that_is_acted_upon_is_not_the_caller(api):
    (draft,) = read(api, "Deleting an article returns 200.", roles={"user": "auth", "article": "odd"}).drafts
    assert draft.title == "DELETE /articles/{slug} 200"


def test_a_value_that_should_come_back_is_sent(api):
    (draft,) = read(api, 'POST /articles returns 201 with title "Intro".').drafts
    assert '"title": "Intro"' in "".join(draft.lines)
    assert draft.lines[-1].startswith('assert has(response, "title", "Intro")')


def test_a_value_of_something_that_the_test_made_up_is_not_checked(api):
    reading = read(api, 'GET /articles/{slug} returns 200 with title "Intro".')
    assert '"title", "Intro"' not in "".join(reading.drafts[0].lines)
    assert "is not checked" in reading.gaps[0]


def test_a_result_that_is_only_partly_checked_leaves_a_gap(api):
    reading = read(api, "Creating an article returns 201 with favoritesCount 0, and sends an email.")
    assert reading.drafts[0].lines[-1].startswith('assert has(response, "favoritesCount", 0)')
    assert '"sends email"' in reading.gaps[0]


def test_the_other_side_of_a_limit_is_not_tested_where_another_criterion_refuses_it(api):
    reading = read(api, "GET /articles with limit below 1 returns 400.", "GET /articles with limit under 5 gets 400.")
    assert [draft.title for draft in reading.drafts] == ["GET with limit 0 400"]


def test_ordinary_values_keep_within_the_limits_of_the_whole_story(api):
    reading = read(api, "POST /users returns 201.", "POST /users with a username of over 6 characters returns 422.")
    assert '"username": text(4)' in "".join(reading.drafts[0].lines)


@pytest.mark.parametrize(
    ("values", "excused"), [("", "400, 401, 403, 404, 409, 422"), ('with body "Hi"', "401, 403, 404, 409")]
)
def test_a_refusal_is_excused_only_by_what_the_story_left_open(api, values, excused):
    (draft,) = read(api, f"POST /articles/{{slug}}/comments {values} returns 200.").drafts
    assert f"if response.status_code in ({excused}):" in "".join(draft.lines)


def test_each_row_of_a_table_is_a_test(api):
    table = ExampleTable(("limit", "status"), (("0", "422"), ("5", "200")))
    titles = [draft.title for draft in read(api, "GET /articles:", tables=(table,)).drafts]
    assert titles == ["GET with limit 0 422", "GET with limit 5 200"]


def test_a_secured_operation_needs_a_fixture(api):
    assert "services.sign_in" in read(api, "GET /user returns 200.", roles={}).gaps[0]


def test_an_operation_that_a_model_picked_has_basis_model(api):
    (draft,) = read(api, "Tags return 200.", ask=picking("GET /tags")).drafts
    assert (draft.title, draft.basis) == ("GET /tags 200", Basis.MODEL)


def test_a_situation_that_a_model_read_keeps_its_gap(api):
    reading = read(api, "GET /user returns 401 to a stranger.", ask=picking("not signed in"))
    assert [(draft.title, draft.basis) for draft in reading.drafts] == [("GET when not signed in 401", Basis.MODEL)]
    assert "read by a model" in reading.gaps[0]


def test_a_model_that_is_unsure_settles_nothing(api):
    assert not read(api, "Tags return 200.", ask=lambda question, labels: dict.fromkeys(labels, 0.5)).drafts


PIECES = [
    "POST /users", "GET /articles/{slug}", "/tags", "/", "returns 422", "gets 200", "without", "email", "title",
    "limit", "longer than", "8", "0", "-1.5", "$3", "characters", "must be", "not", "or", "and", ",", ";",
    "otherwise", "only", "admin", "others", "twice", "4th", "article", "unknown", "rejected", "can", "between",
    "click", '"Go"', "see", "as", "Name", "within", "ms", "95% of", "p95", '{"a": 1}', '"\'\'\'\\"', '"""', "\n",
    "\x00", "\ue000",
]  # fmt: skip


@given(st.lists(st.sampled_from(PIECES), max_size=12).map(" ".join))
def test_any_text_gives_valid_code_or_a_gap(api, text):
    criterion = Criterion("A-1/AC1", text)
    pages = PageWriter(Story("A-1", ""), lambda path: Page('- textbox "Name"\n- button "Go"'), "", ROLES)
    with contextlib.suppress(Untestable):
        read_load(read_words(text), read_words(""))
    for reading in (read(api, text, ask=picking("")), pages.read(criterion, ClosedQuestioner(picking("")))):
        functions = [node for node in ast.parse(render_module(criterion, reading.drafts)).body if hasattr(node, "name")]
        assert len(functions) == len(reading.drafts)


def test_a_scenario_with_steps_in_capitals_is_read_without_its_name(api):
    reading = read(api, "Tags are always listed\nWHEN a client sends `GET /tags`\nTHEN the response has status `200`")
    assert ([draft.title for draft in reading.drafts], reading.gaps) == (["GET /tags 200"], ())


def test_a_condition_on_the_line_before_then_is_not_dropped(api):
    assert read(api, "If the cache is warm\nThen GET /tags returns 200").drafts == ()
