"""A small model that was trained to call tools. Its calls must run; it need not be right."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from live_servers import SMALL_MODEL

from support.machine import COMMAND
from support.projects import BUGGY, TESTS, lay_out, tree

FIXTURE = Path(__file__).parents[2] / "calculator_fixture"
SLIPS = {
    "off-by-one": ({"stats.py": BUGGY, "test_stats.py": TESTS}, "mean([2, 4]) should be 3"),
    "wrong-sign": (
        {
            "shop.py": "def total(price, discount):\n    return price + discount\n",
            "test_shop.py": "from shop import total\n\n\ndef test_total():\n"
            "    assert total(10, 3) == 7\n",
        },
        "total adds the discount instead of subtracting it",
    ),
}


@pytest.mark.parametrize("bug", ["wrong-sign", "fixture", "off-by-one"])
def test_its_calls_run_and_only_a_fix_changes_the_project(bug, small_model_url, tmp_path):
    project = tmp_path / "project"
    if bug in SLIPS:
        files, request = SLIPS[bug]
        lay_out(project, files)
    else:
        shutil.copytree(FIXTURE, project)
        request = "3 + 7 * 2 gives 20"
    before = tree(project)
    command = [COMMAND, "fix", project, request, "--model", f"chat:{SMALL_MODEL}", "--json"]
    command += ["--base-url", f"{small_model_url}/v1"]
    command += ["--max-iterations", "2", "--max-reply-tokens", "100"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=1800)
    result = json.loads(done.stdout)
    (journal,) = Path(os.environ["DEVASSIST_HOME"]).glob("runs/*/journal.jsonl")
    events = list(map(json.loads, journal.read_bytes().splitlines()))
    calls = [event for event in events if event["type"] == "tool_call"]
    print(bug, {name: result[name] for name in ("status", "reason", "iterations", "usage")})
    for call in calls:
        print(" ", call["decision"], call["name"], call["arguments"], repr(call["result"][:100]))
    assert done.returncode in (0, 1, 3) and "Traceback" not in done.stderr, done.stderr
    assert "<tool_call>" not in result["summary"]
    assert any(call["decision"] == "allowed" for call in calls)
    if result["status"] == "fixed":
        assert subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=project).returncode == 0
    else:
        assert tree(project) == before
