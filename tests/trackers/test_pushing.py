"""One contract for every tracker, through the real command."""

import json
import shutil
from dataclasses import dataclass

import pytest

from tests.cli.running import storyproof
from tests.trackers.conftest import CREDENTIALS
from tests.trackers.suite_files import LOCKOUT, RESET, actions, push, write_suite


@dataclass
class Remote:
    to: str
    site: object
    creator: object
    create: str

    def push(self, *cases, **options):
        return push(self.to, *cases, **options)

    @property
    def held(self):
        if self.to == "testrail":
            return [case for case in self.site.cases.values() if case["refs"]]
        return [issue["fields"] for issue in self.site.cases()]

    @property
    def titles(self):
        return [case.get("title") or case["summary"] for case in self.held]

    @property
    def writes(self):
        return len({id(request) for request in self.site.writes + self.creator.writes})

    @property
    def everything(self):
        return json.dumps([self.held, getattr(self.creator, "steps", None)])

    def retitle(self, title):
        self.held[0]["title" if self.to == "testrail" else "summary"] = title

    def stories(self):
        if self.to == "testrail":
            return [ref for case in self.held for ref in case["refs"].split(",") if ref.startswith("SHOP")]
        return [story for _, _, story in self.site.links]


@pytest.fixture(params=["cloud", "datacenter", "xray", "testrail"])
def remote(request, monkeypatch):
    if request.param == "testrail":
        site = request.getfixturevalue("testrail")
        return Remote("testrail", site, site, "add_case")
    site = request.getfixturevalue("jira")
    site.add("SHOP", "Signing in")
    site.add("SHOP", "Paying")
    if request.param == "xray":
        return Remote("xray", site, request.getfixturevalue("xray"), "POST .*/bulk$")
    if request.param == "datacenter":
        site.cloud = False
        monkeypatch.delenv("JIRA_EMAIL")
    return Remote("jira", site, site, "POST .*/issue$")


def test_cases_are_created_linked_and_then_left_alone(remote):
    first = remote.push(LOCKOUT, RESET, options=["--story", "SHOP-1"])
    writes = remote.writes
    second = remote.push(LOCKOUT, RESET, options=["--story", "SHOP-1"])

    assert (first.status, actions(first)) == (0, ["created", "created"])
    assert (second.status, actions(second)) == (0, ["unchanged", "unchanged"])
    assert [item["detail"] for item in second.json["items"]] == ["", ""]
    assert sorted(remote.titles) == [LOCKOUT["Title"], RESET["Title"]]
    assert remote.stories() == ["SHOP-1", "SHOP-1"]
    assert remote.writes == writes


def test_a_changed_case_is_updated_even_after_local_data_is_gone(remote):
    remote.push(LOCKOUT, RESET)
    shutil.rmtree(".storyproof")
    changed = LOCKOUT | {"Title": "Locks after 5 tries", "Steps": "Fail to sign in 5 times"}

    assert actions(remote.push(changed, RESET)) == ["updated", "unchanged"]
    assert actions(remote.push(changed, RESET)) == ["unchanged", "unchanged"]
    assert len(remote.held) == 2
    assert "5 times" in remote.everything
    assert "3 times" not in remote.everything


def test_a_dry_run_shows_the_changes_and_makes_none(remote, project):
    remote.push(LOCKOUT)
    shutil.rmtree(".storyproof")
    writes = remote.writes
    suite = write_suite(LOCKOUT | {"Title": "Locks after 5 tries"}, RESET)

    shown = storyproof("push", suite, "--to", remote.to, "--dry-run").stdout

    assert "-Locks after 3 tries\n    +Locks after 5 tries" in shown
    assert "1 to create, 1 to update" in shown
    assert remote.writes == writes
    assert not (project / ".storyproof").exists()


def test_a_persons_edit_is_kept_and_a_clash_needs_force(remote):
    remote.push(LOCKOUT)
    remote.retitle("Reworded in the tracker")
    elsewhere = LOCKOUT | {"Steps": "Type a wrong password thrice"}
    assert actions(remote.push(elsewhere)) == ["updated"]
    assert "thrice" in remote.everything

    clash = remote.push(elsewhere | {"Title": "Reworded in the file"})
    assert (clash.status, actions(clash), remote.titles) == (1, ["conflict"], ["Reworded in the tracker"])

    remote.push(elsewhere | {"Title": "Reworded in the file"}, options=["--force"])
    assert remote.titles == ["Reworded in the file"]


def test_labels_and_references_that_people_added_survive(remote):
    remote.push(LOCKOUT)
    [held] = remote.held
    held.update(
        {"refs": f"{held['refs']}, theirs"} if remote.to == "testrail" else {"labels": [*held["labels"], "theirs"]}
    )

    assert actions(remote.push(LOCKOUT | {"Title": "Locks at last"}, options=["--story", "SHOP-1"])) == ["updated"]
    assert "theirs" in remote.everything
    assert remote.everything.count("storyproof-") == 1
    assert remote.stories() == ["SHOP-1"]


def test_one_alias_in_two_suites_is_two_cases(remote):
    write_suite(LOCKOUT, path="login/cases.csv")
    remote.push(RESET | {"ID": "TC-1"}, path="mail/cases.csv")

    together = storyproof("push", "login", "mail", "--to", remote.to, "--json")

    assert actions(together) == ["created", "unchanged"]
    assert len(remote.held) == 2


def test_a_moved_file_is_not_pushed_twice(remote):
    remote.push(LOCKOUT, RESET)
    moved = remote.push(LOCKOUT, RESET, path="moved.csv")
    named = remote.push(LOCKOUT, RESET, path="moved.csv", options=["--suite", "cases.csv"])

    assert actions(moved) == ["conflict", "conflict"]
    assert actions(named) == ["unchanged", "unchanged"]
    assert len(remote.held) == 2


