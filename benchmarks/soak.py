"""Kills runs with SIGKILL at seeded random moments, and resumes each.

python benchmarks/soak.py [RUNS [SANDBOX]]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.machine import COMMAND, containers_of
from support.projects import BUGGY, TESTS, lay_out, tree
from support.scripted import FINISH, FIX, ScriptedModel, call, shell, write

SEED = 9
FILES = {"stats.py": BUGGY, "test_stats.py": TESTS, "old.txt": "To go.\n"}
TURNS = [
    [call("get_file_content", file_path="stats.py"), write("docs/notes.md", "The mean.\n")],
    [shell("rm old.txt"), call("run_tests")],
    [FIX, FINISH],
]


class Service:
    """Answers by the history that it is sent, as a real model does."""

    def __init__(self):
        self.model, self.asked = ScriptedModel(self.answer), []

    def answer(self):
        turn = sum(m["role"] == "assistant" for m in self.model.requests[-1]["messages"])
        self.asked.append(turn)
        time.sleep(0.1)
        return TURNS[turn]


def containers(project, sandbox):
    return containers_of(project) if sandbox == "docker" else []


def events_in(journal):
    lines = journal.read_text().splitlines(keepends=True) if journal else []
    return [json.loads(line) for line in lines if line.endswith("\n")]


def essence(result):
    return [result[name] for name in ("status", "patch", "applied", "tests", "iterations")]


def trial(folder, sandbox, kill_after=None, expected=None):
    project, service = lay_out(folder / "project", FILES), Service()
    env = os.environ | {"DEVASSIST_HOME": str(folder / "home"), "XDG_CONFIG_HOME": str(folder)}
    command = [COMMAND, "fix", project, "--json", "--sandbox", sandbox, *service.model.flags]
    before, began = tree(project), time.monotonic()
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
        if kill_after is None:
            return essence(json.load(process.stdout)), tree(project), time.monotonic() - began
        time.sleep(kill_after)
        process.kill()
    result, after = expected
    deadline = time.monotonic() + 20
    while containers(project, sandbox) or tree(project) not in (before, after):
        assert time.monotonic() < deadline, "a container is left, or the project is not whole"
        time.sleep(0.05)
    events = events_in(next(folder.glob("home/runs/*/journal.jsonl"), None))
    if not events:
        assert tree(project) == before
        moment = "before the journal began"
    elif events[-1]["type"] == "loop_complete":
        assert (essence(events[-1]["result"]), tree(project)) == expected
        moment = "after the end"
    else:
        paid, service.asked = sum(event["type"] == "model_call" for event in events), []
        resume = [COMMAND, "resume", events[0]["run"], "--json"]
        again = json.loads(subprocess.run(resume, env=env, stdout=subprocess.PIPE).stdout)
        assert (essence(again), tree(project)) == (result, after), again
        assert service.asked == list(range(paid, len(TURNS))), "a finished call was made again"
        assert not containers(project, sandbox)
        phases = [event["phase"] for event in events if event["type"] == "phase_transition"]
        moment = f"in {phases[-1] if phases else 'perceive'}"
    service.model.stop()
    return moment


def main(runs="100", sandbox="docker"):
    chance, moments = random.Random(SEED), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        *expected, seconds = trial(Path(scratch, "whole"), sandbox)
        assert expected[0][0] == "fixed"
        while sum(count for name, count in moments.items() if name.startswith("in ")) < int(runs):
            folder = Path(scratch, str(moments.total()))
            moments[trial(folder, sandbox, chance.uniform(0, seconds), tuple(expected))] += 1
            print(f"\r{moments.total()} killed", end="", file=sys.stderr)
    print(f"\nAll whole, with no container left; {runs} resumed to the same result. Killed:")
    for moment, count in moments.most_common():
        print(f"{count:5} {moment}")


if __name__ == "__main__":
    main(*sys.argv[1:])
