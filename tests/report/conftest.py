import json
import os
import subprocess
from pathlib import Path

import pytest

from devassist.cli.commands.report import write_report
from devassist.journal.run_record import RunRecord
from support.journals import add_events
from support.machine import need_program

CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
]
HOSTILE = (
    "<script>document.title='ran'</script><img src=x id=injected></pre></details> @octocat #1"
    " [link](https://example.invalid) ![image](https://example.invalid/x.png) a|b `tick` {{ 7 }}"
    " \x1b[2J\x07\u202e\ud800\r\n```\n# heading\n````\n~~~\n" + "`" * 300 + "\n<b>bold</b> `"
)


@pytest.fixture
def hostile():
    return HOSTILE


@pytest.fixture
def full_journal():
    """Every event and every field that a report reads, with `text` wherever text can be."""

    def events(text, times=1):
        counts, names = {"passed": 1, "failed": 1}, [f"{n}{text}" for n in range(times)]
        added = "".join(f"+{line}\n" for line in text.split("\n"))
        name = " ".join(text.split())[:200]
        patch = f"diff --git a/{name} b/{name}\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-old\n{added}"
        groups = ("fixed", "still_failing", "broken", "blocked", "flaky", "edited")
        result = {
            "status": "partial",
            "reason": text,
            "summary": text,
            "changed": names,
            "patch": patch * times,
            "tests": {"before": counts, "after": counts} | dict.fromkeys(groups, names),
            "verifiers": [{"name": text, "passed": False, "feedback": text}],
            "usage": {"input_tokens": 900, "output_tokens": 100, "cost_usd": 0.5},
        }
        excerpt = {"path": text, "name": text, "first_line": 1, "source": [text] * 3}
        excerpt["ranked"] = [{"line": 1, "rank": 20}, {"line": 2, "rank": 1}]
        call = {"name": text, "arguments": json.dumps({"command": text, text: 1}), "result": text}
        turn = [
            {"type": "phase_transition", "phase": "plan", "iterations": 0},
            {"type": "model_retry", "cause": text, "seconds": 1},
            {"type": "model_call", "model": text, "text": text, "total_tokens": 1000, "seconds": 1},
            {"type": "tool_call", **call, "is_error": True, "seconds": 1},
            {"type": "feedback", "text": text},
        ]
        start = dict.fromkeys(("release", "command", "project", "request", "model"), text)
        journal = [
            {"type": "run_started", "version": 1, **start},
            {"type": "sandbox_started", "kind": text},
            {"type": "baseline", "command": text, "required": names, **counts},
            {"type": "warning", "message": text},
            {"type": "suspects", "revision": 0, "excerpts": [excerpt]},
            *turn * times,
            {"type": "verification", "status": "partial", "reason": text, "explanation": text},
            {"type": "climb", "left": text, "cause": text, "model": text},
            {"type": "loop_complete", "result": result},
        ]
        return [event | {"time": 1e9 + second} for second, event in enumerate(journal)]

    return events


@pytest.fixture
def record():
    def write(events):
        run = RunRecord.create()
        add_events(run, *events)
        return run.id

    return write


@pytest.fixture
def reports():
    """The Markdown and the HTML of a run, which are left in run.md and run.html."""

    def write(run):
        names = ("run.md", "run.html")
        assert [write_report(run, name) for name in names] == [0, 0]
        return [Path(name).read_bytes().decode() for name in names]

    return write


class Browser:
    """Chromium, driven over the pipe of its debugging protocol."""

    def __init__(self, profile):
        as_root = ["--no-sandbox"] * (os.geteuid() == 0)
        command = [
            need_program("chromium"),
            *CHROMIUM_FLAGS,
            *as_root,
            f"--user-data-dir={profile}",
        ]
        # The protocol is spoken on descriptors 3 and 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.events, self._unread, self._session = [], b"", {}
        target = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Log"):
            self.send(f"{domain}.enable")

    def open(self, path, width=1100, scheme="light"):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **size)
        preference = {"name": "prefers-color-scheme", "value": scheme}
        self.send("Emulation.setEmulatedMedia", features=[preference])
        self.events.clear()
        self.send("Page.navigate", url=Path(path).absolute().as_uri())
        while not self.heard("Page.loadEventFired"):
            self._receive()

    def evaluate(self, expression):
        answer = self.send("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def heard(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def send(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self._session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (answer := self._receive()):
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def close(self):
        """It exits when its pipe closes."""
        self.process.communicate(timeout=60)

    def _receive(self):
        while b"\0" not in self._unread:
            chunk = self.process.stdout.read1()
            assert chunk, "Chromium exited"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("chromium"))
    yield started
    started.close()
