"""Whether the first message names the faulty file and shows the faulty function.

    first_turn.py projects CASES_FOLDER WORK_FOLDER    projects.json, from the report alone
    first_turn.py reports  CASES_FOLDER WORK_FOLDER    cases.json, from the report alone
    first_turn.py failing  CASES_FOLDER WORK_FOLDER    cases.json, from its failing tests too
    first_turn.py issues   ISSUES.csv   WORK_FOLDER    SWE-bench's issues

CASES_FOLDER holds the listings and the scripts that lay them out, which they do under WORK_FOLDER
once. For `issues`, WORK_FOLDER must hold a release of each project under its repository's name;
issues of other projects are left out. Only `failing` runs any of a project's code, through
`devassist fix` and a scripted model; further arguments go to that command.
"""

import contextlib
import csv
import json
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from common import describe_machine, fix
from devassist.agent.briefing import MESSAGE_BYTES, found_sections
from devassist.project.scan import scan
from devassist.project.snapshot import Snapshot
from devassist.retrieval.definitions import definitions_of
from devassist.retrieval.excerpts import lines_shown
from devassist.retrieval.size_limit import size_of
from support.scripted import GIVE_UP, ScriptedModel


def listed(cases, listing, script, work):
    """Each case, laid out."""
    for case in json.loads((cases / listing).read_bytes()):
        case["project"] = work / case["id"]
        if not (case["project"] / ".git").exists():
            command = [sys.executable, cases / script, cases / listing, case["id"], case["project"]]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        if "fix_file" in case:
            case |= {"fix_files": [case["fix_file"]], "fix_functions": [case["fix_function"]]}
        yield case


def issues(table, work):
    """Each issue whose patch changes a function or class that the release at hand also has."""
    csv.field_size_limit(10**8)
    with table.open(newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row["instance_id"])
    for row in rows:
        project = work / row["instance_id"].partition("__")[2].rpartition("-")[0]
        path = re.search(r"(?m)^--- a/(\S+)", row["patch"])[1]
        if not (project / path).exists():
            path = re.sub("^(lib|src)/", "", path)  # As it lies in a wheel.
        if (project / path).exists():
            changed = changed_names(row["patch"])
            definitions = definitions_of(path, (project / path).read_text())
            if names := [each.name for each in definitions if each.short_name in changed]:
                case = {"id": row["instance_id"], "report": row["problem_statement"]}
                yield case | {"project": project, "fix_files": [path], "fix_functions": names}


def changed_names(patch):
    """For each changed line, the last `def` or `class` that its hunk shows above it."""
    names, current = set(), None
    for line in patch[patch.index("\n@@") :].split("\n"):
        if declared := re.match(r"(?:@@.*?@@|[ -])\s*(?:async )?(?:def|class) (\w+)", line):
            current = declared[1]
        elif re.match(r"@@|[ +-]\w", line):
            current = None
        if line.startswith(("+", "-")) and line[1:].strip() and current:
            names.add(current)
    return names


def shows_the_function(case, text):
    """Whether an excerpt has a line of a faulty definition, from the right file."""
    shown = lines_shown(text)
    return any(
        (path, line) in shown
        for path in case["fix_files"]
        for each in definitions_of(path, (case["project"] / path).read_text())
        if each.name in case["fix_functions"]
        for line in each.lines
    )


def from_reports(cases):
    """The seconds include indexing only for the first case of a project."""
    with contextlib.ExitStack() as stack:
        project = None
        for case in cases:
            if case["project"] != project:
                stack.close()
                project = case["project"]
                snapshot = Snapshot(scan(project, project, (), (), print))
                stack.callback(snapshot.close)
            began = time.process_time()
            room = max(0, MESSAGE_BYTES - size_of(case["report"]))
            sections = found_sections(snapshot, case["report"], room)
            seconds, code = time.process_time() - began, sections["Related code"]
            marks = {
                "names the file": any(path in code for path in case["fix_files"]),
                "shows the function": shows_the_function(case, code),
            }
            size = sum(map(size_of, sections.values()))
            yield case["id"], marks, f"{seconds:.2f} s of CPU, {size} bytes"


def from_failing_tests(cases, shell_command, flags):
    for case in cases:
        for request in ([case["report"]], []) if case["report"] else ([],):
            model = ScriptedModel(GIVE_UP)
            fix(case["project"], *request, "--test", shell_command(case), *flags, *model.flags)
            model.stop()
            suspects = model.briefing.partition("# Suspects\n")[2].partition("\n\n# ")[0]
            failures = model.briefing.partition("# Tests\n")[2].partition("\n\n# ")[0]
            about = "".join(request) + "\n" + failures.partition("\n")[2]
            _, alone, _ = next(from_reports([case | {"report": about}]))
            way = "with the report" if request else "with no report"
            marks = {
                f"{way}, the suspects show it": shows_the_function(case, suspects),
                f"{way}, the search alone shows it": alone["shows the function"],
                f"{way}, the message shows it": shows_the_function(case, model.briefing),
            }
            yield case["id"], marks, f"first request {model.sizes[0]} bytes"


def main(kind, source, work, *flags):
    describe_machine()
    source, work = Path(source).resolve(), Path(work).resolve()
    if kind == "projects":
        rows = from_reports(listed(source, "projects.json", "make_project.py", work))
    elif kind == "reports":
        rows = from_reports(listed(source, "cases.json", "make_case.py", work))
    elif kind == "issues":
        rows = from_reports(issues(source, work))
    elif kind == "failing":
        sys.path.insert(0, str(source))
        from make_case import shell_command

        cases = listed(source, "cases.json", "make_case.py", work)
        rows = from_failing_tests(cases, shell_command, flags)
    else:
        sys.exit(__doc__)
    met, asked = Counter(), Counter()
    for name, marks, note in rows:
        asked.update(marks.keys())
        met.update(mark for mark in marks if marks[mark])
        told = " | ".join(f"{mark}: {'yes' if marks[mark] else 'NO'}" for mark in marks)
        print(f"| {name} | {told} | {note} |", flush=True)
    for mark, count in asked.items():
        print(f"{mark}: {met[mark]} of {count}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[3:] else sys.exit(__doc__)
