import pytest

from storyproof.trackers import http
from tests.trackers import github_site, jira_site, testrail_site
from tests.trackers.serving import StandIn

CREDENTIALS = {
    "JIRA_EMAIL": jira_site.EMAIL,
    "JIRA_API_TOKEN": jira_site.TOKEN,
    "XRAY_CLIENT_ID": jira_site.CLIENT_ID,
    "XRAY_CLIENT_SECRET": jira_site.CLIENT_SECRET,
    "TESTRAIL_USER": testrail_site.USER,
    "TESTRAIL_API_KEY": testrail_site.KEY,
    "GITHUB_TOKEN": github_site.TOKEN,
}


@pytest.fixture(scope="session")
def specs(shared_data):
    return jira_site.Specs(shared_data / "api-specs")


@pytest.fixture(scope="session")
def nowhere():
    with StandIn().running() as server:
        yield server


@pytest.fixture(autouse=True)
def project(no_outside_settings, nowhere, tmp_path, monkeypatch):
    """An empty project whose trackers, the two with a default host among them, are all on loopback."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "storyproof.toml").write_text("[trackers.jira]\nproject = 'QA'\n[trackers.testrail]\nproject = 7\n")
    for service in ("JIRA", "XRAY", "TESTRAIL", "GITHUB"):
        monkeypatch.setenv(f"STORYPROOF_TRACKERS_{service}_URL", nowhere.url)
    for name in ("GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_API_URL"):
        monkeypatch.delenv(name, raising=False)
    for name, value in CREDENTIALS.items():
        monkeypatch.setenv(name, value)
    return tmp_path


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(http, "pause", taken.append)
    return taken


def serve(site, service, monkeypatch):
    with site.running():
        monkeypatch.setenv(f"STORYPROOF_TRACKERS_{service}_URL", site.url)
        yield site


@pytest.fixture
def jira(request, project, specs, monkeypatch):
    site = jira_site.JiraSite(specs, cloud=getattr(request, "param", "cloud") == "cloud")
    if not site.cloud:
        monkeypatch.delenv("JIRA_EMAIL")
    yield from serve(site, "JIRA", monkeypatch)


@pytest.fixture
def xray(jira, monkeypatch):
    yield from serve(jira_site.XraySite(jira), "XRAY", monkeypatch)


@pytest.fixture
def testrail(project, monkeypatch):
    yield from serve(testrail_site.RailSite(), "TESTRAIL", monkeypatch)


@pytest.fixture
def github(project, monkeypatch):
    monkeypatch.setenv("STORYPROOF_TRACKERS_GITHUB_REPOSITORY", "acme/shop")
    yield from serve(github_site.GitHubSite(), "GITHUB", monkeypatch)
