"""The page's main flows in Chromium. Any error in its console, a breach of the content policy too, fails the test."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.cli.running import storyproof
from tests.evaluate.exams import RIGHT, WRONG, judge
from tests.models.standins import Answer, openai_stream, serving
from tests.trackers import jira_site
from tests.web import showcase
from tests.web.running import PATIENCE, in_a_process, in_a_thread, until
from tests.workspace.views.judging import MARKUP, tell

pytestmark = pytest.mark.slow
expect.set_options(timeout=PATIENCE * 500)

STORY = "# SHOP-2: Fees\n\n## Acceptance criteria\n\n- The fee is fair.\n"
LIMITS = ("A password must be at least 8 characters.", "A name is at most 20 characters.", "Age must be at least 18.")


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda said: errors.append(said.text) if said.type == "error" else None)
        yield page
    # Tests ask for refusals, and their service stops while the last view may still be loading.
    assert [error for error in errors if not re.search("a status of 4|ERR_CONNECTION_|ERR_EMPTY_", error)] == []


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("showcase"))
        showcase.build()
        for model, sample in (("small", WRONG), ("large", RIGHT)):
            judge([sample], model)
    return folder


@pytest.fixture
def shop(built, tmp_path, monkeypatch, page):
    """The showcase, open at its backlog."""
    monkeypatch.chdir(shutil.copytree(built, tmp_path / "shop"))
    with in_a_thread(Path.cwd()) as instance:
        page.goto(instance.link)
        yield instance


@pytest.fixture
def writer(home, model, start, page, monkeypatch):
    """An empty project with a stand-in model, open at the form."""
    monkeypatch.chdir(home)
    Path("storyproof.toml").write_text(f"{model.toml}[generate]\nfast = true\n")
    case = {"title": MARKUP, "preconditions": "", "steps": ["Buy"], "expected": "Fair", "type": "positive"}
    model.spoil = lambda prompt: openai_stream(json.dumps({"items": [case | {"priority": "high"}]}))
    page.goto(start().link)
    page.get_by_role("link", name="Paste or upload a story").click()
    page.wait_for_load_state()


def button(page, name):
    return page.get_by_role("button", name=name)


def visit(page, link):
    with page.expect_navigation():
        page.get_by_role("link", name=link).first.click()


def shown_criteria(page):
    return page.locator("[data-criterion]:visible th")


def test_the_printed_link_opens_the_page_and_leaves_the_address(page, home):
    with in_a_process(home) as instance:
        page.goto(instance.link)
        expect(page).to_have_url(f"{instance.url}/")
        page.reload()
        expect(page.get_by_role("heading", name="No stories yet")).to_be_visible()

        with page.expect_navigation():
            button(page, "Sign out").click()
        page.get_by_label("Or give a token").fill("sp_wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("The token is unknown")
        page.get_by_label("Or give a token").fill(instance.token(folders=[home]))
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Backlog")).to_be_visible()


def test_a_filter_leads_to_a_story_with_its_evidence(page, shop):
    page.locator(".chips label", has_text="violated").click()
    expect(shown_criteria(page)).to_have_text(["SHOP-12/AC2"])
    visit(page, "SHOP-12/AC2")
    criterion = page.locator("#AC2")
    expect(criterion).to_contain_text("when total >= 50, shipping returns 0")
    expect(criterion.locator(".failing")).to_have_text(re.compile(r"shipping\(50.* returned 499, expected 0"))
    criterion.locator("summary").first.click()
    expect(criterion.locator("pre").first).to_contain_text('@pytest.mark.criterion("SHOP-12/AC2")')

    visit(page, "Backlog")
    page.keyboard.press("/")
    page.keyboard.type("refundable")
    expect(shown_criteria(page)).to_have_text(["SHOP-7/AC1"])
    visit(page, "SHOP-7/AC1")
    expect(page.locator(".mutant").first).to_contain_text(re.compile(r"days < 30\s+Exposed by refundable\(30\)"))


def test_every_view_fits_a_phone_and_asks_no_other_host(page, shop):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.set_viewport_size({"width": 360, "height": 740})
    evaluation = storyproof("runs", "list", "--json").json["runs"][0]["id"]
    for path in ("", "stories/SHOP-12", "generate", "review", "review/push", "models", f"runs/{evaluation}", "runs"):
        assert page.goto(f"{shop.url}/{path}").status == 200
        assert page.locator("html").evaluate("root => root.scrollWidth") == 360, path

    assert [url for url in asked if not url.startswith(f"{shop.url}/")] == []
    expect(page.get_by_label("Criteria by verdict in each run").get_by_role("link")).to_have_count(4)
    expect(page.locator(".meters")).to_contain_text(re.compile(r"large 1 task\s+100%.*small 1 task\s+0%", re.DOTALL))
    button(page, "light and dark").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_disputes_are_settled_by_keyboard_and_verified_again(page, shop):
    visit(page, "Review")
    with page.expect_navigation():
        page.keyboard.press("d")
    expect(page.locator("article:visible")).to_contain_text("points(100)")
    page.keyboard.press("c")
    expect(page.locator("#toast")).to_contain_text(re.compile("SHOP-3/AC1 is violated.*bug report"))

    page.keyboard.press("t")
    page.locator(":focus").fill("if nonsense: return 1")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("nonsense")
    page.locator(":focus").fill("if spent < 100: return 1")
    page.keyboard.press("Enter")
    expect(button(page, "Verify again")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#outcome .story .badge")).to_have_text(["violated", re.compile("proven|passed|weak")])


def test_a_pasted_story_is_generated_while_its_stages_and_tokens_arrive(page, writer, model):
    button(page, "Generate").first.click()
    expect(page.get_by_role("alert")).to_contain_text("Paste a story")
    model.go.clear()
    page.get_by_label("Story", exact=True).fill(STORY)
    button(page, "Generate").first.click()
    expect(page.locator("#stages")).to_contain_text(re.compile("coverage.*fit.*generate"))
    expect(page.locator("#stages [aria-current] span")).to_have_text("generate")
    expect(page.locator("#state-word")).to_have_text("running")

    model.go.set()
    expect(page.locator("#tokens")).to_contain_text(MARKUP)
    visit(page, "Review 1")
    expect(page.locator("article h2")).to_have_text(MARKUP)
    assert Path("stories/SHOP-2.md").read_text() == STORY


def test_an_upload_replaces_a_story_when_told_to_and_its_job_is_cancelled(page, writer, model):
    tell("SHOP-2", "The fee is steep.")
    model.go.clear()
    page.get_by_label("upload").set_input_files({"name": "a.md", "mimeType": "text/plain", "buffer": STORY.encode()})
    button(page, "Generate").first.click()
    expect(page.get_by_role("alert")).to_contain_text("stories/SHOP-2.md exists")
    button(page, "Replace it").click()
    expect(page.locator("#stages")).to_contain_text("generate")
    until(lambda: model.prompts)

    button(page, "Cancel").click()
    expect(page.get_by_role("heading", name="It was cancelled")).to_be_visible()
    assert (Path("stories/SHOP-2.md").read_text(), list(Path().glob("generated/*.md"))) == (STORY, [])


def test_cases_are_reviewed_and_pushed_by_keyboard(page, home, start, shared_data, monkeypatch):
    monkeypatch.chdir(home)
    storyproof("generate", tell("QA-1", *LIMITS), "--model", "none")
    with (jira := jira_site.JiraSite(jira_site.Specs(shared_data / "api-specs"), cloud=True)).running():
        jira.add("QA", "Fees")
        monkeypatch.setenv("JIRA_EMAIL", jira_site.EMAIL)
        monkeypatch.setenv("JIRA_API_TOKEN", jira_site.TOKEN)
        Path("storyproof.toml").write_text(f"[trackers.jira]\nurl = '{jira.url}'\nproject = 'QA'\n")
        page.goto(start().link)
        visit(page, "Review")
        page.keyboard.press("j")
        page.keyboard.press("r")
        expect(page.locator("#toast")).to_have_text("QA-1-TC2 is rejected.")
        page.keyboard.press("e")
        editor = page.locator("textarea:focus")
        editor.fill(re.sub(r"(QA-1-TC3\W+).*", r"\1Adults are let in", editor.input_value(), count=1))
        page.keyboard.press("Control+Enter")
        expect(page.locator("#toast")).to_have_text("QA-1-TC3 is accepted.")
        page.keyboard.press("a")
        expect(page.get_by_role("heading", name="No case needs review")).to_be_visible()

        with page.expect_navigation():
            page.keyboard.press("p")
        page.keyboard.press("v")
        expect(page.locator("#pushed h2")).to_have_text("Preview, nothing was sent: 2 created")
        assert jira.cases() == []
        page.keyboard.press("s")
        expect(page.locator("#pushed h2")).to_have_text("Pushed: 2 created")
        assert sorted(case["fields"]["summary"] for case in jira.cases())[0] == "Adults are let in"


def test_a_page_on_another_port_cannot_act_for_a_signed_in_browser(page, shop):
    form = f'<form method="post" enctype="text/plain" action="{shop.url}/stories"><button name="{STORY}">Go</button>'
    with serving(lambda seen: Answer(form, headers={"content-type": "text/html"})) as other:
        page.goto(other.url)
        button(page, "Go").click()
        expect(page.locator("main")).to_contain_text("another site made this request")

    assert not Path("stories/SHOP-2.md").exists()


def test_the_report_is_styled_and_filters_with_no_script(page, shop):
    page.goto(Path(storyproof("report", "--json").json["path"]).resolve().as_uri())
    page.locator(".chips label", has_text="disputed").click()

    expect(shown_criteria(page)).to_have_text(["SHOP-3/AC1", "SHOP-3/AC2"])
    expect(page.locator(".story:visible")).to_have_count(1)
