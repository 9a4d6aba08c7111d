"""Runs DevAssist on one bug."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import whole_projects
from scoring import from_journal, is_applied, is_offered, verdict

from support.scripted import GIVE_UP, ScriptedModel, call

# Some slips hang, and the default of ten minutes for a test run would be most of the benchmark.
TEST_TIMEOUT = "30"


def row_of(bug, result, began):
    row = {key: bug[key] for key in ("name", "group", "library", "split", "kind")}
    row["seconds"] = round(time.perf_counter() - began, 2)
    row |= {k: result.get(k) for k in ("status", "reason", "summary", "patch", "iterations")}
    return row | {"cost_usd": (result.get("usage") or {}).get("cost_usd")}


class Trials:
    def __init__(self, workshop, options, flags):
        self.workshop, self.options, self.flags = workshop, options, flags
        self.suite_seconds = {}

    def pytest_seconds(self, bug, folder):
        """What running pytest again costs: the correct code, warm, with no sandbox."""
        release = bug.get("release", "").removesuffix(".fixed")
        if (key := (release, bug["test"])) not in self.suite_seconds:
            correct = {"release": f"{release}.fixed"} if release else {"files": bug["files"]}
            self.workshop.lay_out(correct, folder)
            self.suite_seconds[key] = min(self.workshop.run(bug["test"], folder)[1] for _ in "12")
        return self.suite_seconds[key]

    def fix(self, bug, project, home, model):
        command = [self.options.command, "fix", project, *filter(None, [bug.get("request")])]
        if "test" in bug:
            command += ["--test", bug["test"], "--python", self.workshop.python]
            command += ["--test-timeout", TEST_TIMEOUT]
        command += [*model, "--dry-run", "--no-memory", "--json"]
        done = subprocess.run(
            [*command, *self.flags],
            env=os.environ | {"DEVASSIST_HOME": str(home)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        try:
            return json.loads(done.stdout)
        except json.JSONDecodeError:
            return {"status": "crashed", "summary": done.stderr[-1000:]}

    def locate(self, bug, project, home):
        model = ScriptedModel(call("locate_fault"), GIVE_UP)
        try:
            return self.fix(bug, project, home, model.flags)
        finally:
            model.stop()

    def run_whole_project(self, bug):
        project = whole_projects.laid_out(self.workshop, bug)
        with tempfile.TemporaryDirectory() as home:
            began = time.perf_counter()
            result = self.fix(bug, project, home, ["--model", self.options.model])
        row = row_of(bug, result, began)
        if row["patch"] and whole_projects.is_delivered(bug, row):
            row["verdict"] = whole_projects.verdict(self.workshop, bug, row["patch"])
        return row

    def run(self, bug):
        if bug["group"] == "projects":
            return self.run_whole_project(bug)
        with tempfile.TemporaryDirectory() as scratch:
            project, home = Path(scratch, "project"), Path(scratch, "home")
            uncommitted = self.options.uncommitted and "slip" in bug
            self.workshop.lay_out(bug, project, uncommitted=uncommitted)
            began = time.perf_counter()
            if self.options.locate_only:
                result = self.locate(bug, project, home)
            else:
                result = self.fix(bug, project, home, ["--model", self.options.model])
            row = row_of(bug, result, began)
            journals = sorted(home.glob("runs/*/journal.jsonl"))
            events = [json.loads(line) for j in journals for line in j.read_bytes().splitlines()]
            row |= from_journal(bug, events, project)
            if row["tried"]:
                row["pytest_seconds"] = self.pytest_seconds(bug, Path(scratch, "correct"))
            if is_applied(row) or is_offered(row):
                row["verdict"] = verdict(self.workshop, bug, result, Path(scratch, "patched"))
            return row
