"""Whether each real bug's upstream fix is proven when a script supplies it.

    cases.py CASES_FOLDER

CASES_FOLDER holds cases.json and make_case.py. Further arguments go to `devassist fix`; the
Python that it uses needs the cases' requirements. This says nothing of any model:
benchmarks/repair measures those, and the offline search.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from common import describe_machine, fix
from support.scripted import FINISH, GIVE_UP, ScriptedModel, write


def lay_out(cases, name, folder, *flags):
    command = [sys.executable, cases / "make_case.py", cases / "cases.json", name, folder, *flags]
    return subprocess.check_output(command, text=True).splitlines()[-1]


def upstream_fix(case, buggy, fixed):
    """The fixed release's file; then the rest of its package, if that file needs it."""
    file = Path(case["fix_file"])
    package = next(
        (up for up in reversed(file.parents) if (fixed / up / "__init__.py").exists()), None
    )
    others = (
        [path.relative_to(fixed) for path in (fixed / package).rglob("*.py")] if package else []
    )
    changed = [
        path
        for path in others
        if not (buggy / path).exists() or (buggy / path).read_bytes() != (fixed / path).read_bytes()
    ]
    return [
        [*(write(str(p), (fixed / p).read_text()) for p in paths), FINISH]
        for paths in ([file], changed)
    ]


def main(cases, *flags):
    describe_machine()
    cases = Path(cases)
    for case in json.loads((cases / "cases.json").read_bytes()):
        with tempfile.TemporaryDirectory() as folder:
            buggy, fixed = Path(folder, "buggy"), Path(folder, "fixed")
            test = lay_out(cases, case["id"], buggy)
            lay_out(cases, case["id"], fixed, "--fixed")
            model = ScriptedModel(*upstream_fix(case, buggy, fixed), GIVE_UP)
            result, seconds, _ = fix(buggy, case["report"], "--test", test, *flags, *model.flags)
            model.stop()
        note = f"{result['iterations']} turns, first request {model.sizes[:1]} bytes"
        print(f"| {case['id']} | {result['status']} | {seconds:.0f} s | {note} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
