"""The packages of a `go test` command and their tests, as `go list` gives them with no build."""

from __future__ import annotations

import json
import os
import re
import subprocess
from typing import Any, Iterator

from .go_command import GoTest
from .report import PROJECT, relative

FIELDS = "ImportPath,Name,Dir,ForTest,GoFiles,TestGoFiles,XTestGoFiles,Deps,Error,DepsErrors"
NOT_DOWNLOADED = re.compile(
    r".*(module lookup disabled|dial tcp|missing go\.sum entry|read-only file system).*"
)
UNFIT_TOOLCHAIN = re.compile(
    r".*(requires go ?>= |module requires Go |download go1|toolchain not available|requires cgo"
    r"|invalid go version|unknown directive: toolchain|C compiler .* not found|cannot find GOROOT"
    r"|(initialize|locate) build cache|build cache is required).*"
)
# A line of the main program that go generates. It leaves out examples that have no output.
ENTRY = re.compile(r'(?m)^\s*\{"((?:Test|Fuzz|Example)\w*)", (_x?test)\.')
COMMENT_OR_STRING = re.compile(
    r"""(?s)//[^\n]*|/\*.*?\*/|`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
)
PLACE = re.compile(r"(?m)(?:^|(?<=\s))((?:" + re.escape(PROJECT) + r")?[^\s:]+\.go)(?=:\d)")


class CannotStart(Exception):
    """The machine lacks something that no change to the project would supply."""


class Package:
    """One package, with its test files and the top-level tests in them."""

    def __init__(self, listed: dict[str, Any], main: dict[str, Any]) -> None:
        self.path: str = listed["ImportPath"]
        self.folder: str = listed.get("Dir", "")
        self.needs = {self.path, f"{self.path}_test"}
        self.needs.update(each.split()[0] for each in main.get("Deps", ()))
        self.files: list[str] = []
        defined: dict[tuple[str, str], str] = {}
        for alias, field in (("_test", "TestGoFiles"), ("_xtest", "XTestGoFiles")):
            for name in listed.get(field, ()):
                path = os.path.join(self.folder, name)
                self.files.append(os.path.relpath(path, PROJECT))
                functions = re.findall(r"\bfunc\s+(\w+)", COMMENT_OR_STRING.sub("", _text(path)))
                defined.update({(each, alias): self.files[-1] for each in functions})
        self.tests: dict[str, list[str]] = {}
        """Each name's file; two, if the external test package uses the name as well."""
        generated = "".join(map(_text, main.get("GoFiles", ())))
        for name, alias in ENTRY.findall(generated):
            self.tests.setdefault(name, []).append(defined.get((name, alias), self.files[0]))

    def located(self, text: str, folder: str) -> tuple[str, list[str]]:
        """The text with paths relative to the project, and the project's files that it names."""
        files: list[str] = []

        def replace(match: re.Match[str]) -> str:
            # With -trimpath, a file goes by its package's import path.
            trimmed = os.path.join(self.folder, os.path.relpath(match[1], self.path))
            for path in (os.path.join(folder, match[1]), trimmed):
                if relative(path) and os.path.isfile(os.path.normpath(path)):
                    files.append(relative(path))
                    return files[-1]
            return match[1]

        return PLACE.sub(replace, text), files


def list_packages(go: str, command: GoTest) -> list[Package] | None:
    """The command's packages; None if go refuses it for a reason that lies in the project."""
    arguments = ["list", "-e", "-test", f"-json={FIELDS}", *command.load_flags, *command.packages]
    done = subprocess.run(
        [go, *arguments], capture_output=True, encoding="utf-8", errors="replace", check=False
    )
    listed = {each["ImportPath"]: each for each in _objects(done.stdout)}
    errors = [
        error["Err"]
        for each in listed.values()
        for error in (each.get("Error"), *each.get("DepsErrors", ()))
        if error
    ]
    check_can_start("\n".join([done.stderr if done.returncode else "", *errors]))
    if done.returncode:
        return None
    mains = {f"{path}.test" for path in listed}
    return [
        Package(each, listed.get(f"{path}.test", {}))
        for path, each in listed.items()
        if not each.get("ForTest") and path not in mains
    ]


def check_can_start(complaints: str) -> None:
    """Raise `CannotStart` if go complains of the machine."""
    found = UNFIT_TOOLCHAIN.search(complaints)
    if found:
        raise CannotStart(f"this Go toolchain cannot build the project ({found[0].strip()})")
    found = NOT_DOWNLOADED.search(complaints)
    if found:
        raise CannotStart(f"a Go module is missing; run `go mod download` ({found[0].strip()})")


def _objects(text: str) -> Iterator[dict[str, Any]]:
    return map(json.loads, re.findall(r"(?ms)^\{$.*?^\}$", text))


def _text(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
