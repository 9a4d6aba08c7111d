"""What the probe adds to a test run: its report, and the watch for endless loops.

    watching.py [ROUNDS]

Each suite runs in one sandbox, in turn as a plain command and as the harness runs it.
"""

import statistics
import sys

from common import PROJECT_PYTHON, describe_machine, report
from devassist.testing import temporary_sandbox

FILLER = "def step_{0}(x):\n    return [y * {0} + len(str(y)) for y in range(x) if y % 3]\n\n\n"
BUSY = "def busy(n):\n    return sum(k * k for k in range(n))\n"
TESTS = "import pytest, long\n@pytest.mark.parametrize('n', range({}))\ndef test_it(n):\n    long.busy({})\n"
SUITES = {
    "1,000 tests of 3 ms": {"long.py": BUSY, "test_it.py": TESTS.format(1000, 60_000)},
    "3 s in a module of 10,000 lines": {
        "long.py": "".join(map(FILLER.format, range(2500))) + BUSY,
        "test_it.py": TESTS.format(2, 30_000_000),
    },
}


def main(rounds="7"):
    describe_machine()
    met = []
    for name, files in SUITES.items():
        ratios = []
        for _ in range(int(rounds)):
            with temporary_sandbox(files, python=str(PROJECT_PYTHON)) as context:
                assert not context.tests.baseline.exit_code
                context.sandbox.run("python -m pytest --collect-only")  # It writes the bytecode.
                plain = context.sandbox.run("python -m pytest").seconds
                ratios.append(context.tests.run().seconds / plain)
        extra = statistics.median(ratios) - 1
        met.append(report(name, f"{extra:+.1%}", "under 5%", extra < 0.05))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
