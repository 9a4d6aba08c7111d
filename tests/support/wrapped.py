"""Running a tool through its runner's wrapper, with no sandbox, to see what it reports."""

import dataclasses
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

from devassist import Selection
from devassist.runners.report import LiveReport
from support.machine import need_program
from support.projects import lay_out


def run_wrapped(runner, project, line, selection=None, env=None, **extras):
    """The `SuiteRun` of a command line, whose first word is the wrapped program."""
    program, *arguments = line
    selection = selection or Selection()
    launch, live = runner.prepare(" ".join(line), selection), LiveReport()
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report")
        plan = json.dumps(vars(selection) | {"report": str(report)} | extras)
        lay_out(Path(scratch), {**launch.files, "plan.json": plan, "report": ""})
        variables = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "DEVASSIST_FILES": scratch,
            "DEVASSIST_PLAN": f"{scratch}/plan.json",
            "DEVASSIST_PROJECT": str(project),
            "DEVASSIST_PROGRAM": need_program(program),
        }
        done = subprocess.run(
            ["sh", "-c", launch.wrappers[program], program, *arguments],
            cwd=project,
            env=os.environ | variables | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        live.read(report.read_bytes())
    assert "Traceback" not in done.stdout, done.stdout
    assert not live.under_way()
    return dataclasses.replace(live.so_far(), exit_code=done.returncode, output=done.stdout)


def outcomes(run):
    return {name: case.outcome for name, case in run.results.items()}


def view_of(files, declared=(), answer=""):
    """A `ProjectView` of these files, whose sandbox gives one answer to everything."""
    return SimpleNamespace(
        paths=list(files),
        test_files=[path for path in files if "test" in path.lower()],
        declared=declared,
        text=lambda path: files.get(path, ""),
        run=lambda *_: SimpleNamespace(output=answer, exit_code=0),
    )
