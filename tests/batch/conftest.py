import json
import subprocess

import pytest

from support.machine import COMMAND
from support.projects import BUGGY, TESTS, lay_out
from support.scripted import FINISH, FIX


@pytest.fixture(autouse=True)
def no_ranking(private_home, monkeypatch):
    """Ranking the suspect lines costs each job a run of its tests, and is tested elsewhere."""
    monkeypatch.setenv("DEVASSIST_DENY", "locate_fault")


@pytest.fixture
def projects(tmp_path):
    def make(count):
        files = {"stats.py": BUGGY, "test_stats.py": TESTS}
        return [lay_out(tmp_path / f"p{number}", files) for number in range(count)]

    return make


@pytest.fixture
def fixer(script):
    return script([FIX, FINISH])


class Batch:
    """A jobs file, and the command on it."""

    def __init__(self, folder, cli):
        self.jobs, self.output, self._cli = folder / "jobs.jsonl", folder / "out.jsonl", cli
        self.started = []

    def of(self, *jobs):
        rows = [job if isinstance(job, dict) else {"path": job} for job in jobs]
        self.jobs.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))
        return self

    def run(self, *flags):
        done = self._cli("batch", self.jobs, "--output", self.output, *flags, timeout=240)
        assert "Traceback" not in done.stderr
        return done

    def start(self, *flags, program=(COMMAND,)):
        command = [*program, "batch", self.jobs, "--output", self.output, *map(str, flags)]
        self.started.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        return self.started[-1]

    @property
    def rows(self):
        return [json.loads(line) for line in self.output.read_text().splitlines()]

    @property
    def statuses(self):
        return [row["status"] for row in self.rows]


@pytest.fixture
def batch(tmp_path, cli):
    batch = Batch(tmp_path, cli)
    yield batch
    for process in batch.started:
        process.kill()
        process.wait()
        process.stderr.close()
