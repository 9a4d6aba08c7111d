"""How long a request of 20 MB takes to clean up and condense, whatever it holds."""

import sys
import time

from common import describe_machine, report
from devassist.request.intake import prepare_request
from devassist.request.source import MAX_BYTES

TARGET_SECONDS = 2
FAILURE = "AssertionError: a rebate of 4 gave 34"
STAMP = "2026-01-01T00:00:00.1234567Z"
TRACEBACK = (
    'Traceback (most recent call last):\n  File "a.py", line {0}, in f\n    g()\nKeyError: {0}\n'
)
PIECES = {
    "a CI log, with colours": STAMP + " tests/test_a.py::test_error[{0}] \x1b[32mPASSED\x1b[0m\r\n",
    "only failed tests": "FAILED tests/test_a.py::test_b[{0}] - ValueError: {0}\n",
    "only reports": "___ test_b[{0}] ___\n>   f({0})\nE   ValueError: {0}\n",
    "only tracebacks": TRACEBACK,
    "only error lines": "ERROR ✗ worker {0}: error: it failed\n",
    "progress bars": "{0}% |####      |\r",
    "one line": "word {0} ",
    "one line of near misses": "::a FAILED FAILED x Error error _ \x1b[ ... ",
    "one word": "x",
    "lines of one letter": "y\n",
    "blank lines": " \n",
}


def log_of(piece):
    count = MAX_BYTES // len(piece.format(0).encode()) // 2
    half = "".join(map(piece.format, range(count))) if "{0}" in piece else piece * count
    half = half.encode()[: MAX_BYTES // 2 - 100].decode(errors="ignore")
    separator = "\n" if "\n" in piece or "\r" in piece else " "
    return separator.join(["Start", half, FAILURE, half, "End"])


def seconds_for(piece):
    log, began = log_of(piece), time.process_time()
    prepare_request(log, None, lambda _: None)
    return time.process_time() - began


def main():
    describe_machine()
    times = {name: seconds_for(piece) for name, piece in PIECES.items()}
    met = [
        report(
            f"20 MB of {name}", f"{seconds:.2f} s", f"{TARGET_SECONDS} s", seconds <= TARGET_SECONDS
        )
        for name, seconds in times.items()
    ]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
