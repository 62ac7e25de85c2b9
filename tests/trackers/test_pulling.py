from pathlib import Path

import pytest

from tests.cli.running import storyproof
from tests.trackers.suite_files import LOCKOUT, actions, push

BODY = "As a buyer I want free shipping.\n\n## Acceptance criteria\n- Orders of 50 ship free\n- Others pay 4.99\n"
WIKI = "As a buyer I want free shipping.\n\nh3. Acceptance Criteria\n# Orders of 50 ship free\n# Others pay 4.99"
CRITERIA = ["Orders of 50 ship free", "Others pay 4.99"]
FILE = Path("stories/GH_SHOP-1.md")


def pull(*arguments):
    return storyproof("pull", *arguments, "--json")


def read_back():
    stories = storyproof("stories", "stories", "--json").json["stories"]
    return {story["key"]: [criterion["text"] for criterion in story["criteria"]] for story in stories}


def node(kind, *content, **attrs):
    children = [{"type": "text", "text": child} if isinstance(child, str) else child for child in content]
    return {"type": kind, "content": children} | ({"attrs": attrs} if attrs else {})


def bullets():
    return node("bulletList", *(node("listItem", node("paragraph", text)) for text in CRITERIA))


def test_criteria_inside_an_expand_node_are_pulled(jira, specs):
    description = node("doc", node("expand", bullets(), title="Acceptance criteria")) | {"version": 1}
    specs.check_adf(description)
    jira.add("SHOP", "Free shipping", description)

    assert actions(pull("shop-1", f"{jira.url}/browse/SHOP-1")) == ["created"]
    assert read_back() == {"SHOP-1": CRITERIA}


@pytest.mark.parametrize("jira", ["datacenter"], indirect=True)
def test_data_center_is_read_as_wiki_markup(jira):
    jira.add("SHOP", "Free shipping", WIKI)
    pull("SHOP-1")
    assert read_back() == {"SHOP-1": CRITERIA}


@pytest.mark.parametrize(("name", "setting"), [("Acceptance Criteria", ""), ("Done when", "done when")])
def test_criteria_come_from_the_filled_one_of_two_fields_of_one_name(jira, monkeypatch, name, setting):
    monkeypatch.setenv("STORYPROOF_TRACKERS_JIRA_CRITERIA_FIELD", setting)
    jira.add_field("customfield_1", name)
    jira.add_field("customfield_2", name)
    jira.add("SHOP", "Free shipping", customfield_1=None, customfield_2=node("doc", bullets()) | {"version": 1})
    pull("--jql", "project = SHOP")
    assert read_back() == {"SHOP-1": CRITERIA}


@pytest.mark.parametrize("jira", ["cloud", "datacenter"], indirect=True)
def test_a_query_reads_every_page_and_skips_epics_and_pushed_cases(jira):
    for kind in ("Story", "Epic", "Bug", "Story", "Task"):
        jira.add("SHOP", f"A {kind}", kind=kind)
    push("jira", LOCKOUT, options=["--project", "SHOP"])
    jira.page_size = 2
    ran = pull("--jql", "project = SHOP")

    assert [item["name"] for item in ran.json["items"]] == ["SHOP-1", "SHOP-3", "SHOP-4", "SHOP-5"]
    assert "SHOP-2, SHOP-6" in ran.stderr


def test_a_missing_issue_does_not_stop_the_others_and_bad_jql_is_bad_input(jira):
    jira.add("SHOP", "Free shipping")
    ran = pull("SHOP-9", "SHOP-1")
    assert (ran.status, actions(ran)) == (3, ["created", "failed"])
    assert pull("--jql", "project ==").json["error"]["code"] == "bad_jql"


