import contextlib
import json
import textwrap

import pytest
from mcp import Client

from storyproof import StoryproofError, Workspace
from storyproof.core.story import Criterion
from storyproof.link.audit.by_code import audit_by_code
from storyproof.link.described_suite import read_suite
from storyproof.mcp.server import build_server
from storyproof.settings.models import ModelSettings
from tests.cli.running import storyproof
from tests.models.scripted import scripted_gateway

GONE = "IF the id does not exist THEN the system SHALL return a 404 error"
CONFIRMS = "WHEN an expense is deleted THEN the system SHALL return a confirmation message"
DEFAULT = 'WHEN no category is given THEN the system SHALL assign the category "Other"'
FIELDS = "The answer includes the id, amount, description and date."
GET = "r = client.get('/x')\n"


@pytest.mark.parametrize(
    ("text", "body", "kinds"),
    [
        (GONE, GET + "assert r.status_code == 404", []),
        (GONE, GET + "assert r.status_code in (400, 404)", []),
        (GONE, GET + "assert r.status_code == 400", ["contradiction"]),
        (GONE, GET + "assert r.status_code == 200", ["contradiction"]),
        (GONE, GET + "assert r.json['ok'] == 'no'", ["unchecked"]),
        (GONE, "assert client.post('/x').status_code == 201\nclient.get('/y')", ["unchecked"]),
        (GONE, GET + "assert_not_found(r)", []),
        ("It responds with 200 or 204.", GET + "assert r.status_code == 204", []),
        ("It answers 200, and never a 500 error.", GET + "assert r.status_code == 200", []),
        (CONFIRMS, GET + "assert r.data == b''", ["contradiction"]),
        (CONFIRMS, GET + "assert r.status_code == 200", ["unchecked"]),
        (CONFIRMS, GET + "assert 'deleted' in r.json['message']", []),
        (DEFAULT, "assert add().category == 'Other'", []),
        (DEFAULT, "assert add().category == Category.OTHER", []),
        (DEFAULT, "assert add().category == 'Misc'", ["contradiction"]),
        (DEFAULT, "e = add()\nassert e.amount == 5\nassert e.id > 0", ["unchecked"]),
        ("A negative total raises ValueError.", "with pytest.raises(ValueError): fee(-1)", []),
        ("A negative total raises ValueError.", "with pytest.raises(TypeError): fee(-1)", ["contradiction"]),
        ("A negative total raises ValueError.", "assert fee(1) == 2", ["unchecked"]),
        ("Shipping costs $4.99.", "assert shipping(1) == 499", []),
        ("Shipping costs $4.99.", "assert shipping(1) == 599", ["contradiction"]),
        ("Members get 20% off.", "assert price(100, member=True) == 80", []),
        ("Orders of 50 or more ship free.", "assert shipping(50) == 0", []),
        ("Orders of 50 or more ship free.", "assert shipping(80) == 0", ["unchecked"]),
        ("Orders of 50 or more ship free.", "assert shipping(50) == 499", ["contradiction"]),
        ("Orders of 50 or more ship free.", "assert shipping(49) == 499", ["unchecked"]),
        ("A stay of more than 15 minutes costs 300.", "assert fee(15) == 0", ["unchecked"]),
        ("WHEN 5 orders are cancelled THEN the count is 5", "cancel(2)\nassert count() == 2", []),
        ("The next level is `price * (1 + tick)`.", "assert levels()[0] == 2.5", []),
        ("A name of more than 100 characters is rejected.", "with pytest.raises(E): add('a' * 101)", []),
        ("An unknown code is rejected.", "assert redeem('x').price == 10", ["unchecked"]),
        ("For an adult, may_vote returns true.", "assert not may_vote(adult)", ["contradiction"]),
        (FIELDS, "assert {'id', 'amount', 'description', 'date'} <= get().keys()", []),
        (FIELDS, "assert {'id', 'amount', 'description'} <= get().keys()", ["unchecked"]),
        ("The header includes the field page_id.", "assert 'page_id' in header()", []),
        ("The header includes the field page_id.", "assert header().pageId == 7", []),
        ("The header includes the field page_id.", "h = header(page_id=7)\nassert h.title == 'A'", ["unchecked"]),
        ("It saves the report to `out/report.json`.", "assert save().name == 'report.json'", []),
        ("It saves the report to `out/report.json`.", "assert save().name == 'report.txt'", ["unchecked"]),
        ("It SHALL accept a --dry-run flag.", "r = run('--dry-run')\nassert r.ok", []),
        ("It SHALL accept a --dry-run flag.", "r = run('--force')\nassert r.ok", ["unchecked"]),
        ("The order is removed via `drop_order`.", "assert orders() == [2]", []),
        ("It SHALL name files in order (a_1.png, a_2.png, etc.)", "assert names()[0] == 'b_1.png'", []),
        ("It SHALL compute MD5 and SHA-256 digests.", "assert {*digests()} == {'md5', 'sha256'}", []),
        ("It SHALL compute MD5 and SHA-256 digests.", "assert 'md5' in digests()", ["unchecked"]),
        ("It SHALL encrypt with AES-256.", "assert decrypt(encrypt('a')) == 'a'", []),
        ("It SHALL return error -32601.", "assert call('x').error == -32602", ["contradiction"]),
        ('It SHALL show "not allowed" with HTTP 403.', GET + "assert 'not allowed' in r.text", ["unchecked"]),
        ('It SHALL use "new-list" as the name.', "assert folder().name == 'list'", ["contradiction"]),
        ('It SHALL return the state "paid".', "r = pay('paid')\nassert r.ok", ["unchecked"]),
        ('It SHALL return the state "paid".', "assert pay().state == State.OPEN", ["unchecked"]),
        ("A session lasts at most 15 minutes.", "assert lifetime() == 900", []),
        ("A page has at most 50 items.", "assert len(page(2)) == 2", ["unchecked"]),
        ("A page has at most 50 items.", "assert len(page()) <= MAX_ITEMS", []),
        ("It raises LinkError.", "link.check_cable()\nassert link.tries == 2", ["unchecked"]),
        ("It raises LinkError.", "assert link.tries == 2\npage.check_banner()", []),
        (GONE, GET + "if r.status_code != 404: pytest.fail('found')", []),
        (GONE, GET + "if not r.text: pytest.fail('empty')", ["unchecked"]),
        ("A post has a field for its hook.", "assert hasattr(post(), 'hook')", []),
        ("Sessions are kept.", "assert load() is not None", ["unchecked"]),
        ("The fee is waived.", "with patch('shop.fee', return_value=0):\n    assert shop.fee(1) == 0", ["mocked"]),
        ("The fee is waived.", "shop = Mock()\nshop.fee.return_value = 0\nassert shop.fee(1) == 0", ["mocked"]),
        ("The fee is waived.", "with patch('shop.today', return_value=0):\n    assert shop.fee(1) == 0", []),
    ],
)
def test_code_finds_what_a_test_contradicts_or_leaves_unchecked(tmp_path, text, body, kinds):
    (tmp_path / "test_it.py").write_text("def test_it():\n" + textwrap.indent(body, "    "))
    findings = audit_by_code(Criterion("S/AC1", text), list(read_suite(tmp_path).tests.values()))
    assert [finding.kind for finding in findings] == kinds
    assert all(finding.quote in text for finding in findings)


