"""Whether the upstream fix gets through in other languages, and what the harness costs.

    toolchains.py FOLDER [NAME ...]

For each case FOLDER has NAME/, a built checkout with the bug; NAME.patch, the upstream fix; and
NAME.json, with its `request`, its `plain_command` and any `env`. The `devassist` on PATH runs with
no flag but the model's and --dry-run. A script supplies the fix, so this says nothing of any model.
"""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import describe_machine, report
from project_copy import LOOPBACK_UP
from support.scripted import FINISH, ScriptedModel, write

ROUNDS = 3


def edits_of(patch, project):
    """The calls that make the patch."""
    listing = subprocess.check_output(["git", "apply", "--numstat", patch], cwd=project, text=True)
    paths = [line.split("\t")[2] for line in listing.splitlines()]
    with tempfile.TemporaryDirectory() as scratch:
        for path in (path for path in paths if (project / path).exists()):
            Path(scratch, path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(project / path, Path(scratch, path))
        subprocess.run(["git", "apply", patch], cwd=scratch, check=True)
        return [write(path, Path(scratch, path).read_text()) for path in paths]


def timed(command, **how):
    began = time.perf_counter()
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, **how)
    return done.stdout, time.perf_counter() - began


def measure(project):
    case = json.loads(project.with_name(f"{project.name}.json").read_bytes())
    edits = edits_of(project.with_name(f"{project.name}.patch"), project)
    # With no network, as in the sandbox.
    script = f"{shlex.join([sys.executable, '-c', LOOPBACK_UP])}; {case['plain_command']}"
    plain = ["unshare", "--net", "sh", "-c", script]
    rounds = []
    for _ in range(ROUNDS):
        model = ScriptedModel([*edits, FINISH], FINISH)
        with tempfile.TemporaryDirectory() as home:
            env = os.environ | case.get("env", {}) | {"DEVASSIST_HOME": home}
            _, plain_seconds = timed(plain, cwd=project, env=env)
            request = filter(None, [case.get("request")])
            command = ["devassist", "fix", project, *request, "--dry-run", "--json", *model.flags]
            output, seconds = timed(command, env=env)
        model.stop()
        rounds.append((plain_seconds, seconds))
        if (result := json.loads(output))["status"] != "fixed":
            return report(project.name, f"{result['status']}: {result['summary']}", "fixed", False)
    plain_seconds, seconds = map(statistics.median, zip(*rounds, strict=True))
    allowed = 3 * plain_seconds + 5
    value = (
        f"fixed in {seconds:.1f} s on {result['sandbox']}; {result['tests']['after']['passed']}"
        f" tests pass; a plain run takes {plain_seconds:.1f} s"
    )
    return report(project.name, value, f"{allowed:.1f} s", seconds <= allowed)


def main(folder, *wanted):
    describe_machine()
    names = wanted or sorted(path.stem for path in Path(folder).glob("*.patch"))
    met = [measure(Path(folder, name).resolve()) for name in names]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
