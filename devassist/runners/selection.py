"""Choosing tests: by a user's selection, by the words of a request, and by nearness to a patch."""

import posixpath
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from ..project.snapshot import Snapshot
from ..request.condenser import MORE_FAILED
from .outcomes import CaseResult

MENTION = re.compile(r"([\w./\\-]*\w\.\w+)")
TEST_NAME = re.compile(r"\b(?:[Tt]est|Example|Fuzz)[_A-Z0-9]\w*")
PASSED_LINE = re.compile(
    r"(?m)^.*(\b(PASSED|SKIPPED|XFAIL)\b.*"
    r"|--- (PASS|SKIP).*|=== (RUN|CONT|PAUSE).*|[✓✔√].*|\.\.\. ok|\.py [.sx]+ *(\[.*)?)$"
)
VARYING_ROW = re.compile(r"^[^\]]*($|\.\.\.|/|\d{5}|\d:\d)")
IMPORT_LINE = re.compile(r"(?m)^.*\b(?:import|require|include|use)\b.*")


def pattern_of(selection: str) -> str:
    """A regular expression for a test's id, or a whole part of one. `*` matches anything."""
    selection = re.sub(r"^(\./)+", "", selection.strip().rstrip("/"))
    if selection in (".", ""):
        return "^"
    middle = ".*".join(map(re.escape, selection.split("*")))
    middle = re.sub(r"\b(Test\w*)/", r"\1[/\\[]", middle)  # Go's `TestX/row` is `TestX[row]` here.
    return rf"(^|[/:.]){middle}($|[/:.\[\]])"


def is_selected(selection: str, case: CaseResult) -> bool:
    """Whether the selection names the test, or lies in what failed to load."""
    pattern = pattern_of(selection)
    if re.search(pattern, case.id) or re.search(pattern, case.file):
        return True
    return case.hides(CaseResult(selection, "failed", selection.partition("::")[0]))


def files_for(selection: str, snapshot: Snapshot, test_files: Collection[str]) -> list[str]:
    """The test files that may hold the selection: by their path, or else by a name in them."""
    pattern = pattern_of(selection.partition("::")[0])
    if by_path := [path for path in test_files if re.search(pattern, path)]:
        return by_path
    name = re.split(r"[:.]", selection.partition("[")[0])[-1]
    word = max(name.split("*"), key=len)
    return [path for path in test_files if word in snapshot.text(path)]


@dataclass(frozen=True)
class NamedTests:
    """The tests and test files that a request names, as a pasted log does."""

    request: str
    names: dict[str, frozenset[str]]
    """By file, the functions that are named; none if the whole file is meant."""

    def includes(self, case: CaseResult) -> bool:
        """Whether the request names this test, its file, or the file that failed to load."""
        if MORE_FAILED in self.request:
            return True  # Any failure may be one whose name was cut.
        if case.covers is not None:
            modules = (path.replace("/", ".") for path in self.names)
            is_module = bool(case.covers) and any(f"{case.covers}." in name for name in modules)
            return is_module or any(case.hides(CaseResult("", "failed", p)) for p in self.names)
        if case.file.endswith((".rs", ".md")) and self._names_rust_test(case):
            return True
        if (names := self.names.get(case.file)) is None:
            return len(case.id) > 12 and case.id in self.request
        function, _, row = case.id.partition("[")
        last_name = function.rpartition("::")[2]
        # A log names the rows of a table that failed. A name that is cut, or holds a path or a
        # time, may be any row's.
        rows = re.findall(rf"\b{re.escape(last_name)}\[(.*)", self.request) if row else []
        if rows and not any(n.startswith(row) or VARYING_ROW.search(n) for n in rows):
            return False
        return not names or not names.isdisjoint(re.findall(r"\w+", function))

    def _names_rust_test(self, case: CaseResult) -> bool:
        """Whether it is named as cargo names it: by its modules, or a doctest by its file and item."""
        name, is_doctest, _ = case.id.partition("::")[2].partition("doctest[")
        if is_doctest:
            item = re.escape(name.removesuffix("::"))
            pattern = rf"{re.escape(posixpath.basename(case.file))} - {item} ?\(line"
        elif "::" in name:
            pattern = rf"(?<![\w:]){re.escape(name)}(?!\w)"
        else:  # It may be an everyday word.
            pattern = rf"(test |---- |thread '){re.escape(name)}( \.\.\.| stdout|')"
        return re.search(pattern, self.request) is not None


def named_in(request: str, snapshot: Snapshot, test_files: Collection[str]) -> NamedTests:
    """Find the tests that a request names. A path may have another prefix, or none."""
    request = PASSED_LINE.sub("", request)
    mentions = {
        "/" + word.replace("\\", "/").removeprefix("./") for word in MENTION.findall(request)
    }
    base_names = {posixpath.basename(mention) for mention in mentions}
    files = [
        path
        for path in test_files
        if posixpath.basename(path) in base_names
        and any(each.endswith(f"/{path}") or f"/{path}".endswith(each) for each in mentions)
    ]
    words = set(TEST_NAME.findall(request))

    def functions_in(path: str) -> frozenset[str]:
        defined = re.findall(r"\b(\w+) ?\(", snapshot.text(path)) if words else ()
        return frozenset(words.intersection(defined))

    names = {path: functions_in(path) for path in files}
    # A function that none of the named files defines is looked for everywhere.
    words.difference_update(*names.values(), (posixpath.splitext(n)[0] for n in base_names))
    for path in test_files:
        if words and path not in names and (found := functions_in(path)):
            names[path] = found
    return NamedTests(request, names)


def nearest_files(
    changed: Iterable[str], snapshot: Snapshot, test_files: Collection[str]
) -> list[str]:
    """The test files that are named after a changed module, then those that import one."""
    modules = (path.removesuffix("/__init__.py") for path in changed)
    names = {posixpath.basename(path).partition(".")[0] for path in modules} - {""}
    if not names:
        return []
    choice = "|".join(map(re.escape, sorted(names)))
    in_path, in_import = re.compile(rf"(\b|_)({choice})(\b|_)"), re.compile(rf"\b({choice})\b")

    def imports_one(path: str) -> bool:
        text = snapshot.text(path)
        return any(name in text for name in names) and any(
            in_import.search(line) for line in IMPORT_LINE.findall(text)
        )

    namesakes = sorted(
        filter(in_path.search, test_files),
        key=lambda path: not in_path.search(posixpath.basename(path)),
    )
    return list(dict.fromkeys([*namesakes, *filter(imports_one, test_files)]))