@pytest.mark.parametrize(("largest", "kinds"), [(20, ["unchecked"]), (500, [])])
def test_a_property_test_nears_a_limit_by_its_range_and_not_by_its_settings(tmp_path, largest, kinds):
    (tmp_path / "test_it.py").write_text(
        f"@settings(max_examples=100)\n@given(st.integers(5, {largest}))\n"
        "def test_it(count):\n    assert len(page(count)) <= count\n"
    )
    criterion = Criterion("S/AC1", "A page has at most 100 items.")
    assert [finding.kind for finding in audit_by_code(criterion, [*read_suite(tmp_path).tests.values()])] == kinds


@pytest.fixture
def wrong(shop):
    """The code and its test agree with each other, and not with the criterion."""
    shop.edit("shop.py", "499", "599")
    shop.edit("tests/test_shop.py", "499", "599")
    shop.tag("test_flat_postage_below_threshold", "Req 1.2")
    return shop


def test_a_contradiction_is_disputed_until_a_person_answers(wrong):
    assert wrong.verdicts() == {"1.2": "passed"}
    ran = storyproof("audit", "--json")
    (finding,) = ran.json["findings"]
    assert (ran.status, finding["kind"]) == (1, "contradiction")
    assert wrong.verdicts() == {"1.2": "disputed"}
    for option, verdict in (("--uphold", "violated"), ("--dismiss", "passed")):
        storyproof("audit", option, finding["id"])
        storyproof("audit")
        assert wrong.verdicts() == {"1.2": verdict}


def test_a_finding_outlasts_an_edit_but_not_a_mend(wrong):
    wrong.workspace().audit()
    wrong.edit("tests/test_shop.py", "shipping(49)", "shipping(48)")
    assert wrong.verdicts() == {"1.2": "disputed"}
    for name in ("shop.py", "tests/test_shop.py"):
        wrong.edit(name, "599", "499")
    assert wrong.verdicts() == {"1.2": "passed"}


def script(monkeypatch, reply, **options):
    asked = []

    def answer(request):
        asked.append(request)
        return reply

    @contextlib.contextmanager
    def opened(*arguments, **_):
        with scripted_gateway(answer, settings=ModelSettings(allow_hosted=("command",)), **options) as gateway:
            yield gateway

    monkeypatch.setattr("storyproof.models.gateway.open_gateway", opened)
    return asked


