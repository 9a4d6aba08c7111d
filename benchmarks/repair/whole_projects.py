"""Bugs as their users have them: a whole project, a report in words and no failing test."""

import json
import shutil
import subprocess
import sys

from workshop import git

from project_copy import copy_of, run_offline

CHECK_SECONDS = 900


def project_bugs(workshop):
    for case in json.loads((workshop.folder / "projects.json").read_bytes()):
        yield {
            "name": case["id"],
            "group": "projects",
            "library": case["package"],
            "split": None,
            "kind": "whole project",
            "request": case["report"],
            **{key: case[key] for key in ("check", "test_files", "changes_existing_test")},
        }


def folders(workshop, bug):
    """Where the project is kept, and where the fixed release's files are."""
    project = workshop.cache / "projects" / bug["name"]
    return project, project.with_name(f"{project.name}.upstream")


def laid_out(workshop, bug):
    """The project. Before a model is paid, its check must pass with the upstream fix."""
    project, upstream = folders(workshop, bug)
    if not (ready := project.with_name(f"{project.name}.ready")).exists():
        maker = [sys.executable, workshop.folder / "make_project.py"]
        maker += [workshop.folder / "projects.json", bug["name"]]
        shutil.rmtree(project, ignore_errors=True)
        subprocess.run([*maker, project], check=True)
        subprocess.run([*maker, upstream, "--upstream"], check=True)
        with copy_of(project) as copy:
            shutil.copytree(upstream, copy, dirs_exist_ok=True)
            done, _ = run_offline(bug["check"], project, copy, CHECK_SECONDS)
        if done.returncode:
            output = done.stdout.decode(errors="replace")[-500:]
            raise RuntimeError(f"its check fails here even with the upstream fix: {output}")
        ready.touch()
    return project


def is_delivered(bug, row):
    """Whether the patch was proven. One that must change what a test expects waits instead."""
    rightly_waits = bug["changes_existing_test"] and row["reason"] == "tests_changed"
    return row["status"] == "fixed" or rightly_waits


def verdict(workshop, bug, patch):
    """`confirmed` if the patch passes the check, with the fixed release's tests. Else `wrong`."""
    project, upstream = folders(workshop, bug)
    with copy_of(project) as copy:
        git(copy, "apply", text=patch.encode())
        for name in bug["test_files"]:
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (copy / name).unlink(missing_ok=True)  # The patch may have made it a link.
            shutil.copyfile(upstream / name, copy / name)
        try:
            done, _ = run_offline(bug["check"], project, copy, CHECK_SECONDS)
        except subprocess.TimeoutExpired:
            return "wrong"
    return "wrong" if done.returncode else "confirmed"
