"""How the action's script starts, on runners unlike GitHub's hosted Linux."""

import os
import subprocess
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "action/run.sh"


def run_script(**env):
    env["PATH"] = os.environ["PATH"]
    return subprocess.run(["bash", SCRIPT], env=env, capture_output=True, text=True, check=False)


def test_windows_is_refused_in_an_annotation():
    done = run_script(RUNNER_OS="Windows")
    assert (done.returncode, done.stderr) == (2, "")
    assert done.stdout.startswith("::error") and "Windows" in done.stdout


def test_a_python_outside_the_hosted_tool_cache_gets_its_library(tmp_path):
    home = tmp_path / "devassist-environment"
    (home / "bin").mkdir(parents=True)
    for name in ("python", "devassist"):
        (home / "bin" / name).write_text(
            f'#!/bin/sh\necho "$LD_LIBRARY_PATH" | grep -F {home}/lib || exit 127'
        )
        (home / "bin" / name).chmod(0o755)
    python = str(home / "bin/python")
    done = run_script(RUNNER_TEMP=str(tmp_path), ACTION_PYTHON=python, LD_LIBRARY_PATH="/job")
    assert (done.returncode, done.stdout) == (0, f"/job:{home}/lib\n")