def test_a_models_finding_counts_only_with_real_quotes_and_verify_needs_no_model(shop, monkeypatch):
    shop.tag("test_redeemed_coupon_halves_basket_price", "Req 2.1")
    said = [
        {"kind": "unchecked", "criterion": "a coupon code", "assertion": ""},
        {"kind": "contradiction", "criterion": "halve the basket price", "assertion": "assert redeem(10) == 7"},
        {"kind": "contradiction", "criterion": "double the price", "assertion": "assert redeem(10) == 5"},
    ]
    asked = script(monkeypatch, json.dumps({"findings": said}))
    for _ in range(2):
        report = Workspace(model="ollama:big").audit().report()
    assert [finding.quote for finding in report.findings] == ["a coupon code"]
    criterion = shop.workspace().verify().criteria[3]
    assert (criterion.verdict, len(asked)) == ("weak", 1)
    assert '"a coupon code"' in criterion.reason


def test_a_hosted_model_sees_tests_only_by_a_setting(shop, monkeypatch):
    shop.tag("test_redeemed_coupon_halves_basket_price", "Req 2.1")
    asked = script(monkeypatch, '{"findings": []}', hosted=True)
    with pytest.raises(StoryproofError, match="share_tests"):
        Workspace(model="openai:big").audit()
    assert not asked
    Workspace(model="openai:big", settings={"models.share_tests": True}).audit()
    assert "redeem(10)" in asked[0].prompt


def test_a_model_settles_a_close_call_which_stays_a_suggestion(shop, monkeypatch):
    shop.specify(["An admin deletes a note.", "An admin deletes a draft."], titles=["Deleting"])
    shop.write("tests/test_shop.py", "def test_admin_deletes(): ...\n")
    assert shop.links(suggested=True) == {}
    script(monkeypatch, "B")
    first = Workspace(model="ollama:big").link().report().links[0]
    assert (first.criterion[-3:], first.source, first.confident) == ("AC2", "suggested", True)


@pytest.mark.slow
@pytest.mark.model
def test_a_real_model_can_be_asked_and_only_its_real_quotes_are_kept(shop):
    shop.specify(["An admin deletes a note.", "An admin deletes a draft."], titles=["Deleting"])
    shop.write(
        "tests/test_shop.py", 'def test_admin_deletes(): ...\ndef test_it():\n    "Req 1.1"\n    assert notes() == []\n'
    )
    workspace = Workspace(model="local:smollm2-135m")
    assert {link.source for link in workspace.link().report().links} == {"tag", "suggested"}
    report = workspace.audit().report()
    assert report.model == "local:smollm2-135m"
    assert [finding for finding in report.findings if finding.quote.lower() not in "an admin deletes a note."] == []


@pytest.mark.asyncio
async def test_an_agent_links_as_a_model_and_its_findings_are_checked(shop):
    real = {"id": "2.1", "kind": "unchecked", "criterion": "a coupon code"}
    async with Client(build_server(shop.root)) as client:
        linked = await client.call_tool("link", {"accept": ["test_redeemed_coupon_halves_basket_price=2.1"]})
        audited = await client.call_tool("audit", {"findings": [real, real | {"criterion": "a gift card"}]})
    assert linked.structured_content["links"][0]["by"] == "model"
    assert [finding["quote"] for finding in audited.structured_content["findings"]] == ["a coupon code"]
    assert [finding["criterion"] for finding in audited.structured_content["refused"]] == ["a gift card"]


def test_tests_that_skip_a_named_result_are_not_proven_even_without_an_audit(tmp_path):
    (tmp_path / "story.md").write_text('# S-1: Seats\n\n## Acceptance criteria\n\n- A late guest gets "rejected".\n')
    (tmp_path / "app.py").write_text('def seat(late):\n    return "waiting" if late else "seated"\n')
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests" / "test_seat.py").write_text(
        'import pytest\nfrom app import seat\nac = pytest.mark.criterion\n@ac("S-1/AC1")\n'
        'def test_seat():\n    assert seat(False) == "seated"\n    assert seat(True).startswith("w")\n'
    )
    workspace, places = Workspace(tmp_path, model="none"), {"code": tmp_path / "app.py", "tests": tmp_path / "tests"}
    (criterion,) = workspace.verify(tmp_path / "story.md", **places).criteria
    assert criterion.verdict == "weak"
    assert "rejected" in criterion.reason

    audit = workspace.audit(tmp_path / "story.md", **places)
    audit.dismiss("S-1/AC1")
    assert workspace.verify(tmp_path / "story.md", **places).criteria[0].verdict == "proven"
