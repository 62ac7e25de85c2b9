"""Where the trackers are and how they are laid out. Credentials are not settings: they come from the environment."""

import ipaddress
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue


def is_loopback(url: str) -> bool:
    """Whether `url` names this machine."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _fit_for_credentials(url: str) -> str:
    url = url.strip()
    if not url:
        return url
    parts = urlsplit(url)
    if "@" in parts.netloc:
        raise ValueError("must not hold a user name or password; credentials come from the environment")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be a whole address that starts with https://")
    if parts.scheme == "http" and not is_loopback(url):
        raise ValueError("must start with https://, because plain http would expose the credentials")
    return f"{parts.scheme}://{parts.netloc}{parts.path}".rstrip("/")


_Url = Annotated[str, AfterValidator(_fit_for_credentials)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


class JiraSettings(_Section):
    """Jira Cloud or Data Center. `fields` are sent with each new issue, for projects that require some."""

    url: _Url = ""
    deployment: Literal["auto", "cloud", "datacenter"] = "auto"
    project: str = ""
    issue_type: str = "Task"
    link_type: str = ""
    criteria_field: str = ""
    fields: dict[str, JsonValue] = {}


class XraySettings(_Section):
    """Xray Cloud. Its tests are Jira issues, so the site and project are those of the Jira settings."""

    url: _Url = "https://xray.cloud.getxray.app"
    test_type: str = "Manual"
    link_type: str = ""
    job_timeout: float = Field(default=600, gt=0, le=86_400)


class TestRailSettings(_Section):
    """TestRail. `project` and `suite` are ids; `markup` is what the server's text fields hold."""

    url: _Url = ""
    project: int | None = Field(default=None, gt=0)
    suite: int | None = Field(default=None, gt=0)
    template: str = ""
    markup: Literal["html", "markdown", "plain"] = "html"
    fields: dict[str, JsonValue] = {}


class GitHubSettings(_Section):
    """GitHub or GitHub Enterprise. `url` is that of the API; `repository` is `OWNER/NAME`."""

    url: _Url = "https://api.github.com"
    repository: str = ""


class TrackerSettings(_Section):
    """The `[trackers]` table. `timeout` and `max_wait` are seconds, for one request and for one pause."""

    jira: JiraSettings = JiraSettings()
    xray: XraySettings = XraySettings()
    testrail: TestRailSettings = TestRailSettings()
    github: GitHubSettings = GitHubSettings()
    timeout: float = Field(default=30, gt=0, le=3600)
    retries: int = Field(default=4, ge=0, le=20)
    max_wait: float = Field(default=120, ge=0, le=3600)