def test_github_is_read_to_its_last_page_without_pull_requests(github):
    for number in range(101):
        github.add(f"Change {number}", None, pull_request={})
    github.add("Free shipping", BODY.replace("\n", "\r\n"), labels=["story"])
    github.add("Shipped", BODY, state="closed")

    assert actions(pull("--repository", "acme/shop")) == ["created"]
    assert read_back() == {"GH_SHOP-102": CRITERIA}
    assert actions(pull("--state", "all", "--label", "story")) == ["unchanged"]
    assert "pull request" in pull("1").json["items"][0]["detail"]
    assert "GITHUB_TOKEN" in pull("--repository", "acme/private").json["error"]["message"]


def test_every_spelling_of_a_github_issue_is_one_file(github):
    url = github.add("Free shipping", BODY)["html_url"]
    assert actions(pull("1", "#1", "acme/shop#1", f"{url}#issuecomment-5", f"{url}/")) == ["created"]


def test_a_next_link_to_another_server_is_not_followed(github, testrail):
    github.fail("issues", 200, [], {"Link": f'<{testrail.url}/more>; rel="next"'})
    assert pull("--repository", "acme/shop").json["error"]["code"] == "tracker_other_host"
    assert testrail.requests == []


def test_an_untouched_file_follows_its_issue_whatever_its_line_endings(github):
    issue = github.add("Free shipping", BODY)
    pull("1")
    FILE.write_bytes(b"\xef\xbb\xbf" + FILE.read_bytes().replace(b"\n", b"\r\n"))
    issue["body"] = BODY.replace("50", "60")

    assert "+" in pull("1", "--dry-run").json["items"][0]["diff"]
    assert read_back() == {"GH_SHOP-1": CRITERIA}
    assert actions(pull("1")) + actions(pull("1")) == ["updated", "unchanged"]
    assert read_back()["GH_SHOP-1"][0] == "Orders of 60 ship free"


def test_a_persons_edit_is_never_lost(github, project):
    issue = github.add("Free shipping", BODY)
    pull("1")
    FILE.write_text(edited := FILE.read_text().replace("4.99", "5.99"))
    assert actions(pull("1")) == ["unchanged"]

    issue["body"] = BODY.replace("50", "60")
    clash = storyproof("pull", "1")
    assert (clash.status, FILE.read_text()) == (1, edited)
    assert "--force" in clash.stdout

    assert actions(pull("1", "--force")) == ["updated"]
    assert [path.read_text() for path in project.glob(".storyproof/replaced/*")] == [edited]


def test_a_file_that_no_pull_wrote_is_not_replaced(github):
    github.add("Free shipping", BODY)
    FILE.parent.mkdir()
    FILE.write_text("# My notes\n")
    assert actions(pull("1")) == ["conflict"]
    assert FILE.read_text() == "# My notes\n"


@pytest.mark.parametrize("arguments", [[], ["../../etc"], ["SHOP-1/../2"], ["acme/..#1"], ["--repository", "shop"]])
def test_what_is_not_an_issue_is_refused_before_any_request(nowhere, arguments):
    assert (pull(*arguments).status, nowhere.requests) == (2, [])


def test_a_reply_of_another_service_is_a_plain_error(jira):
    jira.fail("/field", 200, {"hello": "world"})
    assert pull("SHOP-1").json["error"]["code"] == "tracker_bad_reply"


def test_a_criterion_keeps_its_id_and_a_removed_id_is_never_reused(github):
    issue = github.add("Free shipping", BODY)
    for body in (
        BODY,
        BODY.replace("- Others pay 4.99\n", ""),
        BODY.replace("- Orders", "- Gifts are wrapped\n- Orders"),
    ):
        issue["body"] = body
        pull("1")

    [story] = storyproof("stories", FILE, "--json").json["stories"]
    gifts, orders, others = (criterion["id"][-3:] for criterion in story["criteria"])
    assert (orders, {gifts, others}) == ("AC1", {"AC3", "AC4"})
    assert actions(pull("1")) == ["unchanged"]


def test_the_last_line_does_not_become_part_of_a_story_without_criteria(github):
    github.add("Idea", "Something about shipping.")
    pull("1")
    assert "pulled" not in storyproof("stories", FILE, "--json").stdout
