import os
import shutil

import pytest

from tests.workspace.parking import Parking


@pytest.fixture
def program():
    """Finds a program that `.ci/tools` installs. It may be absent on a developer's machine, but never in CI."""

    def find(name):
        if not (found := shutil.which(name)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on PATH; see .ci/tools")
        return found

    return find


@pytest.fixture
def parking(tmp_path, monkeypatch):
    """A project with one test, which passes."""
    project = Parking(tmp_path / "project", monkeypatch)
    test = '@pytest.mark.criterion("PARK-1/AC1")\ndef test_free():\n    assert fee(15) == 0\n'
    project.write("tests/test_fee.py", f"import pytest\nfrom parking import fee\n\n{test}")
    return project
