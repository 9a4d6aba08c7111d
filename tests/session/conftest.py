import json
import subprocess
import time

import pytest

from support.machine import COMMAND


@pytest.fixture
def journal(tmp_path):
    """The path of a run's journal; by default, of the only run's."""

    def find(run="*"):
        (path,) = tmp_path.glob(f"home/runs/{run}/journal.jsonl")
        return path

    return find


@pytest.fixture
def events(journal):
    def read(event_type, run="*"):
        parsed = map(json.loads, journal(run).read_text().splitlines())
        return [event for event in parsed if event["type"] == event_type]

    return read


@pytest.fixture
def cut(journal):
    """Leaves the journal as a kill would have, just after the last event that fits."""

    def after(**fields):
        lines = journal().read_text().splitlines(keepends=True)
        lines = [line for line in lines if line.endswith("}\n")]
        fitting = [n for n, line in enumerate(lines) if fields.items() <= json.loads(line).items()]
        journal().write_text("".join(lines[: fitting[-1] + 1]) + '{"type": "to')

    return after


@pytest.fixture
def result_of(cli):
    def run(*arguments, **how):
        done = cli(*arguments, "--json", **how)
        return json.loads(done.stdout) | {"exit": done.returncode}

    return run


@pytest.fixture
def waiting(project, script):
    """A `fix` that has played some steps, and now waits for its model."""
    processes = []

    def start(*steps, then):
        model = script(*steps, lambda: model.stopped.wait(100) and "", *then)
        processes.append(subprocess.Popen([COMMAND, "fix", project, *model.flags]))
        deadline = time.monotonic() + 60
        while len(model.requests) <= len(steps):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return processes[-1], model

    yield start
    for process in processes:
        process.kill()
        process.wait()
