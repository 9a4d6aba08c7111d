"""The runner for pytest."""

import posixpath
import re
import shlex

from devassist import ProjectView, SuiteCommand

from .python import (
    PYTEST_SETTINGS,
    PythonRunner,
    files_with_doctests,
    is_installed,
    needs_manage_py,
    runnable,
    with_sources,
)

PLAIN = "python -m pytest"
SECTION = re.compile(r"(?m)^\[(tool[.:])?pytest[\].]")
SETTINGS_FILE = re.compile(r"conftest\.py|\.?pytest\.(ini|toml)")
CHECKS_MORE = re.compile(r" (--doctest-|-W ?error|--cov\b)|^(?!cd ).* && ")
# These change what is printed or measured, not what is tested, and may need a plugin.
VALUE = r"(=?[^-\s&]\S*| [^-\s&]\S*)?"
COSMETIC = re.compile(
    r" (-[vqsxl]+|-r\w+|--(verbose|quiet|showlocals)"
    rf"|(-n|--(tb|color|durations|junit-?xml|maxfail|numprocesses|dist)){VALUE})(?= |$)"
)
COVERAGE = re.compile(rf" (--(cov-(branch|append)|no-cov)|--cov[\w-]*{VALUE})(?= |$)")
TESTPATHS = re.compile(r"(?m)^testpaths *=(.*(\n[ \t].*)*)")
COVERAGE_GATE = re.compile(r"fail[-_]under *[= ] *[1-9]")


class PytestRunner(PythonRunner):
    """Finds the pytest command, preferring a declared one that checks more than the tests."""

    name = "pytest"
    priority = -10

    def detect(self, project: ProjectView) -> list[SuiteCommand]:
        """The declared commands that check more, then plain pytest, then the other declared ones."""
        if not is_installed("pytest", project):
            return []
        declared = [
            SuiteCommand(_essentials(each.command, project), each.source)
            for each in runnable(project)
            if " -m pytest" in each.command
        ]
        if needs_manage_py(project):
            return with_sources([each for each in declared if each.command != PLAIN], project)
        settings = [name for name in PYTEST_SETTINGS if SECTION.search(project.text(name))]
        guess = SuiteCommand(PLAIN, is_fallback=True)
        if settings:
            guess = SuiteCommand(PLAIN, settings[0])
        elif len(declared) > 1:  # Each runs a part, and together they may well run it all.
            guess = SuiteCommand(PLAIN)
        stricter = [each for each in declared if CHECKS_MORE.search(each.command)]
        if settings:  # Then plain pytest is the project's too, and its tests must not be lost.
            stricter = [_with_all_tests(each, project, settings[0]) for each in stricter]
        commands = [*stricter, guess, *declared]
        if files := files_with_doctests(project):
            doctests = f"{PLAIN} --doctest-modules {shlex.join(files)}"
            commands.append(SuiteCommand(doctests, is_fallback=True))
        return with_sources(commands, project)

    def is_settings_file(self, path: str) -> bool:
        return SETTINGS_FILE.fullmatch(posixpath.basename(path).lower()) is not None


def _with_all_tests(declared: SuiteCommand, project: ProjectView, settings: str) -> SuiteCommand:
    """The command, with plain pytest after it if it names only some of that one's test files."""

    def files_under(text: str) -> set[str]:
        places = [posixpath.normpath(word) + "/" for word in re.findall(r"[\w./-]+", text)]
        return {file for file in project.test_files if f"{file}/".startswith(tuple(places))}

    steps = [
        step.partition(" -m pytest")[2]
        for step in declared.command.split(" && ")
        if " -m pytest" in step
    ]
    named = [files_under(arguments) for arguments in steps]
    testpaths = TESTPATHS.search(project.text(settings))
    usual = files_under(testpaths[1]) if testpaths else {*project.test_files}
    if not all(named) or usual <= set().union(*named) or declared.command.startswith("cd "):
        return declared
    return SuiteCommand(f"{declared.command} && {PLAIN}", declared.source)


def _essentials(command: str, project: ProjectView) -> str:
    """The command without pytest's cosmetic options. Coverage stays if it is a gate."""
    settings = [project.text(name) for name in (*PYTEST_SETTINGS, ".coveragerc")]
    is_gated = any(map(COVERAGE_GATE.search, [command, *settings]))
    steps = []
    for step in command.split(" && "):
        if PLAIN in step:
            step = COSMETIC.sub("", step)
            if not (is_gated and is_installed("pytest_cov", project)):
                step = COVERAGE.sub("", step)
        steps.append(step)
    return " && ".join(steps)
