"""The fixtures by which tests reset, seed and sign in. storyproof finds them by their names."""

from contextlib import closing
from pathlib import Path
from typing import Any

import pytest
import storage

PASSWORD = "open sesame"


@pytest.fixture
def reset_database(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("LIBRARY_DATABASE", str(tmp_path / "library.db"))


@pytest.fixture
def seed_users(reset_database: None) -> None:
    with closing(storage.connect()) as db, db:
        for name, role in (("ada", "librarian"), ("ben", "member")):
            db.execute("insert into users values (?, ?, ?)", [name, storage.scrambled(name, PASSWORD), role])


@pytest.fixture
def librarian_token(api: Any) -> str:
    return _sign_in(api, "ada")


@pytest.fixture
def member_token(api: Any) -> str:
    return _sign_in(api, "ben")


def _sign_in(api: Any, username: str) -> str:
    return str(api.post("/login", json={"username": username, "password": PASSWORD}).json()["token"])
