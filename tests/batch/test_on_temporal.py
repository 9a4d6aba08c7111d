"""A real server, and workers with homes of their own, as on separate machines."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from temporalio import activity
from temporalio.worker import Worker

from devassist import UsageError
from devassist.batch.temporal.admission import admitted
from devassist.batch.temporal.attempts import for_attempt
from devassist.batch.temporal.connection import connect
from devassist.batch.temporal.recovery import remains_of
from devassist.batch.temporal.worker import small_enough
from devassist.batch.temporal.workflow import ACTIVITY, WORKFLOW, FixWorkflow, workflow_id
from devassist.jobs.protocol import JobRequest, JobResult
from devassist.result import Result, Status
from support.gate import Gate
from support.machine import COMMAND, eventually, for_tests
from support.projects import BUGGY, FIXED, commit_all, lay_out
from support.scripted import FINISH, FIX
from support.temporal import DevServer

CRASH = """
import os, signal
from devassist import hookimpl

@hookimpl
def devassist_on_event(event):
    if event["type"] == "loop_complete":
        os.kill(os.getppid(), signal.SIGKILL)  # The worker that this test started.
"""
# The command, with a short wait for an answer to its cancellation, for tests where none can come.
IMPATIENT = (
    sys.executable,
    "-c",
    "from devassist.batch.temporal import client; from devassist.cli.main import main;"
    " client.SECONDS_TO_CANCEL = 4; main()",
)


@pytest.fixture(scope="module")
def server():
    with DevServer(for_tests("temporal") / "bin/temporal") as server:
        yield server


class Cluster:
    def __init__(self, server, folder):
        self.folder, self.workers = folder, []
        self.flags = ["--temporal", server.address, "--queue", uuid.uuid4().hex]

    def start_worker(self, *flags, **variables):
        name = f"worker{len(self.workers)}"
        env = os.environ | {"DEVASSIST_HOME": self.folder / name} | variables
        with open(log := self.folder / f"{name}.log", "w") as file:
            command = [COMMAND, "worker", *self.flags, "--parallel", "1", *map(str, flags)]
            self.workers.append(subprocess.Popen(command, env=env, stdout=file, stderr=file))
        assert eventually(lambda: "ready" in log.read_text(), 60), log.read_text()
        return self.workers[-1]

    def events(self, kind):
        journals = self.folder.glob("*/runs/*/journal.jsonl")
        events = (json.loads(line) for path in journals for line in path.read_text().splitlines())
        return [event for event in events if event["type"] == kind]

    def logs(self):
        return "".join(path.read_text() for path in self.folder.glob("worker*.log"))

    def stop(self):
        for worker in self.workers:
            worker.kill()
            worker.wait()
        assert "Traceback" not in self.logs()


@pytest.fixture
def cluster(server, tmp_path):
    cluster = Cluster(server, tmp_path)
    yield cluster
    cluster.stop()


def test_a_killed_worker_loses_no_job_and_none_is_applied_twice(cluster, batch, projects, script):
    gate, folders = Gate([FIX, FINISH], holds=2), projects(4)
    model = script(gate)
    doomed, _ = (cluster.start_worker(*model.flags) for _ in range(2))
    process = batch.of(*folders).start(*cluster.flags, "--max-tokens", 10**6)
    gate.wait_for(2)
    doomed.kill()
    assert eventually(lambda: cluster.events("loop_complete"))  # Its run stops with it.
    gate.open()
    stderr = process.communicate(timeout=200)[1]

    assert process.returncode == 0, stderr
    assert batch.statuses == ["fixed"] * 4
    assert all("+    return sum(values) / len(values)" in row["patch"] for row in batch.rows)
    assert [(folder / "stats.py").read_text() for folder in folders] == [FIXED] * 4
    assert (len(cluster.events("run_started")), len(cluster.events("applying"))) == (5, 4)


@pytest.mark.parametrize("then", ["another worker comes", "the batch is stopped"])
def test_a_patch_that_went_in_unreported_is_not_made_again(
    then, cluster, batch, project, script, tmp_path
):
    """The second worker has no record of the first one's run."""
    plugin = {
        "crash.py": CRASH,
        "crash-1.dist-info/METADATA": "Name: crash\nVersion: 1\n",
        "crash-1.dist-info/entry_points.txt": "[devassist]\ncrash = crash\n",
    }
    model = script([FIX, FINISH])
    doomed = cluster.start_worker(*model.flags, PYTHONPATH=lay_out(tmp_path / "plugin", plugin))
    process = batch.of({"path": project, "request": "the mean is low"}).start(
        *cluster.flags, program=IMPATIENT
    )
    assert doomed.wait(120) == -signal.SIGKILL and (project / "stats.py").read_text() == FIXED
    if then == "the batch is stopped":
        process.terminate()
    else:
        cluster.start_worker(*model.flags)
    process.communicate(timeout=200)
    (row,) = batch.rows
    assert (row["status"], row["applied"], row["changed"]) == ("fixed", True, ["stats.py"])
    assert len(cluster.events("run_started")) == len(model.requests) == 1


