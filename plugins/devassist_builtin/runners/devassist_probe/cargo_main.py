"""Stands in for `cargo`. It reports on `cargo test`, and passes any other use straight on."""

from __future__ import annotations

import os
import signal
import sys

from .cargo_arguments import parse_command


def main(words: list[str]) -> None:
    if command := parse_command(words):
        from .cargo_session import run_tests  # Other uses need not wait for these imports.

        sys.exit(run_tests(command, words))
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(words[0], words)


if __name__ == "__main__":
    main(sys.argv[1:])
