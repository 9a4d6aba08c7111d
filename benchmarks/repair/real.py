"""The real cases, as bugs."""

import shlex
from pathlib import Path

CHECKS = Path(__file__).with_name("upstream_checks.py")


def real_bugs(workshop, only=()):
    for name, case in workshop.cases.items():
        if not only or name in only:
            check = shlex.join(["python", str(CHECKS), name])
            yield {
                "name": name,
                "group": "real",
                "library": case["package"],
                "split": None,
                "kind": "one statement" if case["single_statement"] else "larger",
                "release": name,
                "request": case["report"],
                "test": workshop.test_command(name),
                "check": f"PYTHONPATH={shlex.quote(case['pythonpath'])} {check}",
                "file": case["fix_file"],
                "function": case["fix_function"],
            }
