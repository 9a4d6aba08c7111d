"""Stands in for `mvn` and `mvnw`: runs Maven offline, and reports what Surefire wrote."""

from __future__ import annotations

import glob
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from xml.etree.ElementTree import ParseError

from .report import emit, emit_result, ownership, plan, relative
from .selection import is_wanted, need_not_load
from .surefire import Sources, report_times, text_of

RUNS_TESTS = re.compile(r"test|package|integration-test|verify|install|.*surefire.*:test(@.*)?")
SKIPS_TESTS = re.compile(r"-D(skipTests|maven\.test\.skip)(=true)?")
FLAGS = (
    *("--offline", "--batch-mode", "--fail-at-end", "-Dmaven.test.failure.ignore=true"),
    *("-Dsurefire.skipAfterFailureCount=0", "-DtrimStackTrace=false"),
    "-Dmaven.build.cache.enabled=false",
)
REPLACED = ("-ff", "--fail-fast", "-fn", "--fail-never")
COLOUR = re.compile(r"\x1b\[[\d;]*m")
NOT_DOWNLOADED = re.compile(r"(?m)^\[(?:ERROR|FATAL)\] +(.* in offline mode.*)")
UNFIT_JDK = re.compile(
    r"(?m)^(?:\[ERROR\].*(invalid (?:target|source) release.*|release version \d+ not supported"
    r"|(?:Source|Target) option \d+ is no longer supported|No compiler is provided"
    r"|requires Maven version.*)|(The JAVA_HOME environment variable.*))"
)
FAILED_GOAL = re.compile(r"(?m)^\[ERROR\] Failed to execute goal (.*)")
OF_TESTS = re.compile(r"(surefire|failsafe)-plugin.*There (are|was a) test failure")
OF_COMPILER = re.compile(r":(compile|testCompile|test-compile) .*Compilation failure")
COMPILE_ERROR = re.compile(
    r"(?m)^\[ERROR\] (/.*?\.(?:java|kt)): ?[\[(](\d+), ?(\d+)[\])] (.*(?:\n  .*)*)"
)
CRASH = re.compile(
    r"(?m)^\[ERROR\].*(The forked VM terminated|There was an error in the forked"
    r"|There was a timeout).*"
)
CRASHED_TESTS = re.compile(r"Crashed tests:\n((?:(?:\[ERROR\] )?[\w.$]+\n)+)")