def test_a_worker_that_was_given_up_on_applies_nothing(cluster, server, batch, project, script):
    gate = Gate([FIX, FINISH])
    frozen = cluster.start_worker(*script(gate).flags)
    process = batch.of(project).start(*cluster.flags)
    gate.wait_for(1)
    frozen.send_signal(signal.SIGSTOP)
    gate.open()
    assert eventually(lambda: list(cluster.folder.glob("*/runs/*/patch.json")), 120)
    server.ask("workflow", "terminate", "-w", workflow_id(cluster.events("run_started")[0]["run"]))
    frozen.send_signal(signal.SIGCONT)
    assert eventually(lambda: cluster.events("loop_complete"))
    assert process.wait(60) == 130 and (project / "stats.py").read_text() == BUGGY


def test_jobs_sent_to_the_wrong_queue_move_to_the_right_one(cluster, server, batch, project, fixer):
    process = batch.of(project).start("--temporal", server.address, "--queue", "mistyped")
    assert eventually(lambda: "mistyped" in str(server.workflows()))
    process.kill()
    process.wait()
    refused = batch.run(*fixer.flags)
    assert refused.returncode == 2 and f"--temporal {server.address}" in refused.stderr
    cluster.start_worker(*fixer.flags)
    assert batch.run(*cluster.flags).returncode == 0 and batch.statuses == ["fixed"]


def test_attempts_together_stay_within_the_share():
    for share in (1, 2, 3, 10, 999_999):
        job = JobRequest(run="1", ceilings={"max_tokens": share, "max_cost": round(share / 7, 6)})
        orders = [
            job_request for number in range(1, 6) if (job_request := for_attempt(number, job))
        ]
        assert len({job_request.run for job_request in orders}) == len(orders) in (1, 2, 3)
        for name, most in job.ceilings.items():
            assert all(job_request.ceilings[name] > 0 for job_request in orders)
            assert sum(job_request.ceilings[name] for job_request in orders) <= most * (1 + 1e-12)


def test_jobs_outlive_the_batch_that_sent_them(cluster, batch, projects, script):
    gate, (a, b) = Gate([FIX, FINISH]), projects(2)
    cluster.start_worker(*script(gate).flags)
    batch.of(a, {"repo": commit_all(b)})
    pending = Path(f"{batch.output}.pending")
    process = batch.start(*cluster.flags)
    gate.wait_for(1)
    process.kill()
    process.wait()
    process = batch.start(*cluster.flags, "--parallel", 1)
    assert "Collecting 2 workflows" in process.stderr.readline()
    process.kill()
    gate.open()
    assert eventually(lambda: len(cluster.events("loop_complete")) == 2, 120)
    assert batch.run(*cluster.flags).returncode == 0
    assert [(row["applied"], bool(row["patch"])) for row in batch.rows] == [
        (True, True),
        (False, True),
    ]
    assert len(cluster.events("run_started")) == 2 and not pending.exists()


def test_an_interrupt_cancels_the_workflows(cluster, batch, projects, script):
    gate, folders = Gate([FIX, FINISH]), projects(2)
    cluster.start_worker(*script(gate).flags)
    process = batch.of(*folders).start(*cluster.flags)
    gate.wait_for(1)
    process.kill()  # So that they are an earlier run's, and more than --parallel.
    process.wait()
    process = batch.start(*cluster.flags, "--parallel", 1)
    assert "Collecting" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert (process.returncode, batch.statuses) == (130, ["interrupted"] * 2)
    assert eventually(lambda: cluster.events("loop_complete"))
    gate.open()
    assert [(folder / "stats.py").read_text() for folder in folders] == [BUGGY] * 2
    assert batch.run(*cluster.flags).returncode == 0 and batch.statuses == ["fixed"] * 2


def test_one_signal_drains_a_worker_and_two_hand_its_job_back(cluster, batch, project, script):
    first, second = Gate([FIX, FINISH]), Gate([FIX, FINISH])
    model = script(first, second)
    hurried = cluster.start_worker(*model.flags)
    process = batch.of(project).start(*cluster.flags)
    first.wait_for(1)
    hurried.terminate()
    assert eventually(lambda: "signal again" in cluster.logs())
    hurried.terminate()
    assert hurried.wait(60) == 0
    first.open()

    draining = cluster.start_worker(*model.flags)
    second.wait_for(1)
    draining.terminate()
    assert eventually(lambda: cluster.logs().count("signal again") == 2)
    second.open()
    assert draining.wait(120) == process.wait(60) == 0
    assert batch.statuses == ["fixed"]


