import io
import sys

from tests.cli.running import storyproof

SUITE = "Plan for May\nID,Title,Section,Steps,Expected\nC1,Pay,Shop > Cards,Press pay,Paid\n"


def test_json_holds_the_cases_their_positions_and_what_was_skipped(tmp_path):
    (tmp_path / "suite.csv").write_text(SUITE)
    document = storyproof("cases", tmp_path / "suite.csv", "--json").json
    (case,) = document["cases"]
    assert (case["alias"], case["title"], case["section"]) == ("C1", "Pay", "Shop > Cards")
    assert case["steps"] == [{"action": "Press pay", "data": "", "expected": "Paid"}]
    assert case["position"] == {"path": str(tmp_path / "suite.csv"), "line": 3, "sheet": ""}
    assert document["skipped"] == [f"{tmp_path / 'suite.csv'}:1: the row above the header"]


def test_standard_input_is_listed_without_its_terminal_escapes(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SUITE.replace("Pay", "P\x1b[31may").encode())))
    ran = storyproof("cases", "-", "--steps")
    assert ran.stdout.splitlines()[0] == "Shop > Cards"
    assert "(1 step, <stdin>:3)\n      1. Press pay -> Paid\n" in ran.stdout
    assert "\x1b" not in ran.stdout
    assert "skipped: <stdin>:1" in ran.stderr


def test_an_ambiguous_column_is_bad_input_until_it_is_chosen(tmp_path):
    (tmp_path / "suite.csv").write_text("Title,Name\nPay,Payment\n")
    ran = storyproof("cases", tmp_path, "--json")
    assert (ran.status, ran.json["error"]["code"]) == (2, "ambiguous_column")
    assert storyproof("cases", tmp_path, "--column", "title=Name", "--json").json["cases"][0]["title"] == "Payment"


def test_issue_types_choose_the_rows(tmp_path):
    (tmp_path / "jira.csv").write_text("Issue Type,Issue key,Summary\nTest,Q-1,Pay now\nTask,Q-2,Check refunds\n")
    for options, aliases in [((), ["Q-1"]), (("--issue-type", "task"), ["Q-2"])]:
        assert [case["alias"] for case in storyproof("cases", tmp_path, *options, "--json").json["cases"]] == aliases
