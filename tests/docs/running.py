"""Runs a page's examples in order, in a stand-in for a clone, with no key and no network."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from docs.pages import CHECKOUT
from docs.parsing import imports_of
from support.machine import has_namespaces
from support.projects import FIXED, TESTS, lay_out


def run(examples, folder):
    files = {"project/stats.py": FIXED, "project/test_stats.py": TESTS}
    clone = lay_out(folder / "clone", files | {e.file: e.text for e in examples if e.file})
    shutil.copytree(CHECKOUT / "calculator_fixture", clone / "calculator_fixture")
    printed = ""
    if python := [as_python(e) for e in examples if e.language == "python"]:
        printed += output_of([sys.executable, "-c", "\n".join(python)], clone)
    if shell := [e.text for e in examples if e.language == "sh" and e.runs]:
        printed += output_of(["bash", "-eo", "pipefail", "-c", "".join(shell)], clone)
    lines = iter(printed.splitlines())
    for example in (e for e in examples if e.mark == "output"):
        for wanted in filter(None, map(str.strip, example.text.splitlines())):
            pattern = ".*".join(map(re.escape, wanted.split("...")))
            is_printed = any(re.fullmatch(pattern, line.strip()) for line in lines)
            assert is_printed, f"{example}: {wanted!r} is not in\n{printed}"


def as_python(example):
    """A traceback names the page's own line. Of one that cannot run, only the imports do."""
    code = example.text if example.runs else "\n".join(imports_of(example.text))
    code = "\n" * example.line + code
    return f"exec(compile({code!r}, {str(example.page)!r}, 'exec'))"


def output_of(command, folder):
    """The environment is built up, so that no key, proxy or collector comes along."""
    kept = ("DEVASSIST_HOME", "XDG_CONFIG_HOME", "VIRTUAL_ENV")
    env = {name: os.environ[name] for name in kept if name in os.environ} | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(folder.parent),
        "PYTHONPATH": str(Path(__file__).with_name("no_network")),
        "PYTHONUNBUFFERED": "1",
        "DEVASSIST_SANDBOX": "namespace" if has_namespaces() else "none",
    }
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, cwd=folder, env=env, text=True, timeout=180, **streams)
    assert done.returncode == 0, done.stdout
    return done.stdout