def test_a_retitled_case_without_an_id_is_updated(remote):
    lockout, reset = ({name: case[name] for name in case if name != "ID"} for case in (LOCKOUT, RESET))
    remote.push(lockout, reset)
    retitled = lockout | {"Title": "Three strikes"}

    assert actions(remote.push(retitled, reset)) == ["updated", "unchanged"]
    assert actions(remote.push(retitled, reset)) == ["unchanged", "unchanged"]
    assert sorted(remote.titles) == [RESET["Title"], "Three strikes"]


def test_a_case_whose_id_changes_back_and_forth_is_not_taken_from_its_successor(remote):
    remote.push(LOCKOUT)
    remote.push(LOCKOUT | {"ID": "TC-9"})
    assert actions(remote.push(LOCKOUT | {"ID": "TC-9"}, RESET | {"ID": "TC-1"})) == ["unchanged", "created"]


def test_another_projects_case_with_the_same_path_and_id_is_not_replaced(remote):
    remote.push(LOCKOUT, options=["--story", "SHOP-1"])
    assert actions(remote.push(RESET | {"ID": "TC-1"}, options=["--story", "SHOP-2"])) == ["conflict"]
    assert remote.titles == [LOCKOUT["Title"]]


def test_a_case_that_left_the_file_is_reported_and_not_deleted(remote):
    remote.push(LOCKOUT, RESET)
    assert actions(remote.push(RESET)) == ["unchanged", "left"]
    assert len(remote.held) == 2


def test_a_case_deleted_in_the_tracker_is_made_again(remote):
    remote.push(LOCKOUT)
    (remote.site.cases if remote.to == "testrail" else remote.site.issues).popitem()
    assert actions(remote.push(LOCKOUT)) == ["created"]
    assert len(remote.held) == 1


def test_one_refused_case_does_not_stop_the_others(remote):
    ran = remote.push(LOCKOUT | {"Title": "A forbidden title"}, RESET)

    assert (ran.status, actions(ran)) == (3, ["failed", "created"])
    assert "validator rejected it" in ran.json["items"][0]["detail"]
    assert remote.titles == [RESET["Title"]]


@pytest.mark.parametrize("status", [0, 504], ids=["hang-up", "gateway-timeout"])
def test_an_unanswered_create_that_happened_is_found_not_repeated(remote, status):
    if remote.to != "testrail":
        remote.site.lag()
    remote.creator.fail(remote.create, status, after_effect=True)

    assert actions(remote.push(LOCKOUT, options=["--story", "SHOP-1"])) == ["created"]
    assert len(remote.creator.sent(remote.create)) == 1
    assert remote.stories() == ["SHOP-1"]


def test_an_unanswered_create_that_did_not_happen_waits_for_the_next_push(remote):
    remote.creator.fail(remote.create, 502)
    assert actions(remote.push(LOCKOUT)) == ["failed"]
    assert actions(remote.push(LOCKOUT)) == ["created"]
    assert len(remote.held) == 1


def test_a_rate_limited_create_waits_as_told(remote, pauses):
    remote.creator.fail(remote.create, 429, headers={"Retry-After": "17"})
    assert actions(remote.push(LOCKOUT)) == ["created"]
    assert 17 in pauses


def test_a_token_that_expires_midway_stops_the_push_and_shows_no_secret(remote, project):
    remote.creator.fail(remote.create, 401, {"error": f"expired: {' '.join(CREDENTIALS.values())}"}, times=9)
    ran = remote.push(LOCKOUT, RESET)
    own = {"jira": "JIRA_API_TOKEN", "xray": "XRAY_CLIENT_SECRET", "testrail": "TESTRAIL_API_KEY"}[remote.to]

    assert (ran.status, actions(ran)) == (3, ["failed", "failed"])
    assert own in ran.stderr
    stored = "".join(path.read_text() for path in project.rglob("*") if path.is_file())
    assert CREDENTIALS[own] not in ran.stdout + ran.stderr + stored


def test_markup_and_long_titles_survive_an_update(remote):
    awkward = {"Title": "x😀 " * 120, "Preconditions": "h1. {code} a|b \\ *c* [~admin] !x.png! a < b &amp; (y)\n# d"}
    remote.push(LOCKOUT | awkward)
    again = remote.push(LOCKOUT | awkward | {"Preconditions": awkward["Preconditions"] + " more"})

    assert actions(again) == ["updated"]
    assert "edit" not in again.json["items"][0]["detail"]
    assert remote.titles[0].endswith("…")


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ([], "nothing_to_push"),
        (["cases.csv"], "bad_usage"),
        (["-", "--to", "jira"], "bad_usage"),
        (["cases.csv", "other.csv", "--to", "jira", "--suite", "one"], "bad_usage"),
        (["cases.csv", "--to", "jira", "--project", 'QA" OR project = "HR'], "no_tracker_project"),
        (["cases.csv", "--to", "testrail", "--project", "QA"], "bad_setting"),
    ],
)
def test_bad_usage_is_refused_before_any_request(nowhere, arguments, code):
    write_suite(LOCKOUT)
    ran = storyproof("push", *arguments, "--json")
    assert (ran.status, ran.json["error"]["code"], nowhere.requests) == (2, code, [])


@pytest.mark.parametrize("value", ["", "two\nlines"])
def test_an_unusable_credential_is_named_and_not_shown(monkeypatch, value):
    monkeypatch.setenv("JIRA_API_TOKEN", value)
    ran = push("jira", LOCKOUT)
    assert ran.status == 2
    assert "JIRA_API_TOKEN" in ran.stderr
    assert "lines" not in ran.stderr
