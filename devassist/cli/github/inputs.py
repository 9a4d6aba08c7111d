"""Turning the action's inputs, which come as variables, into the arguments of `devassist fix`."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from ...environment.interpreter import find_interpreter
from ...project.scan import repository_root
from ...util.errors import UsageError
from ...util.paths import project_at


def fix_arguments(patch_file: Path) -> list[str]:
    """The arguments for `devassist fix`. Raises `UsageError` for a bad input."""
    project = project_at(_input("path") or ".")
    # The space keeps a request that starts with a dash from being read as a flag.
    arguments = [str(project), f" {_input('request')}", "--json", f"--patch={patch_file}"]
    arguments.append(f"--model={_input('model') or 'offline'}")
    if test := _input("test"):
        arguments.append(f"--test={test}")
    if not _is_true("apply"):
        arguments.append("--check")
    more = _more_flags()
    if python := _python_of_the_job(project, more):
        arguments.append(f"--python={python}")
    return arguments + more


def _input(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper()}", "").strip()


def _is_true(name: str) -> bool:
    value = _input(name).lower() or "false"
    if value not in ("true", "false"):
        raise UsageError(f"the input {name} must be true or false, not {_input(name)!r}")
    return value == "true"


def _more_flags() -> list[str]:
    try:
        words = shlex.split(_input("args"))
    except ValueError as error:
        raise UsageError(f"the input args: {str(error).lower()}") from None
    if _gives(words, "patch"):
        raise UsageError("the input args may not hold --patch; read the output patch-file")
    return words


def _gives(words: list[str], flag: str) -> bool:
    return any(word.partition("=")[0] == f"--{flag}" for word in words)


def _python_of_the_job(project: Path, flags: list[str]) -> str | None:
    """The job's `python3`, if nothing else names an interpreter for the tests.

    Most jobs install their packages with no virtual environment, and never into ours.
    """
    for flag in ("python", "image", "build-image"):
        if _gives(flags, flag) or os.environ.get(f"DEVASSIST_{flag.upper().replace('-', '_')}"):
            return None
    if find_interpreter(project, repository_root(project), None).path != Path(sys.executable):
        return None
    return shutil.which("python3")
