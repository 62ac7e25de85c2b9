import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

MANIFEST = Path(__file__).parents[2] / ".pre-commit-hooks.yaml"
GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]


def committed(folder):
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*GIT, *words], cwd=folder, check=True, capture_output=True)
    return subprocess.check_output([*GIT, "rev-parse", "HEAD"], cwd=folder, text=True).strip()


@pytest.mark.slow
def test_real_pre_commit_runs_the_hooks_and_stops_at_a_violation(parking, tmp_path, program):
    (tmp_path / "hooks").mkdir()
    (tmp_path / "hooks" / MANIFEST.name).write_bytes(MANIFEST.read_bytes())
    # `system` takes this environment's storyproof, and spares the test an installation.
    hooks = [{"id": hook["id"], "language": "system"} for hook in yaml.safe_load(MANIFEST.read_bytes())]
    repository = {"repo": str(tmp_path / "hooks"), "rev": committed(tmp_path / "hooks"), "hooks": hooks}
    parking.write(".pre-commit-config.yaml", yaml.safe_dump({"repos": [repository]}))
    parking.write("storyproof.toml", 'stories = ["story.md"]\ncode = "parking.py"\ntests = "tests"\n')
    parking.edit("parking.py", "<= 15", "< 15")
    committed(parking.root)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "PRE_COMMIT_HOME": str(tmp_path / "cache")}

    ended = subprocess.run([program("pre-commit"), "run"], env=environment, capture_output=True, text=True, check=False)

    results = [(line.split(".")[0], line[-6:]) for line in ended.stdout.splitlines() if "......" in line]
    assert (ended.returncode, results) == (1, [("storyproof verify", "Failed"), ("storyproof lint", "Passed")])
    assert "PARK-1/AC1 violated" in ended.stdout
