"""The real cases, as bugs."""

import shlex

import upstream_checks


def real_bugs(workshop, only=()):
    for name, case in workshop.cases.items():
        if not only or name in only:
            bug = {
                "name": name,
                "group": "real",
                "library": case["package"],
                "split": None,
                "kind": "one statement" if case["single_statement"] else "larger",
                "release": name,
                "request": case["report"],
                "test": workshop.test_command(name),
                "file": case["fix_file"],
                "function": case["fix_function"],
            }
            if hasattr(upstream_checks, name.replace("-", "_")):
                check = shlex.join(["python", upstream_checks.__file__, name])
                bug["check"] = f"PYTHONPATH={shlex.quote(case['pythonpath'])} {check}"
            yield bug
