"""Whether the upstream fix gets through in whole projects, and what the harness costs.

    projects.py CASES_FOLDER FOLDER [ID ...]

CASES_FOLDER holds projects.json and ceiling.py, which lays the projects out under FOLDER and runs
the `devassist` that is on PATH with no flags. Each suite is then run once as its user would, with no
network, on a copy. A script supplies the fix, so this says nothing of any model.
"""

import json
import re
import statistics
import subprocess
import sys
from pathlib import Path

from common import describe_machine, report
from project_copy import copy_of, run_offline


def plain_seconds(case, project):
    with copy_of(project) as copy:
        return run_offline(re.match(r"python (-m )?\S+", case["check"])[0], project, copy)[1]


def main(cases, folder, *wanted):
    describe_machine()
    listing, rows = Path(cases, "projects.json"), []
    for case in json.loads(listing.read_bytes()):
        if wanted and case["id"] not in wanted:
            continue
        ceiling = [sys.executable, Path(cases, "ceiling.py"), listing, folder, case["id"]]
        output = subprocess.run(ceiling, stdout=subprocess.PIPE, text=True).stdout
        row = json.loads(output.splitlines()[0])
        row["plain_seconds"] = round(plain_seconds(case, Path(folder, case["id"]).resolve()), 1)
        print(json.dumps(row), flush=True)
        rows.append(row)
    right, named, shown = (
        sum(row[key] for row in rows)
        for key in ("right", "turn_1_names_the_file", "turn_1_shows_the_function")
    )
    ratio = statistics.median(row["seconds"] / row["plain_seconds"] for row in rows)
    wait = max(row["seconds_to_turn_1"] or row["seconds"] for row in rows)
    met = [
        report(
            "The upstream fix gets through", f"{right} of {len(rows)}", "all", right == len(rows)
        ),
        report("Harness time in plain runs, median", f"{ratio:.2f}", "1.2", ratio <= 1.2),
        report("Seconds to turn 1, worst", wait, "15", wait <= 15),
        report("Turn 1 names the file", named, "6 of 7", 7 * named >= 6 * len(rows)),
        report("Turn 1 shows the function", shown, "4 of 7", 7 * shown >= 4 * len(rows)),
    ]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[2:] else __doc__)
