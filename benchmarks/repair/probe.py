"""Runs a project's tests once for each JSON line on stdin, on the project's Python.

A job has pytest's `args`, and either `trace`, the files whose coverage is wanted, or `only`,
the tests to run. Each runs in a fork, which saves importing pytest again.
"""

import json
import os
import resource
import signal
import sys
from collections import defaultdict

import pytest

HANG_CPU_SECONDS = 2
BLOCKED_SECONDS = 30


class Probe:
    def __init__(self, job, answer):
        self.job, self.answer = job, answer
        self.files = {os.path.abspath(name): name for name in job.get("trace", ())}
        self.test, self.tests, self.failed = "", [], set()
        self.lines = defaultdict(set)  # By test; "" stands for the time of import.

    def on_call(self, frame, event, _):
        return self.on_line if frame.f_code.co_filename in self.files else None

    def on_line(self, frame, event, _):
        self.lines[self.test].add((frame.f_code.co_filename, frame.f_lineno))
        return self.on_line

    def watch(self):
        if self.files:
            sys.settrace(self.on_call)
        else:
            signal.setitimer(signal.ITIMER_VIRTUAL, HANG_CPU_SECONDS)
            signal.alarm(BLOCKED_SECONDS)

    def pytest_collectstart(self):
        self.watch()

    def pytest_collection_modifyitems(self, items):
        if only := set(self.job.get("only", ())):
            items[:] = [item for item in items if item.nodeid in only]

    def pytest_runtest_logstart(self, nodeid):
        self.test = nodeid
        self.tests.append(nodeid)
        self.watch()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item):
        item.repr_failure = lambda *_, **__: "failed"  # Tracebacks are most of a failure's cost.

    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.failed.add(report.nodeid)

    def end(self, symptom):
        sys.settrace(None)
        covered = defaultdict(lambda: defaultdict(list))
        for test, lines in self.lines.items():
            for file, line in lines:
                covered[self.files[file]][line].append(test)
        if symptom == "hang" and self.test:
            self.failed.add(self.test)
        found = {"symptom": symptom, "tests": self.tests, "failed": sorted(self.failed)}
        print(json.dumps(found | {"covered": covered}), file=self.answer, flush=True)
        os._exit(0)

    def run(self):
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
        for number in (signal.SIGVTALRM, signal.SIGALRM):
            signal.signal(number, lambda *_: self.end("hang"))
        sys.dont_write_bytecode = not self.files
        self.watch()
        code = pytest.main([*self.job["args"], "-q", "--tb=no", "-p", "no:cacheprovider"], [self])
        self.end({0: None, 1: "failure"}.get(code, "import error"))


def main():
    sys.path[0] = os.getcwd()
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    for line in sys.stdin:
        if not (child := os.fork()):
            try:
                Probe(json.loads(line), answer).run()
            finally:
                os._exit(1)
        if os.waitpid(child, 0)[1]:
            print(json.dumps({"symptom": "crash", "failed": []}), file=answer, flush=True)


if __name__ == "__main__":
    main()
