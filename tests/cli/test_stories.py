import io

from tests.cli.running import storyproof

STORY = "# SHOP-1: Ship\n\n## Acceptance criteria\n- [bold]Free[/bold] from 50\n\n## Tasks\n- build it\n"


def test_stories_are_shown_with_their_positions_and_what_was_skipped(tmp_path):
    (path := tmp_path / "story.md").write_text(STORY)
    ran = storyproof("stories", path)
    assert ran.status == 0
    assert f"SHOP-1  Ship  {path}:1" in ran.stdout
    assert "AC1  [bold]Free[/bold] from 50  (line 4)" in ran.stdout
    assert f"skipped: {path}:7: the list under “Tasks”" in ran.stderr


def test_its_json_reads_back_from_standard_input(tmp_path, monkeypatch):
    (path := tmp_path / "story.md").write_text(STORY)
    printed = storyproof("stories", path, "--json").stdout
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(printed.encode())))
    (story,) = storyproof("stories", "-", "--json").json["stories"]
    assert (story["key"], story["title"], story["position"]["path"]) == ("SHOP-1", "Ship", "<stdin>")
    assert [(c["id"], c["text"]) for c in story["criteria"]] == [("SHOP-1/AC1", "[bold]Free[/bold] from 50")]


def test_the_reading_options_reach_the_reader(tmp_path):
    (path := tmp_path / "export.csv").write_bytes("Что,Type\nОплата,Bug\nВход,Task\n".encode("cp1251"))
    ran = storyproof("stories", path, "--encoding", "cp1251", "--column", "title=Что", "--issue-type", "bug", "--json")
    assert [story["title"] for story in ran.json["stories"]] == ["Оплата"]


def test_bad_input_ends_with_status_2(tmp_path):
    missing = storyproof("stories", tmp_path / "none.md", "--json")
    assert (missing.status, missing.json["error"]["code"]) == (2, "missing_input")
    malformed = storyproof("stories", tmp_path, "--column", "AC")
    assert malformed.status == 2
    assert "FIELD=NAME" in malformed.stderr
