import errno
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event
from sqlalchemy.pool import Pool

from storyproof.domain.verdicts import Verdict
from storyproof.errors import InputError, MachineError
from storyproof.store import runs, schema
from storyproof.store.database import Database
from storyproof.store.runs import LatestVerdict, Store


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path) as opened:
        yield opened


def execute(home, statement):
    with closing(sqlite3.connect(home / "storyproof.db", isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def test_a_run_comes_back_with_its_document_and_exact_files(store):
    document = {"text": "caf\u00e9 \0 \ud800", "cost": None}
    run_id = store.save_run("prove", document, {"tests/test_a.py": b"\xff\r\n"}, summary="1 proven")

    run = store.load_run(run_id)
    assert re.fullmatch(r"\d{8}_\d{6}", run.id)
    assert (run.kind, run.summary, run.document) == ("prove", "1 proven", {**document, "run": run_id})
    assert datetime.fromisoformat(run.created_at).tzinfo == UTC
    assert (run.folder / "tests/test_a.py").read_bytes() == b"\xff\r\n"
    assert json.loads((run.folder / "results.json").read_text()) == run.document


def test_an_id_has_a_suffix_only_where_it_would_collide_and_order_survives_a_clock_set_back(store, monkeypatch):
    seconds = iter([5, 5, 5, 4])

    class Clock:
        now = staticmethod(lambda zone: datetime(2026, 1, 2, 3, 4, next(seconds), tzinfo=zone))

    monkeypatch.setattr(runs, "datetime", Clock)
    ids = [store.save_run("verify", {}) for _ in range(4)]

    assert ids == ["20260102_030405", "20260102_030405_2", "20260102_030405_3", "20260102_030404"]
    assert [run.id for run in store.list_runs()] == ids[::-1]
    assert store.load_run().id == ids[-1]


def test_listing_takes_a_kind_and_a_limit(store):
    ids = [store.save_run(kind, {}) for kind in ("prove", "verify", "prove", "prove")]

    assert [run.id for run in store.list_runs(kind="prove", limit=2)] == [ids[3], ids[2]]


def test_the_latest_verdict_is_kept_for_each_criterion(store):
    first = store.save_run("prove", {}, verdicts={"A/AC1": Verdict.VIOLATED, "A/AC2": Verdict.WEAK})
    second = store.save_run("verify", {}, verdicts={"A/AC1": Verdict.PROVEN})

    assert store.latest_verdicts() == {
        "A/AC1": LatestVerdict(Verdict.PROVEN, second),
        "A/AC2": LatestVerdict(Verdict.WEAK, first),
    }


@pytest.mark.parametrize(
    ("run_id", "code"), [(None, "no_runs"), ("20200101_000000", "unknown_run"), ("\udcff", "unknown_run")]
)
def test_a_missing_run_is_bad_input(store, run_id, code):
    with pytest.raises(InputError) as caught:
        store.load_run(run_id)
    assert caught.value.code == code


@pytest.mark.parametrize("name", ["../outside", "a/../../outside", "{home}/outside", "..\\outside", "", "results.json"])
def test_files_stay_inside_the_run_folder(store, tmp_path, name):
    with pytest.raises(ValueError, match=r"inside the run folder|store itself"):
        store.save_run("prove", {}, {name.format(home=tmp_path): b""})
    assert not list(tmp_path.rglob("outside"))
    assert store.list_runs() == []


def test_the_data_folder_can_be_moved(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new 100% ?#"
    old.mkdir()
    with Store(old) as store:
        store.save_run("prove", {}, {"a.txt": b"kept"})
    old.rename(new)

    with Store(new) as store:
        assert (store.load_run().folder / "a.txt").read_bytes() == b"kept"
    assert not any(str(old).encode() in path.read_bytes() for path in new.rglob("*") if path.is_file())


def test_the_migrations_make_todays_tables_and_format_version(store, tmp_path):
    with closing(Database(tmp_path / "storyproof.db")) as database, database.reading() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == str(schema.FORMAT_VERSION)


def test_an_up_to_date_store_opens_without_alembic(store, tmp_path):
    script = (
        "import pathlib, sys, storyproof.store.runs as r; r.Store(pathlib.Path()); sys.exit('alembic' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False).returncode == 0


def test_a_newer_format_is_refused_and_left_alone(store, tmp_path):
    execute(tmp_path, "UPDATE alembic_version SET version_num = '999'")

    with pytest.raises(MachineError, match=r"format 999.*upgrade storyproof"):
        Store(tmp_path)
    assert execute(tmp_path, "SELECT * FROM alembic_version") == [("999",)]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 99,
        lambda data: data[:6000],
        lambda data: data[:4096] + b"\xff" * len(data[4096:]),
    ],
    ids=["overwritten", "cut short", "bad pages"],
)
def test_a_damaged_database_names_a_remedy_that_brings_the_history_back(tmp_path, damage):
    database = tmp_path / "storyproof.db"
    with Store(tmp_path) as store:
        ids = [store.save_run("prove", {"n": n}, verdicts={"A/AC1": Verdict.WEAK}) for n in range(3)]
    database.write_bytes(damage(database.read_bytes()))
    (tmp_path / "runs" / ids[0] / "run.json").write_text("[")

    with pytest.raises(MachineError, match="move it aside") as caught, Store(tmp_path) as store:
        store.list_runs()
    assert caught.value.code == "store_damaged"

    database.rename(tmp_path / "aside")
    with Store(tmp_path) as store:
        assert [store.load_run(run.id).document["n"] for run in store.list_runs()] == [2, 1]
        assert store.latest_verdicts() == {"A/AC1": LatestVerdict(Verdict.WEAK, ids[2])}


def test_a_full_disk_while_writing_files_is_an_error_and_leaves_nothing(store, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(MachineError) as caught:
        store.save_run("prove", {}, {"a.txt": b"x"})

    assert caught.value.code == "disk_full"
    assert (store.list_runs(), [path.name for path in tmp_path.glob("runs/*")]) == ([], [])


def test_a_full_database_is_an_error_and_keeps_earlier_runs(tmp_path):
    def cap(connection, record):
        connection.execute("PRAGMA max_page_count = 20")

    event.listen(Pool, "connect", cap)
    try:
        with Store(tmp_path) as store:
            earlier = store.save_run("prove", {})
            with pytest.raises(MachineError) as caught:
                store.save_run("prove", {"large": "x" * 500_000})
            assert [run.id for run in store.list_runs()] == [path.name for path in tmp_path.glob("runs/*")] == [earlier]
    finally:
        event.remove(Pool, "connect", cap)
    assert caught.value.code == "disk_full"


def test_abandoned_drafts_are_swept_and_recent_ones_are_not(store, tmp_path):
    old, recent = tmp_path / "runs/.draft-old", tmp_path / "runs/.draft-recent"
    old.mkdir(parents=True)
    recent.mkdir()
    os.utime(old, (0, 0))

    store.save_run("prove", {})

    assert (old.exists(), recent.exists()) == (False, True)


def test_the_id_of_a_run_whose_folder_was_deleted_is_not_reused(store):
    first = store.save_run("prove", {})
    shutil.rmtree(store.load_run(first).folder)

    assert store.save_run("prove", {}) != first
