"""pytest."""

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
    with_sources,
)

PLAIN = "python -m pytest"
SECTION = re.compile(r"(?m)^\[(tool[.:])?pytest[\].]")
SETTINGS_FILE = re.compile(r"conftest\.py|\.?pytest\.(ini|toml)")
CHECKS_MORE = re.compile(r" (--doctest-|-W ?error)")
# These change what is printed or measured, not what is tested, and may need a plugin.
COSMETIC = re.compile(
    r" (-[vqsxl]+|-r\w+|--(verbose|quiet|showlocals|cov-(branch|append)|no-cov)"
    r"|(-n|--(cov[\w-]*|tb|color|durations|junit-?xml|maxfail|numprocesses|dist))"
    r"(=?[^-\s]\S*| [^-\s]\S*)?)(?= |$)"
)


class PytestRunner(PythonRunner):
    name = "pytest"
    priority = -10

    def detect(self, project: ProjectView) -> list[SuiteCommand]:
        if not is_installed("pytest", project):
            return []
        declared = [
            SuiteCommand(COSMETIC.sub("", each.command), each.source)
            for each in project.declared
            if PLAIN in each.command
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
        commands = [*stricter, guess, *declared]
        if files := files_with_doctests(project):
            doctests = f"{PLAIN} --doctest-modules {shlex.join(files)}"
            commands.append(SuiteCommand(doctests, is_fallback=True))
        return with_sources(commands, project)

    def is_settings_file(self, path: str) -> bool:
        return SETTINGS_FILE.fullmatch(posixpath.basename(path).lower()) is not None
