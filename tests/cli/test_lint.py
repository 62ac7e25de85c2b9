import pytest

from tests.cli.running import storyproof


@pytest.fixture
def lint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(criteria, *options):
        (tmp_path / "story.md").write_text(
            "# S-1: Ship\n\n## Acceptance criteria\n\n" + "".join(f"- {c}\n" for c in criteria)
        )
        return storyproof("lint", "story.md", *options)

    return run


def test_a_question_has_its_place_and_fails_only_a_strict_run(lint, tmp_path):
    ran = lint(["An order has an id.", "The page loads quickly."])
    assert ran.status == 0
    assert ran.stdout.startswith('story.md:6: vague_word S-1/AC2: "quickly"')
    assert lint(["The page loads quickly."], "--strict").status == 1
    assert lint(["An order has an id."], "--strict").status == 0
    assert [path.name for path in tmp_path.iterdir()] == ["story.md"]


def test_a_contradiction_is_a_finding(lint):
    ran = lint(["Guests can edit notes.", "Guests cannot edit notes."], "--json")
    (finding,) = ran.json["findings"]
    assert (ran.status, ran.json["failed"]) == (1, True)
    assert (finding["code"], finding["criteria"], finding["line"]) == ("contradiction", ["S-1/AC2", "S-1/AC1"], 6)


@pytest.mark.parametrize("options", [("--code", "missing.py"), ("--tests", "missing"), ("missing.md",)])
def test_a_missing_path_is_named(lint, options):
    ran = lint(["An order has an id."], *options)
    assert ran.status == 2
    assert "missing" in ran.stderr