class Build:
    """One Maven command of the user's, with the further runs that a crash makes necessary."""

    def __init__(self, maven: str, arguments: list[str]) -> None:
        self._line = [maven, *(each for each in arguments if each not in REPLACED), *FLAGS]
        self._sources = Sources()
        self._results: list[dict[str, str]] = []
        named = [after for flag, after in zip(arguments, arguments[1:]) if flag in ("-f", "--file")]
        top = os.path.abspath(named[0] if named else ".")
        self._top = os.path.join(relative(top if os.path.isdir(top) else os.path.dirname(top)), "")

    def run(self) -> int:
        """Run the selected tests. The exit code tells only of what no reported failure explains."""
        sources = self._sources
        if plan["files"] is not None and all(map(need_not_load, sources.files)):
            emit("collected", tests={})
            return 0
        left_out = set(filter(need_not_load, sources.tests))
        while True:
            output, code, is_readable = self._start(left_out)
            lack = _what_is_lacking(output) if code else ""
            if lack:
                return _cannot_start(lack)
            crashed = self._note_crashes(output) - left_out
            if not crashed:
                break
            # The classes after it had no turn.
            left_out |= crashed | {result["file"] for result in self._results}
        goals = FAILED_GOAL.findall(output)
        is_explained = all(OF_TESTS.search(goal) or OF_COMPILER.search(goal) for goal in goals)
        is_explained = bool(goals) and self._note_unbuilt(output, goals) and is_explained
        has_failures = self._report()
        if CRASH.search(output) or not is_readable:  # Maven may ignore these with the failures.
            return code or 1
        return 0 if is_explained and has_failures else code

    def _start(self, left_out: set[str]) -> tuple[str, int, bool]:
        """Run Maven once. Returns its output, its exit code, and whether each report was whole."""
        before, lines, is_readable = report_times(), [], True
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as excludes:
            # Unlike -Dtest, this keeps the project's own includes and excludes.
            excludes.write("\n".join(self._patterns(left_out)))
            excludes.flush()
            narrowing = [f"-Dsurefire.excludesFile={excludes.name}"] if left_out else []
            with subprocess.Popen(
                [*self._line, *narrowing],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            ) as process:
                for line in process.stdout or ():
                    sys.stdout.write(line)
                    sys.stdout.flush()
                    lines.append(COLOUR.sub("", line))
        for report, time in report_times().items():
            try:
                if before.get(report) != time:
                    self._results += self._sources.results_in(report)
            except ParseError:
                is_readable = False
        return "".join(lines), process.returncode, is_readable

    def _patterns(self, left_out: set[str]) -> list[str]:
        """Surefire's patterns for these files, but for a class whose namesake is to run."""
        sources = self._sources
        if not left_out:
            return []
        classes = {path: sources.class_of(path) for path in sources.tests}
        kept = {name for path, name in classes.items() if path not in left_out}
        patterns = [f"{name.replace('.', '/')}.java" for name in {*classes.values()} - kept]
        # Any pattern replaces the default one, which is for nested classes.
        has_its_own = any("<exclude>" in text_of(pom) for pom in sources.poms)
        return patterns if has_its_own else [*patterns, "**/*$*"]

    def _note_crashes(self, output: str) -> set[str]:
        """Fail each class that ended its JVM, and return their files."""
        names = re.findall(r"(?m)([\w.$]+)$", "".join(CRASHED_TESTS.findall(output)))
        files = {self._sources.file_of(name, "", True) for name in names} - {""}
        for file in sorted(files):
            self._fail(file, "ended the test process", output[-1500:])
        return files

    def _note_unbuilt(self, output: str, goals: list[str]) -> bool:
        """Fail the test files that Maven never got to. False if none stands for some error."""
        sources = self._sources
        if not any(OF_COMPILER.search(goal) or OF_TESTS.search(goal) for goal in goals):
            return False
        errors = {
            f"{relative(path)}:{line}:{column}: {words}": relative(path)
            for path, line, column, words in reversed(COMPILE_ERROR.findall(output))
        }
        firsts = {error.partition("\n")[0]: error for error in errors}  # Maven says each twice.
        said = list(reversed(list(firsts.values()))) or goals
        tested = {sources.module_of(result["file"]) for result in self._results}
        unbuilt = [
            path
            for path in sources.tests
            if path.startswith(self._top) and sources.module_of(path) not in tested
        ]
        for path in unbuilt:
            module = sources.module_of(path)
            own = [e for e in said if sources.module_of(errors.get(e, "")) == module] or said
            self._fail(path, own[0].partition("\n")[0], "\n".join(own), errors.get(own[0], ""))
        return {*map(sources.module_of, errors.values())} <= {*map(sources.module_of, unbuilt)}

    def _fail(self, file: str, message: str, detail: str, origin: str = "") -> None:
        result = {"test_id": file, "outcome": "failed", "file": file, "covers": file}
        self._results.append({**result, "message": message, "detail": detail, "origin": origin})

    def _report(self) -> bool:
        """Send the selected results, and return whether any is a failure."""
        results = [
            each
            for each in self._results
            if is_wanted(each["test_id"], each["file"])
            or ("covers" in each and not need_not_load(each["file"]))
        ]
        unloaded = {each["file"] for each in self._results if "covers" in each}
        loaded = [p for p in self._sources.tests if p not in unloaded and not need_not_load(p)]
        tests = {each["test_id"]: each["file"] for each in results if "covers" not in each}
        emit("collected", tests=tests, modules=loaded if self._results else [])
        for each in results:
            # Surefire cannot list tests but by running them.
            if "covers" in each or not plan["list_only"]:
                emit_result(**each, reached=None)
        return any(each["outcome"] == "failed" for each in results)


def _what_is_lacking(output: str) -> str:
    """What Maven says that the machine lacks, if anything."""
    found = UNFIT_JDK.search(output)
    if found:
        return f"this JDK or Maven cannot build the project ({found[1] or found[2]})"
    found = NOT_DOWNLOADED.search(output)
    if found:
        return f"an artifact is not downloaded; run Maven once with the network ({found[1][:250]})"
    return ""


def _cannot_start(why: str) -> int:
    sys.stderr.write(f"error: {why}\n")
    return 127


def _maven_for(program: str) -> str | None:
    """The Maven to run. `mvnw` would download one, so take what it once did, or else the PATH's."""
    if os.path.basename(program) != "mvnw":
        return program
    folder = os.path.abspath(os.path.dirname(program))
    properties = text_of(os.path.join(folder, ".mvn/wrapper/maven-wrapper.properties"))
    home = os.environ.get("MAVEN_USER_HOME") or os.path.expanduser("~/.m2")
    for name in re.findall(r"(?m)^distributionUrl.*(apache-maven-[^/]*)-bin\.", properties):
        for pattern in (f"{name}/*/bin/mvn", f"{name}-bin/*/*/bin/mvn"):
            for found in glob.glob(f"{glob.escape(home)}/wrapper/dists/{pattern}"):
                return found
    wrappers = os.environ.get("DEVASSIST_WRAPPERS")
    return shutil.which("mvn", path=":".join(p for p in os.get_exec_path() if p != wrappers))


def main(line: list[str]) -> int:
    """Run the command line, reporting on it if it runs tests."""
    maven, arguments = _maven_for(line[0]), line[1:]
    if not maven:
        return _cannot_start("Maven is not installed; run ./mvnw once with the network")
    if not any(map(RUNS_TESTS.fullmatch, arguments)) or any(map(SKIPS_TESTS.fullmatch, arguments)):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it.
        os.execv(maven, [maven, *arguments])
    ownership.take("maven")
    code = Build(maven, arguments).run()
    if code != 127:
        emit("failures_withheld")
    return code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
