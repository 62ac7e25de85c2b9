import contextlib

import pytest

from tests.store.conftest import postgresql_url  # noqa: F401
from tests.web.running import in_a_thread, standing_in


@pytest.fixture
def model():
    with standing_in() as model:
        yield model


@pytest.fixture
def home(tmp_path, model):
    """The service's own project."""
    (folder := tmp_path / "service").mkdir()
    (folder / "storyproof.toml").write_text(model.toml)
    return folder


@pytest.fixture
def start(home):
    with contextlib.ExitStack() as running:
        yield lambda **limits: running.enter_context(in_a_thread(home, **limits))


@pytest.fixture
def qa(start):
    return start().client()
