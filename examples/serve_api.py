"""Drives `devassist serve` over HTTP: start a fix, follow it, read the patch, apply it.

It needs the `web` extra and a sandbox, but no key: the offline search finds this slip.
"""

import contextlib
import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

BUGGY = "def mean(values):\n    return sum(values) * len(values)\n"
TESTS = """from stats import mean

def test_one():
    assert mean([5]) == 5

def test_several():
    assert mean([2, 4]) == 3
    assert mean([1, 2]) == 1.5
"""
TOKEN = secrets.token_urlsafe()


@contextlib.contextmanager
def serving(root, home):
    """Yields the server's address."""
    command = [
        sys.executable,
        "-I",
        "-m",
        "devassist",
        "serve",
        "--port",
        "0",
        "--model",
        "offline",
    ]
    env = os.environ | {"DEVASSIST_HOME": str(home), "DEVASSIST_TOKEN": TOKEN}
    with subprocess.Popen(command, cwd=root, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            found = (re.search(r"http://[^/]+", line) for line in server.stdout)
            yield (next(filter(None, found), None) or sys.exit("The server did not start."))[0]
        finally:
            server.terminate()


def send(url, body=None):
    """A GET, or a POST if there is a body."""
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    no_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return no_proxy.open(urllib.request.Request(url, data, headers), timeout=300)


def fix(address):
    print(json.load(send(f"{address}/api/v1/projects")))
    started = json.load(send(f"{address}/api/v1/runs", {"project": "stats"}))
    run = f"{address}/api/v1/runs/{started['run']}"

    for line in send(f"{run}/events"):  # It ends with the run.
        if line.startswith(b"data: ") and "phase" in (event := json.loads(line[6:])):
            print("phase:", event["phase"])

    result = json.load(send(f"{run}/result"))
    if result["status"] != "fixed":
        sys.exit(f"{result['status']}: {result['summary']}")
    print(send(f"{run}/patch").read().decode())
    print("The patch is", json.load(send(f"{run}/apply", {}))["patch"])


with tempfile.TemporaryDirectory() as temporary:
    project = Path(temporary, "projects", "stats")
    project.mkdir(parents=True)
    (project / "stats.py").write_text(BUGGY)
    (project / "test_stats.py").write_text(TESTS)
    with serving(project.parent, Path(temporary, "home")) as address:
        fix(address)
        if b"Describe the bug" not in send(address).read():
            sys.exit("The page is missing.")
    if "sum(values) / len(values)" not in (project / "stats.py").read_text():
        sys.exit("The fix was not applied.")
