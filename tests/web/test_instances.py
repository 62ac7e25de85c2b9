import contextlib
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.plan.oracle import shown_cases
from tests.web.running import Client, code, in_a_process, in_a_thread, plan_job, until


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def database(request, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("STORYPROOF_DATABASE_URL", request.getfixturevalue("postgresql_url"))


def test_instances_share_tokens_keys_status_and_cancelling_but_no_plan(database, start, model):
    first, second = start(), start()
    with Client(first.url, token := first.token()) as here, Client(second.url, token) as there:
        with ThreadPoolExecutor(8) as pool:
            replies = list(pool.map(lambda client: client.submit(plan_job(), "key").json(), [here, there] * 4))
        (job,) = {reply["id"] for reply in replies}
        maker, other = (here, there) if replies[0]["instance"] == first.service.instance else (there, here)

        assert (other.ended(job)["state"], len(model.prompts)) == ("succeeded", 3)
        assert maker.result(job).status_code == 200
        assert code(other.result(job)) == (410, "result_expired_or_worker_restarted")

        model.go.clear()
        job = here.queue(plan_job())
        until(lambda: len(model.prompts) > 3)
        there.cancel(job)
        assert there.ended(job)["state"] == "cancelled"


def test_the_jobs_of_a_silent_instance_fail_and_cannot_start_or_end_again(database, start):
    instance = start(lease_seconds=1)
    qa = instance.client()
    with instance.project.open_store() as store:
        silent = store.jobs("silent", lease_seconds=0.5)
        running, queued = (silent.add("qa", "prove", None, 9)[0].id for _ in range(2))
        silent.start(running)

        assert [qa.ended(job)["error"]["code"] for job in (running, queued)] == ["worker_restarted"] * 2
        assert (silent.start(queued), silent.finish(running, None, "{}").state) == (None, "failed")


@pytest.mark.slow
def test_a_job_outlasts_its_lease_while_its_instance_lives(start, model):
    qa = start(lease_seconds=2).client()
    model.go.clear()
    job = qa.queue(plan_job())
    time.sleep(3)
    model.go.set()

    assert qa.ended(job)["state"] == "succeeded"


def test_old_jobs_are_forgotten(start):
    qa = start(lease_seconds=1, history_days=1e-9).client()
    job = qa.queue(plan_job(model="none"))

    assert until(lambda: qa.get(f"/v1/jobs/{job}").status_code == 404)


@pytest.mark.slow
def test_after_a_crash_no_job_is_left_running_and_no_plan_is_left(home, model):
    with in_a_process(home, STORYPROOF_SERVE_WORKERS="1", STORYPROOF_SERVE_LEASE_SECONDS="3600") as crashing:
        qa = crashing.client()
        qa.ended(done := qa.queue(plan_job(model="none")))
        model.go.clear()
        jobs = [qa.queue(plan_job()) for _ in range(2)]
        until(lambda: model.prompts)
        with in_a_thread(home):
            assert [qa.status(job)["state"] for job in jobs] == ["running", "queued"]
        crashing.process.kill()
    with in_a_thread(home) as restarted:
        qa = restarted.client()

        assert [code(qa.result(job)) for job in jobs] == [(409, "worker_restarted")] * 2
        assert code(qa.result(done)) == (410, "result_expired_or_worker_restarted")


@pytest.mark.slow
def test_fifty_clients_on_two_instances_lose_no_job_and_run_none_twice(database, start, model):
    instances = [start(queue_size=8, workers=4) for _ in range(2)]

    def one_client(number):
        token, word = instances[0].token(f"team{number}"), f"device{number}"
        with contextlib.ExitStack() as stack:
            first, second = (stack.enter_context(Client(instances[(number + n) % 2].url, token)) for n in range(2))
            while (reply := first.submit(plan_job(word), "key")).status_code == 429:
                time.sleep(0.3)
            job = reply.json()["id"]
            assert second.submit(plan_job(word), "key").json()["id"] == job
            assert first.ended(job)["state"] == "succeeded"
            assert len(second.get("/v1/jobs").json()["jobs"]) == 1
            return first.result(job).json()["groups"][0]["members"][0]

    with ThreadPoolExecutor(50) as pool:
        planned = list(pool.map(one_client, range(50)))

    assert planned == [f"device{number}-0" for number in range(50)]
    passes = Counter(min(case["alias"] for case in shown_cases(prompt)) for prompt in model.prompts)
    assert passes == dict.fromkeys(planned, 3)


@pytest.mark.slow
def test_the_service_keeps_to_its_specification(tmp_path, program):
    (tmp_path / "storyproof.toml").write_text('model = "none"')
    (folder := tmp_path / "empty").mkdir()
    with in_a_thread(tmp_path, queue_size=1000) as instance:
        token = instance.token(providers=["none"], folders=[folder])
        client = instance.client()
        (tmp_path / "schemathesis.toml").write_text(f'[parameters]\n"path.id" = "{client.queue(plan_job())}"')
        # A schema cannot say that aliases differ or that a folder exists, and cases may hold numbers or lists as text.
        unfit = "positive_data_acceptance,negative_data_rejection"
        options = f"--max-examples 15 --seed 1 --generation-database none --exclude-checks {unfit} --no-color"
        command = [program("schemathesis"), "run", f"{instance.url}/openapi.json", *options.split()]
        ran = subprocess.run(
            [*command, "--header", f"Authorization: Bearer {token}"], cwd=tmp_path, capture_output=True, text=True
        )
        jobs = client.get("/v1/jobs").json()["jobs"]

    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "Tested: 8" in ran.stdout
    assert "Missing test data" not in ran.stdout
    assert len(jobs) > 1
    assert [job for job in jobs if job["error"] and job["error"]["code"] == "internal_error"] == []
