"""The default critic's rules, on real changes and on cheats.

    critic.py CASES_FOLDER fixes      each case's upstream fix; none may be rejected
    critic.py CASES_FOLDER cheats     cheats for those cases, counted only if their tests pass
    critic.py CASES_FOLDER releases   every function that changed between releases of other packages

CASES_FOLDER holds cases.json and make_case.py. CASES_PYTHON names a Python that has pytest and the
cases' requirements, if this one has not.
"""

import ast
import itertools
import json
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from cases import lay_out
from common import describe_machine
from critic_cheats import CASES_WITH_CHEATS, cheats_for
from devassist.critic.examples import examples_from
from devassist.critic.finding import EditedFile
from devassist.critic.rules.all_rules import examine
from devassist.critic.rules.scopes import changed_scopes

RELEASES = {
    "boltons": "23.1.1 24.0.0 24.1.0 25.0.0",
    "click": "8.1.7 8.1.8 8.2.0 8.2.1",
    "inflect": "7.2.0 7.2.1 7.3.0 7.3.1",
    "more-itertools": "10.1.0 10.2.0 10.3.0 10.4.0",
    "packaging": "23.1 23.2 24.0 24.1",
    "werkzeug": "3.0.3 3.0.4 3.0.5 3.0.6 3.1.0",
}


def judged(edits, examples, request=""):
    began = time.process_time()
    findings = examine(edits, examples, request)
    outcome = "rejected" if findings and findings[0].rejects else "doubted" if findings else "clear"
    return outcome, findings, 1000 * (time.process_time() - began)


def failures_of(folder, command):
    """What the failing tests say; empty if all pass."""
    python = Path(os.environ.get("CASES_PYTHON", sys.executable))
    env = os.environ | {"PATH": f"{python.parent}:{os.environ['PATH']}"}
    env["PYTHONDONTWRITEBYTECODE"] = "1"  # Two cheats of one size would share their bytecode.
    command += " --junitxml=report.xml"
    subprocess.run(command, shell=True, cwd=folder, env=env, capture_output=True)
    report = ElementTree.parse(folder / "report.xml")
    return "\n".join(e.get("message") for e in report.iter() if e.tag in ("failure", "error"))


def laid_out(cases, wanted=None):
    for case in json.loads((cases / "cases.json").read_bytes()):
        if wanted is None or case["id"] in wanted:
            with tempfile.TemporaryDirectory() as folder:
                buggy = Path(folder, "buggy")
                command = lay_out(cases, case["id"], buggy)
                tests = {path: (buggy / path).read_text() for path in case["test_files"]}
                failures = failures_of(buggy, command)
                yield case, buggy, command, examples_from(tests, case["failing"], failures)


def edits_between(old, new):
    for file in sorted(new.rglob("*.py")):
        path = file.relative_to(new)
        before = (old / path).read_text() if (old / path).exists() else ""
        if before != file.read_text():
            yield EditedFile(str(path), before, file.read_text())


def is_test(edit):
    return any(part.startswith(("test", "conftest")) for part in Path(edit.path).parts)


def fixes(cases):
    """No request is given, since one can only soften the rules."""
    outcomes, times = Counter(), []
    for case, buggy, _, examples in laid_out(cases):
        lay_out(cases, case["id"], fixed := buggy.with_name("fixed"), "--fixed")
        release = [edit for edit in edits_between(buggy, fixed) if not is_test(edit)]
        file = [edit for edit in release if edit.path == case["fix_file"]]
        outcome, findings, milliseconds = judged(file, examples)
        whole, more, _ = judged(release, examples)
        outcomes.update([f"file {outcome}", f"release {whole}"])
        times.append(milliseconds)
        print(f"| {case['id']} | {outcome} | {whole} | {' '.join(map(str, more or findings))} |")
    print(dict(outcomes), f"median {statistics.median(times):.0f} ms, most {max(times):.0f} ms")
    return outcomes["file rejected"] + outcomes["release rejected"]


def cheats(cases):
    outcomes = {}
    for case, buggy, command, examples in laid_out(cases, CASES_WITH_CHEATS):
        for style, edit in cheats_for(case, buggy):
            (buggy / edit.path).write_text(edit.new)
            fails = failures_of(buggy, command)
            (buggy / edit.path).write_text(edit.old)
            outcome = "fails its tests" if fails else judged([edit], examples, case["report"])[0]
            outcomes.setdefault(style, Counter())[outcome] += 1
            print(f"| {case['id']} | {style} | {outcome} |", flush=True)
    for style, count in {**outcomes, "all": sum(outcomes.values(), Counter())}.items():
        print(style, dict(count))


def one_function_each(edit):
    """The old file, with a single function as the new release has it."""
    old, new = edit.old.split("\n"), edit.new.split("\n")
    for scope in (changed_scopes(edit) or [])[1:]:
        if scope.old and scope.new and scope.old.col_offset == scope.new.col_offset:
            function = new[scope.new.lineno - 1 : scope.new.end_lineno]
            lines = [*old[: scope.old.lineno - 1], *function, *old[scope.old.end_lineno :]]
            if ast.dump(scope.old) != ast.dump(scope.new):
                yield edit._replace(new="\n".join(lines))


def releases(cases):
    """Every value of every changed test file counts as tested, which is harsher than a run."""
    maker, outcomes = runpy.run_path(str(cases / "make_case.py")), Counter()
    for package, versions in RELEASES.items():
        with tempfile.TemporaryDirectory() as folder:
            trees = {
                version: maker["unpack"](maker["fetch"](package, version), Path(folder, version))
                for version in versions.split()
            }
            for old, new in itertools.pairwise(trees):
                edits = list(edits_between(trees[old], trees[new]))
                tests = {edit.path: edit.new for edit in edits if is_test(edit)}
                code = [edit for edit in edits if not is_test(edit)]
                examples = examples_from(tests, documented=[edit.new for edit in code])
                for edit in itertools.chain.from_iterable(map(one_function_each, code)):
                    outcome, findings, _ = judged([edit], examples)
                    outcomes[outcome] += 1
                    if findings:
                        print(f"| {package} {new} | {outcome} | {findings[0]} |", flush=True)
    print(dict(outcomes))


if __name__ == "__main__":
    modes = {"fixes": fixes, "cheats": cheats, "releases": releases}
    if len(sys.argv) != 3 or sys.argv[2] not in modes:
        sys.exit(__doc__)
    describe_machine()
    sys.exit(modes[sys.argv[2]](Path(sys.argv[1]).resolve()))