def test_a_batch_outlasts_a_restart_of_the_server(batch, project, fixer, tmp_path):
    with DevServer(for_tests("temporal") / "bin/temporal", tmp_path / "temporal.db") as server:
        cluster = Cluster(server, tmp_path)
        process = batch.of(project).start(*cluster.flags)
        assert "No worker" in process.stderr.readline()
        assert eventually(server.workflows)
        server.stop()
        server.start()
        try:
            cluster.start_worker(*fixer.flags)
            assert process.wait(200) == 0 and batch.statuses == ["fixed"]
        finally:
            cluster.stop()


def test_a_stopped_batch_does_not_wait_out_an_outage(batch, project):
    with DevServer(for_tests("temporal") / "bin/temporal") as server:
        process = batch.of(project).start("--temporal", server.address, program=IMPATIENT)
        assert eventually(server.workflows)
    process.terminate()
    assert "Cannot use Temporal" in process.communicate(timeout=120)[1]
    assert process.returncode == 5 and Path(f"{batch.output}.pending").exists()


def test_an_answer_is_found_in_a_workflow_that_was_terminated(server):
    """No worker is left to complete the workflow, once its activity has ended."""

    async def scenario():
        client, queue, begun, may_end = (
            await connect(server.address, "q"),
            uuid.uuid4().hex,
            asyncio.Event(),
            asyncio.Event(),
        )

        @activity.defn(name=ACTIVITY)
        async def attempt(job):
            begun.set()
            await may_end.wait()
            return {"answer": 42}

        async with Worker(client, task_queue=queue, activities=[attempt]):
            async with Worker(client, task_queue=queue, workflows=[FixWorkflow]):
                handle = await client.start_workflow(WORKFLOW, {}, id=queue, task_queue=queue)
                await begun.wait()
            may_end.set()
            while (await handle.describe()).raw_description.pending_activities:
                await asyncio.sleep(0.05)
        await handle.terminate()
        return await remains_of(handle)

    assert asyncio.run(asyncio.wait_for(scenario(), 120)) == ({"answer": 42}, None)


def test_a_variable_here_keeps_workers_from_applying(cluster, batch, project, fixer, monkeypatch):
    cluster.start_worker(*fixer.flags, "--root", project)
    monkeypatch.setenv("DEVASSIST_DRY_RUN", "1")
    batch.of(project, project.parent / "cwd").run(*cluster.flags)
    assert batch.statuses == ["fixed", "usage_error"] and "--root" in batch.rows[1]["summary"]
    assert (project / "stats.py").read_text() == BUGGY


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["--model", "anthropic"], "ANTHROPIC_API_KEY"), (["--queue", ""], "--queue")],
)
def test_a_worker_that_would_fail_every_job_does_not_start(cli, server, flags, cause):
    done = cli("worker", "--temporal", server.address, *flags)
    assert done.returncode == 2 and cause in done.stderr


@pytest.mark.parametrize("command", ["batch", "worker"])
def test_a_server_that_is_not_there(cli, batch, project, command):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*unused.getsockname())
        jobs = [batch.of(project).jobs] if command == "batch" else []
        done = cli(command, *jobs, "--temporal", address)
    assert (done.returncode, done.stderr.count("\n")) == (5, 1)
    assert f"Cannot use Temporal at {address}" in done.stderr


@pytest.mark.parametrize(
    ("job_request", "cause"),
    [
        ({"options": {"sandbox": "none"}}, "--sandbox"),
        ({"options": {"base_url": "http://127.0.0.1:1"}}, "--base-url"),
        ({"options": {"mcp_servers": {}}}, "--mcp-servers"),
        ({"options": {"patch": "x"}}, "--patch"),
        ({"options": {"model": "openai"}}, "only --model chat:own"),
        ({"ceilings": {"sandbox": "a"}}, "not one that"),
        ({"run": "../elsewhere"}, "not one that"),
        ({"command": "ask"}, "not one that"),
        ({"path": "/srv/../etc"}, "--root"),
        ({"path": None, "repo": "/etc"}, "--root"),
        ({"path": None, "repo": "file:///etc"}, "--root"),
        ({"path": None, "repo": "/srv/a", "ref": "--force"}, "ref must"),
    ],
)
def test_what_a_job_may_not_ask_of_a_worker(job_request, cause):
    def admit(job_request):
        job = {"version": 1, "order": {"run": "1-a", "path": "/srv/a"} | job_request}
        return admitted(job, {"model": "chat:own"}, Path("/srv"))

    assert admit({"options": {"test": "make"}}).options == {"test": "make", "model": "chat:own"}
    with pytest.raises(UsageError, match=cause):
        admit(job_request)


@pytest.mark.parametrize(("applied", "status"), [(True, "fixed"), (False, "environment_error")])
def test_a_patch_too_large_to_send_is_not_passed_over_in_silence(applied, status):
    large = Result(status=Status.FIXED, reason="", summary="", patch="x" * 2**21, applied=applied)
    result = small_enough(JobResult(result=large)).result
    assert (result.status, result.patch) == (status, "") and "too large" in result.summary
