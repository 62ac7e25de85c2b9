import contextlib
import json

import pytest

from tests.cli.running import storyproof
from tests.verify.mutate.projects import SHOP, commit, edit, mutate, statuses, write


@pytest.fixture
def shop(tmp_path):
    write(tmp_path, SHOP)
    return tmp_path


def tried_again(root):
    document = mutate(root, "--json").json
    return {m["function"] for m in document["mutants"] if not m["reused"] and m["status"] != "uncovered"}


@pytest.mark.slow
def test_results_are_reused_until_something_that_they_depend_on_changes(shop):
    everything = {"", "shipping", "double"}  # a constant's mutants depend on every test
    assert tried_again(shop) == everything

    (shop / "report.json").write_text("{}")
    edit(shop / "app.py", "return not flag", "flag = bool(flag)\n    return not flag")
    assert tried_again(shop) == set()

    edit(shop / "app.py", "else 499", "else 499\n    raise AssertionError")
    assert tried_again(shop) == {"", "shipping"}

    edit(shop / "tests/test_double.py", "double(3) == 6", "double(4) == 8")
    assert tried_again(shop) == {"", "double"}

    (shop / "tests/prices.csv").write_text("1")
    assert tried_again(shop) == everything

    edit(shop / "app.py", "LIMIT = 50", "LIMIT = 40")
    assert tried_again(shop) == everything

    (shop / ".storyproof/cache/results.json").write_text("[1")
    assert tried_again(shop) == everything
    assert {mutant["reused"] for mutant in mutate(shop, "--json", "--fresh").json["mutants"]} == {False}


def test_a_result_is_not_reused_after_a_change_to_code_that_only_the_mutant_reaches(tmp_path):
    code = "def rare():\n    return 2\n\ndef f(n):\n    return rare() if n < 0 else 1\n"
    write(tmp_path, {"app.py": code, "tests/test_app.py": "import app\ndef test_f():\n    assert app.f(5) == 1\n"})
    before = statuses(mutate(tmp_path, "--json").json)
    edit(tmp_path / "app.py", "return 2", "return 1")
    after = statuses(mutate(tmp_path, "--json").json)

    assert [found["return rare() if True else 1"] for found in (before, after)] == ["killed", "survived"]


def test_only_statements_changed_since_a_ref_are_mutated(shop):
    commit(shop)
    edit(shop / "app.py", "number + number", "2 * number")
    write(shop, {"extra.py": "X = 1\n"})

    document = mutate(shop, "--json", "--changed-since", "HEAD", code=".").json

    assert {(mutant["file"], mutant["line"]) for mutant in document["mutants"]} == {("app.py", 7), ("extra.py", 1)}


@pytest.mark.parametrize(("ref", "code"), [(None, "no_repository"), ("nope", "unknown_ref"), ("--all", "unknown_ref")])
def test_a_ref_that_git_cannot_find_is_bad_input(shop, ref, code):
    if ref:
        commit(shop)

    ran = mutate(shop, "--json", f"--changed-since={ref}")

    assert (ran.status, ran.json["error"]["code"]) == (2, code)


def test_mutants_past_the_time_budget_have_no_status_and_cannot_meet_a_score(shop):
    ran = mutate(shop, "--json", "--time-budget", "0.000001", "--min-score", "0.1")

    assert set(statuses(ran.json).values()) == {"uncovered"}
    assert f"{ran.json['untried']} mutants were not tried" in ran.json["warnings"][0]
    assert ran.status == 1


def test_survivors_are_shown_and_the_run_is_kept(shop):
    ran = mutate(shop, "--min-score", "0.5")

    assert ran.status == 0
    assert "survived app.py:1\n  -LIMIT = 50\n  +LIMIT = 49\n" in ran.stdout
    with contextlib.chdir(shop):
        assert storyproof("runs", "show").stdout == ran.stdout


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("app.py", "number + number", "2 * number", ["passed", "proven"]),
        ("app.py", "LIMIT = 50", "LIMIT = 49", ["weak", "passed"]),
        ("tests/test_double.py", "double(3) == 6", "double(4) == 8", ["passed", "proven"]),
    ],
)
def test_verify_challenges_only_the_criteria_that_a_change_touches(shop, file, old, new, expected):
    story = "# S-1: Shop\n\n## Acceptance criteria\n\n- Orders of 50 or more ship free\n- A number is doubled\n"
    write(shop, {"story.md": story})
    commit(shop)
    edit(shop / file, old, new)

    with contextlib.chdir(shop):
        options = ("--code", "app.py", "--tests", "tests", "--repeats", "1", "--time-budget", "200", "--json")
        criteria = storyproof("verify", "story.md", "--changed-since", "HEAD", *options).json["criteria"]

    assert [criterion["verdict"] for criterion in criteria] == expected
    assert "unchanged since HEAD" in criteria[expected.index("passed")]["reason"]


def test_results_are_reused_after_cases_were_generated_and_the_lock_has_changed(tmp_path):
    test = "import app\ndef test_free():\n    assert open('tests/storyproof.lock').read() and app.is_free(5)\n"
    story = "# S-1: Shop\n\n## Acceptance criteria\n\n- Orders of 5 or more ship free\n"
    files = {"app.py": "def is_free(n):\n    return n >= 5\n", "tests/test_app.py": test, "story.md": story}
    write(tmp_path, {"storyproof.toml": "", "tests/storyproof.lock": "1", **files})
    mutate(tmp_path, "--json")
    (tmp_path / "tests" / "storyproof.lock").unlink()
    with contextlib.chdir(tmp_path):
        storyproof("generate", "story.md", "--model", "none")
    write(tmp_path, {"tests/storyproof.lock": "2"})

    assert list(tmp_path.rglob(".generated/*"))
    assert {mutant["reused"] for mutant in mutate(tmp_path, "--json").json["mutants"]} == {True}


@pytest.mark.parametrize("name", [".cases/fees.txt", "fees.txt", "../outside/fees.txt"])
def test_a_result_is_not_reused_after_a_file_that_the_tests_read_has_changed(tmp_path, name):
    root = tmp_path / "project"
    test = f"""
        import glob, app
        def test_fees():
            for n in open(glob.glob("{name[:-3]}*")[0]).read().split():
                assert app.is_free(int(n)) == (int(n) >= 5)
    """
    files = {"app.py": "def is_free(n):\n    return n >= 5\n", "tests/test_app.py": test, name: "4 5"}
    write(root, {"storyproof.toml": '[sandbox]\nallow_read = ["../outside"]\n', "../outside/other": "", **files})
    before = statuses(mutate(root, "--json").json)
    (root / name).write_text("4 9")

    assert (before["return n > 5"], statuses(mutate(root, "--json").json)["return n > 5"]) == ("killed", "survived")


def test_migrations_and_excluded_files_are_left_out_and_strykers_report_is_written(shop):
    write(shop, {"migrations/0001_initial.py": "A = 1\n", "made/stubs.py": "A = 1\n", "app_pb2.py": "A = 1\n"})

    ran = mutate(shop, "--json", "--exclude", "made", "--exclude", "*_pb2.py", "--stryker", "mutants.json", code=".")

    ((name, file),) = json.loads((shop / "mutants.json").read_text())["files"].items()
    assert (name, ran.json["warnings"]) == ("app.py", [])
    first = file["mutants"][0]
    assert (first["status"], first["replacement"], first["location"]) == (
        "Killed",
        "51",
        {"start": {"line": 1, "column": 9}, "end": {"line": 1, "column": 11}},
    )
    assert mutate(shop, "--stryker", "app.py").status == 2
