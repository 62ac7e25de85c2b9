"""The package as users get it: from a wheel or a git URL, in an environment that knows nothing of the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

CHECKOUT = Path(__file__).parents[1]
MODEL = "local:smollm2-135m"
STORY = """\
# PARK-3 Parking fee

As a driver, I want short stays to be free.

## Acceptance criteria

1. A stay of 15 minutes or less is free.
2. A stay of more than 15 minutes costs 200.
3. A negative number of minutes raises ValueError.
"""
CODE = '''\
def fee(minutes: int) -> int:
    """Return the parking fee in cents for a stay of so many minutes."""
    if minutes < 0:
        raise ValueError("minutes must not be negative")
    return 0 if minutes < 15 else 200
'''


def run(*command, cwd, status=0):
    variables = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    ended = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True, timeout=600, check=False)
    assert ended.returncode == status, f"{command}\n{ended.stdout}\n{ended.stderr}"
    return ended.stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--outdir", folder, CHECKOUT, cwd=folder)
    (built,) = folder.glob("storyproof-*.whl")
    return str(built)


def git_url(folder):
    """A repository of the files that git would commit, so that work in progress is what gets tested."""
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT).split("\0")
    for name in names:
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "--all"], ["commit", "--message", "Snapshot"]):
        run(*git, *arguments, cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """The `bin` folder of a new environment. Both sources use it, so that the dependencies are installed once."""
    place = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", place, cwd=place)
    yield place / "bin"
    shutil.rmtree(place)


@pytest.fixture(scope="module", params=[wheel, git_url])
def installed(request, environment, tmp_path_factory):
    """That folder, while it holds storyproof and its dependencies only."""
    source, pip = tmp_path_factory.mktemp("source"), (environment / "python", "-m", "pip")
    requirement = request.param(source)
    run(*pip, "install", "--no-compile", "--constraint", CHECKOUT / "constraints.txt", requirement, cwd=environment)
    shutil.rmtree(source)
    yield environment
    run(*pip, "uninstall", "--yes", "storyproof", cwd=environment)


def test_demo_finds_its_bug_and_exits_0(installed, tmp_path):
    report = json.loads(run(installed / "storyproof", "demo", "--model", MODEL, "--json", cwd=tmp_path))

    verdicts = [criterion["verdict"] for criterion in report["criteria"]]
    assert verdicts.count("violated") == 1
    assert "proven" in verdicts


def test_prove_finds_a_bug_stores_the_run_and_passes_once_it_is_fixed(installed, tmp_path):
    (tmp_path / "story.md").write_text(STORY)
    (tmp_path / "parking.py").write_text(CODE)
    prove = ["prove", "story.md", "--code", "parking.py", "--tests", "tests", "--model", MODEL, "--json"]

    buggy = json.loads(run(installed / "storyproof", *prove, cwd=tmp_path, status=1))
    assert [item["id"] for item in buggy["criteria"] if item["verdict"] == "violated"] == ["PARK-3/AC1"]
    assert json.loads(run(installed / "python", "-m", "storyproof", "runs", "show", "--json", cwd=tmp_path)) == buggy

    (tmp_path / "parking.py").write_text(CODE.replace("< 15", "<= 15"))
    fixed = json.loads(run(installed / "storyproof", *prove, cwd=tmp_path))
    assert fixed["usage"]["calls"] == 0
    assert "passed" in run(installed / "python", "-m", "pytest", "tests", cwd=tmp_path)
