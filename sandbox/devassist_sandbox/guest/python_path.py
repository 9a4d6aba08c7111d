"""Makes `python` the project's interpreter, and keeps our modules importable by it."""

from __future__ import annotations

import os
import shlex
import sys

LAUNCHERS = ("pytest", "py.test", "coverage", "django-admin")
SHIM = """\
#!/bin/sh
case ":$PYTHONPATH:" in
*:{modules}:*) ;;
*) export PYTHONPATH={modules}"${{PYTHONPATH:+:$PYTHONPATH}}" ;;
esac
exec {program} "$@"
"""


def write_shims(folder: str, python: str, modules: str) -> None:
    """Write launchers that put our folder back on PYTHONPATH, which a script may replace."""
    names = ("python", "python3", f"python3.{sys.version_info[1]}")
    programs = dict.fromkeys(names, python)
    programs.update((name, os.path.join(os.path.dirname(python), name)) for name in LAUNCHERS)
    os.mkdir(folder)
    for name, program in programs.items():
        if os.path.exists(program):
            with open(os.open(f"{folder}/{name}", os.O_WRONLY | os.O_CREAT, 0o755), "w") as shim:
                shim.write(SHIM.format(modules=shlex.quote(modules), program=shlex.quote(program)))
