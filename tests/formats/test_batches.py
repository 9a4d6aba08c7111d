"""What a released batch stored, on disk and on a Temporal server. Never change these samples."""

import asyncio
import base64
import json
import shutil
from pathlib import Path

from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from devassist.batch.jobs import read_jobs
from devassist.batch.pending_file import PendingFile
from devassist.batch.temporal.admission import admitted
from devassist.batch.temporal.workflow import FixWorkflow
from devassist.jobs.protocol import job_result_of
from support.projects import FIXED, lay_out

SAMPLE = Path(__file__).with_name("batch_version_1")


def test_results_of_version_1_are_skipped_and_kept(cli, tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "sample")
    jobs, output = folder / "jobs.jsonl", folder / "results.jsonl"
    start = PendingFile(output).get(read_jobs(str(jobs), None)[1].id)
    lay_out(tmp_path, {"stats.py": FIXED})
    assert start.intent.result_if_applied(tmp_path).result.changed == ["stats.py"]
    assert json.loads(cli("batch", jobs, "--output", output, "--json").stdout)["skipped"] == 1
    assert output.read_text().startswith((SAMPLE / "results.jsonl").read_text())


def test_results_of_a_later_version_are_left_alone(cli, tmp_path):
    later = (SAMPLE / "results.jsonl").read_text().replace('"version": 1', '"version": 2')
    (output := tmp_path / "results.jsonl").write_text(later)
    assert "newer DevAssist" in cli("batch", SAMPLE / "jobs.jsonl", "--output", output).stderr
    assert output.read_text() == later


def test_a_workflow_of_version_1_replays_and_its_payloads_are_read():
    history = json.loads((SAMPLE / "workflow.json").read_text())
    first, *_, last = history["events"]
    job = payload(first["workflowExecutionStartedEventAttributes"]["input"])
    answer = payload(last["workflowExecutionCompletedEventAttributes"]["result"])
    assert admitted(job, {}, None).path == "/sample/project"
    assert job_result_of(answer["outcome"]).result.changed == ["stats.py"]
    replayer = Replayer(workflows=[FixWorkflow])
    replay = asyncio.run(replayer.replay_workflow(WorkflowHistory.from_json("sample", history)))
    assert replay.replay_failure is None


def payload(field):
    return json.loads(base64.b64decode(field["payloads"][0]["data"]))
