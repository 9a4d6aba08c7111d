"""A whole fix as the project grows from 2,000 to 20,000 files, beside `cp -r`."""

import contextlib
import random
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from common import PROJECT_PYTHON, describe_machine, fix, measure, report
from support.projects import BUGGY, TESTS, lay_out
from support.scripted import FINISH, FIX, ScriptedModel

SIZES = (0, 2000, 6000, 20000)
FILE_BYTES = 10_000
RUNS = 3
SANDBOX = sys.argv[1] if sys.argv[1:] else "docker"


def make_project(root, count):
    chance = random.Random(count)
    for n in range(count):  # One at a time: a child's peak memory starts from its parent's.
        path = f"src_{n // 1000}/part_{n // 50}/file_{n}.py"
        lay_out(root, {path: f"# {chance.randbytes(FILE_BYTES // 2).hex()}"})
    ignored = "".join(f"*.out{n}\nbuild{n}/\n" for n in range(50))
    return lay_out(root, {"stats.py": BUGGY, "test_stats.py": TESTS, ".gitignore": ignored})


def main():
    describe_machine()
    model, rows = ScriptedModel([FIX, FINISH]), {}
    for count in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            project, copies, runs = make_project(Path(folder, "project"), count), [], []
            for _ in range(RUNS):
                copies.append(measure("cp", "-r", project, Path(folder, "copy"))[1])
                shutil.rmtree(Path(folder, "copy"))
                # One test file, so that pytest's own search of the tree is not counted as ours.
                options = ("--test", "pytest test_stats.py", "--sandbox", SANDBOX)
                runs.append(fix(project, *options, *model.flags))
            with contextlib.chdir(project):
                pytest = (PROJECT_PYTHON, "-B", "-m", "pytest", "test_stats.py")
                tests = statistics.median(measure(*pytest)[1] for _ in range(RUNS))
        assert all(result["status"] == "fixed" for result, _, _ in runs)
        seconds, peak = statistics.median(run[1] for run in runs), max(run[2] for run in runs)
        # Any proof runs the tests before and after. All else is ours, the further runs too.
        rows[count] = seconds, peak, statistics.median(copies), seconds - 2 * tests
        print(
            f"{count:>6} files: {seconds:.1f} s ({rows[count][3]:.1f} s ours), {peak:.0f} MB;"
            f" cp -r {rows[count][2]:.2f} s"
        )
    small, large = rows[2000], rows[20000]
    time, memory, copies = large[0] / small[0], large[1] / small[1], large[3] / large[2]
    met = [
        report("Time, for 10 times the files", f"{time:.1f} times", "10 times", time <= 10),
        report("Memory, for 10 times the files", f"{memory:.1f} times", "10 times", memory <= 10),
        report(
            "Our overhead at 20,000 files", f"{copies:.1f} times cp -r", "10 times", copies < 10
        ),
    ]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
