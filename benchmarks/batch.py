"""A batch of 10 and of 100 jobs, on this machine and on two of Temporal's workers."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import COMMAND, PROJECT_PYTHON, describe_machine, report
from support.projects import BUGGY, TESTS, lay_out
from support.scripted import FINISH, FIX, ScriptedModel
from support.temporal import DevServer

SIZES = (10, 100)
AT_ONCE = 2
SANDBOX = sys.argv[1] if sys.argv[1:] else "docker"
TEMPORAL = Path(sys.prefix, "for-tests/temporal/bin/temporal")


def own_peak(process):
    """In MB. The kernel's figure at the exit would include the process's children."""
    with contextlib.suppress(OSError, IndexError):
        status = Path(f"/proc/{process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024
    return 0


@contextlib.contextmanager
def started(*arguments):
    with subprocess.Popen([COMMAND, *map(str, arguments)], stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def measure_batch(count, flags, address):
    """Its seconds, and the peak MB of the command and of its largest worker."""
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder, workers = Path(name), []
        os.environ["DEVASSIST_HOME"] = str(folder / "home")
        for n in range(count):
            lay_out(folder / f"p{n}", {"stats.py": BUGGY, "test_stats.py": TESTS})
        jobs, output = folder / "jobs.jsonl", folder / "results.jsonl"
        jobs.write_text("".join(json.dumps({"path": f"p{n}"}) + "\n" for n in range(count)))
        if address:
            server = "--temporal", address, "--queue", folder.name
            worker = "worker", *server, "--parallel", 1, *flags
            workers = [stack.enter_context(started(*worker)) for _ in range(AT_ONCE)]
        how = server if address else ("--parallel", AT_ONCE, *flags)
        began, peak = time.perf_counter(), 0
        batch = stack.enter_context(started("batch", jobs, "--output", output, *how))
        while batch.poll() is None:
            peak = max(peak, own_peak(batch))
            time.sleep(0.05)
        seconds = time.perf_counter() - began
        statuses = [json.loads(line)["status"] for line in output.read_text().splitlines()]
        assert statuses == ["fixed"] * count, statuses
        return seconds, peak, max(map(own_peak, workers), default=0)


def compare(place, flags, address=None):
    rows = [measure_batch(count, flags, address) for count in SIZES]
    for count, (seconds, peak, worker) in zip(SIZES, rows, strict=True):
        theirs = f", a worker {worker:.0f} MB" if worker else ""
        print(f"{place}, {count} jobs: {seconds:.1f} s, the batch {peak:.0f} MB{theirs}")
    slower, *larger = (large / small for small, large in zip(*rows, strict=True) if small)
    return [
        report("Time, for 10 times the jobs", f"{slower:.1f} times", "11 times", slower <= 11),
        report("Memory", f"{max(larger):.2f} times", "1.2 times", max(larger) <= 1.2),
    ]


def main():
    describe_machine()
    model = ScriptedModel([FIX, FINISH])
    flags = "--sandbox", SANDBOX, "--python", PROJECT_PYTHON, *model.flags
    met = compare("Here", flags)
    if not TEMPORAL.exists():
        return f"Temporal was not measured: .ci/run installs {TEMPORAL}"
    with DevServer(TEMPORAL) as server:
        met += compare("On Temporal", flags, server.address)
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
