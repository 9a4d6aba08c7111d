"""The project's JVM sources, and the results in the XML reports that Surefire writes."""

from __future__ import annotations

import os
import re
from collections import Counter
from typing import Any, Iterator
from xml.etree import ElementTree

from .report import PROJECT

SOURCE = (".java", ".kt", ".groovy", ".scala")
TEST_CLASS = re.compile(r"(^|/)src/test/(.*/)?(Test[^/]*|[^/]*(Tests?|TestCase))\.\w+$")
FRAME = re.compile(r"(?m)^(\s*at (?:\S*/)?([\w.$]+)\.[^.(]+\()[\w$]+\.\w+(?=:\d)")
PLUMBING = re.compile(
    r"(?m)^\s*at (\S*/)?(org\.junit|org\.testng|org\.apache\.maven|jdk\.internal|sun\.reflect"
    r"|java\.lang\.reflect|java\.util\.(stream|ArrayList\.forEach|Spliterator|Iterator)).*\n?"
)


def walk() -> Iterator[str]:
    """The project's files, by relative path."""
    for folder, folders, names in os.walk(PROJECT):
        folders[:] = sorted(each for each in folders if each[0] != "." and each != "node_modules")
        yield from (os.path.relpath(os.path.join(folder, name), PROJECT) for name in sorted(names))


def text_of(path: str) -> str:
    try:
        with open(os.path.join(PROJECT, path), encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def report_times() -> dict[str, int]:
    """When each report was written, so that one from an earlier run is never counted."""
    paths = (path for path in walk() if re.search(r"(^|/)TEST-[^/]*\.xml$", path))
    # Maven copies resources to these folders, and a test's own data may look like a report.
    reports = (path for path in paths if not re.search(r"(^|/)(test-)?classes/", path))
    return {path: os.lstat(os.path.join(PROJECT, path)).st_mtime_ns for path in reports}


class Sources:
    """Finds the file of a class, and the module of a file."""

    def __init__(self) -> None:
        paths = list(walk())
        self.poms = [path for path in paths if os.path.basename(path) == "pom.xml"]
        self._modules = {os.path.dirname(path) for path in self.poms}
        self.files = [p for p in paths if p.endswith(SOURCE) and not self._is_built(p)]
        self.tests = [path for path in self.files if TEST_CLASS.search(path)]
        """Those that Surefire runs by default."""
        self._by_name: dict[str, list[str]] = {}
        for path in self.files:
            self._by_name.setdefault(_stem(path), []).append(path)

    def _is_built(self, path: str) -> bool:
        return path.startswith(os.path.join(self.module_of(path), "target/"))

    def module_of(self, path: str) -> str:
        folder = os.path.dirname(path)
        return folder if not folder or folder in self._modules else self.module_of(folder)

    def class_of(self, path: str) -> str:
        """The full name of the class that a file is named after."""
        package = re.search(r"(?m)^\W*package\s+([\w.]+)", text_of(path))
        return f"{package[1]}.{_stem(path)}" if package else _stem(path)

    def file_of(self, name: str, module: str, look_inside: bool = False) -> str:
        """The source of a class, in this module if it can be; empty for a library's."""
        outer = name.partition("$")[0]
        package, _, simple = outer.rpartition(".")
        found = [path for path in self._by_name.get(simple, ()) if self.class_of(path) == outer]
        if look_inside and not found:  # A file may hold classes beside the one of its name.
            folder, defines = package.replace(".", "/"), rf"\bclass {re.escape(simple)}\b"
            near = (path for path in self.files if os.path.dirname(path).endswith(folder))
            found = [path for path in near if re.search(defines, text_of(path))]
        return min(found, key=lambda path: self.module_of(path) != module, default="")

    def results_in(self, report: str) -> Iterator[dict[str, Any]]:
        """The fields of each result in a report. Raises `ParseError` if it was cut short."""
        suite, module = (
            ElementTree.parse(os.path.join(PROJECT, report)).getroot(),
            self.module_of(report),
        )
        seen: Counter[str] = Counter()
        files: dict[str, str] = {}
        for case in suite.iter("testcase"):
            owner, name = case.get("classname", ""), case.get("name", "")
            if owner not in files:
                # With phrased names, only the report's own name tells the class.
                by_report = _stem(report)[len("TEST-") :].partition("-")[0]
                files[owner] = self.file_of(owner, module, True) or self.file_of(by_report, module)
            file = files[owner]
            inner = re.sub(rf"^(.*\.)?{re.escape(_stem(file))}(\$|$)", "", owner) if file else owner
            test = f"{file or module}::{'.'.join(filter(None, (inner, name)))}"
            seen[test] += 1
            result = {"test_id": test + (f"[{seen[test]}]" if seen[test] > 1 else ""), "file": file}
            result.update(self._ending(case, module))
            # The class could not be set up, so its tests are unknown.
            is_of_class = name in ("", owner, "initializationError")
            if is_of_class and file and result["outcome"] == "failed":
                result.update(test_id=file, covers=file)
            yield result

    def _ending(self, case: ElementTree.Element, module: str) -> dict[str, str]:
        problem = next((each for each in case if each.tag in ("failure", "error")), None)
        if problem is None:
            skip = case.find("skipped")
            if skip is None:
                return {"outcome": "passed"}
            return {"outcome": "skipped", "message": skip.get("message", "")}
        files = []

        def locate(frame: re.Match[str]) -> str:
            files.append(self.file_of(frame[2], module))
            return frame[1] + files[-1] if files[-1] else frame[0]

        detail = FRAME.sub(locate, PLUMBING.sub("", problem.text or "")).strip()
        message = ": ".join(filter(None, (problem.get("type"), problem.get("message"))))
        origin = next(filter(None, files), "")
        return {"outcome": "failed", "message": message, "detail": detail, "origin": origin}


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]
