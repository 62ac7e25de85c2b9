import os
import subprocess
import sys
from pathlib import Path

import pytest

from storyproof.store.runs import Store

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="the writers are forked")


def finished_runs(scenario, home):
    command = [sys.executable, Path(__file__).with_name("writers.py"), scenario, home]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=200, check=False)
    assert (ended.returncode, ended.stderr) == (0, "")
    return [Path(line) for line in ended.stdout.splitlines()]


def whole_runs(home):
    with Store(home) as store:
        store.check()
        runs = [store.load_run(run.id) for run in store.list_runs(limit=None)]
        verdicts = store.latest_verdicts()
    for run in runs:
        mark = run.document["mark"]
        assert [path.read_text() for path in run.folder.glob("tests/*")] == [mark] * 3
        assert verdicts[mark].run == run.id
    assert len(verdicts) == len(runs)
    return {home / run.id for run in runs}


def test_eight_processes_that_start_on_an_empty_folder_keep_every_run(tmp_path):
    finished = finished_runs("together", tmp_path)

    assert len(set(finished)) == 40
    assert whole_runs(tmp_path) == set(finished)


def test_a_kill_at_any_moment_loses_no_finished_run_and_leaves_no_partial_one(tmp_path):
    finished = finished_runs("killed", tmp_path)

    stored = {run for home in [tmp_path, *tmp_path.glob("[0-9]")] for run in whole_runs(home)}
    assert len(finished) > 3
    assert stored >= set(finished)
