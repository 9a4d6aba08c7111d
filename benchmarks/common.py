"""Shared by the benchmarks."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
COMMAND = str(Path(sys.executable).with_name("devassist"))
sys.path.insert(0, str(CHECKOUT / "tests"))  # For the scripted model.
_PLAIN = Path(sys.prefix, "for-tests/plain/bin/python")
PROJECT_PYTHON = _PLAIN if _PLAIN.exists() else sys.executable
"""For the measured projects' tests: with pytest, and none of the plugins that we develop with.

It also has `tests/support/quick_start.py`, which takes about 0.1 s off each start of pytest.
"""


def measure(*command):
    """Its output, its seconds, and the peak resident MB of its largest process."""
    with tempfile.TemporaryDirectory() as home:
        began = time.perf_counter()
        env = os.environ | {"DEVASSIST_HOME": home}
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        with subprocess.Popen(list(map(str, command)), env=env, **streams) as process:
            output = process.stdout.read()
            _, _, usage = os.wait4(process.pid, 0)
        return output, time.perf_counter() - began, usage.ru_maxrss / 1024


def fix(*arguments):
    flags = "--dry-run", "--json", "--python", PROJECT_PYTHON
    output, seconds, megabytes = measure(COMMAND, "fix", *flags, *arguments)
    return json.loads(output), seconds, megabytes


def describe_machine():
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")


def report(name, value, target, is_met):
    print(f"{name}: {value} (target: {target}){'' if is_met else '  MISSED'}")
    return is_met
