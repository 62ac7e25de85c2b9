"""Which mutants weaken which criterion, on a small web application."""

import pytest

from tests.verify.projects import mutant, verdicts, verified

APP = """
    from flask import Flask, request

    def create_app():
        app = Flask(__name__)
        app.config["MAX_CONTENT_LENGTH"] = 1024
        notes = []

        @app.post("/notes")
        def add_note():
            if len(request.json["text"]) > 80:
                return {"error": "too long"}, 400
            notes.append(request.json)
            return {}, 201

        @app.get("/notes")
        def list_notes():
            return sorted(notes, key=lambda note: note["day"], reverse=True)

        @app.delete("/notes/<int:place>")
        def delete_note(place):
            if place >= len(notes):
                return {"error": "unknown"}, 404
            del notes[place]
            return "", 204

        return app
"""
TEXTS = [
    "WHEN notes are listed THEN they SHALL be in reverse chronological order",
    "WHEN a note is deleted THEN the system SHALL remove it",
    "WHEN an unknown note is deleted THEN the answer SHALL be 404",
]
TESTS = """
    from app import create_app

    @pytest.fixture
    def client():
        client = create_app().test_client()
        for day in (1, 3, 2):
            client.post("/notes", json={"text": "x", "day": day})
        return client
    @ac(1)
    def test_order(client):
        assert client.get("/notes").status_code == 200
        assert [note["day"] for note in client.get("/notes").json] == [3, 2, 1]  # sound
    @ac(2)
    def test_removal(client):
        assert client.delete("/notes/0").status_code == 204
        assert len(client.get("/notes").json) == 2  # sound
    @ac(3)
    def test_unknown(client):
        assert client.delete("/notes/3").status_code >= 400
        assert client.delete("/notes/3").status_code == 404  # sound
    @ac(4)
    def test_adding(client):
        assert client.post("/notes", json={"text": "x", "day": 1}).status_code == 201
"""


def test_sound_tests_are_proven_and_what_the_story_leaves_open_is_set_apart(tmp_path, monkeypatch):
    # Mutants that bear on no criterion are all tried only if the tests are quick, which a busy machine would undo.
    monkeypatch.setattr("storyproof.verify.mutation._QUICK_TEST_SECONDS", 60)
    found = verified(tmp_path, {"app.py": APP, "tests/test_a.py": TESTS}, [*TEXTS, "A new note is answered with 201"])

    assert [result.verdict for result in found.criteria] == ["proven"] * 4
    assert {mutant.line for mutant in found.mutants if mutant.plumbing} == {6}
    questions = {mutant.question for mutant in found.mutants if mutant.question}
    assert 'Is the limit in `len(request.json["text"]) > 80` meant? No criterion gives it.' in questions
    assert not any(mutant.charged for mutant in found.mutants)


@pytest.fixture(scope="module")
def weakened(tmp_path_factory):
    tests = "\n".join(line for line in TESTS.split("\n") if not line.endswith("# sound"))
    return verified(tmp_path_factory.mktemp("weak"), {"app.py": APP, "tests/test_a.py": tests}, TEXTS).criteria


@pytest.mark.parametrize(
    ("place", "change", "remedy"),
    [
        (0, "reverse=False", "assert the order in which they come back"),
        (1, "pass", "read the state back afresh, and assert that it has changed"),
        (2, "405", "assert the exact status"),
    ],
)
def test_a_test_that_misses_what_its_criterion_states_is_told_one_thing_to_do(weakened, place, change, remedy):
    result = weakened[place]
    assert result.verdict == "weak"
    assert change in result.survivors[0].diff
    assert result.reason.endswith(remedy)


def test_another_criterions_test_cannot_prove_what_this_one_states(tmp_path):
    tests = """
        import app
        @ac(1)
        def test_price():
            assert app.price(2) > 0
        @ac(2)
        def test_bill():
            assert app.price(1) + app.price(2) == 1050
    """
    files = {"app.py": "def price(cups):\n    return cups * 350\n", "tests/test_a.py": tests}

    first, second = verified(tmp_path, files, ["A cup costs 350", "A bill adds up"]).criteria

    assert (first.verdict, first.survivors[0].status, second.verdict) == ("weak", "killed", "proven")


def test_a_status_that_the_code_has_wrong_and_no_test_asserts_is_not_proven(tmp_path):
    tests = TESTS.replace('assert client.delete("/notes/0").status_code == 204', 'client.delete("/notes/0")')
    texts = [TEXTS[0], "WHEN a note is deleted THEN the system SHALL remove it and answer 200", TEXTS[2]]

    result = verified(tmp_path, {"app.py": APP, "tests/test_a.py": tests}, texts).criteria[1]

    assert result.verdict == "weak"
    assert "assert the exact status" in result.reason


def test_a_number_that_is_off_by_one_is_not_proven_by_tests_that_skip_it(tmp_path):
    files = {
        "app.py": """
            BANDS = ((70, "high"), (56, "middle"))
            def band(mark):
                return next((name for lowest, name in BANDS if mark >= lowest), "low")
        """,
        "tests/test_a.py": """
            from app import band
            @ac(1)
            def test_bands():
                assert [band(mark) for mark in (54, 56, 69, 70)] == ["low", "middle", "middle", "high"]
        """,
    }
    found = verified(tmp_path, files, ["Marks of 55-69 are middle, higher ones high and lower ones low"])
    assert verdicts(found) == ["weak"]
    assert mutant(found, 'BANDS = ((70, "high"), (55, "middle"))').charged == ("S-1/AC1",)


@pytest.mark.parametrize("text", ["Each ticket SHALL get a unique id", "每張票都有唯一的 id"])
@pytest.mark.parametrize(("other", "verdict"), [("ticket()", "proven"), ('{"id": ""}', "weak")])
def test_a_promise_of_uniqueness_needs_two_that_differ(tmp_path, text, other, verdict):
    files = {
        "app.py": 'import uuid\ndef ticket():\n    return {"id": str(uuid.uuid4())}',
        "tests/test_a.py": f"""
            from app import ticket
            @ac(1)
            def test_id():
                assert ticket()["id"] != {other}["id"]
        """,
    }
    assert verdicts(verified(tmp_path, files, [text])) == [verdict]
