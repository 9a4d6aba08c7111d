"""Telling a failure that the sandbox or the environment causes from a bug."""

import difflib
import functools
import os
import posixpath
import re
import shutil
import sys

from devassist_sandbox import SandboxSpec

from ..project.patch import Patch
from ..project.snapshot import Snapshot
from ..runners.outcomes import COMMAND, CaseResult, SuiteRun
from ..settings.files import dotenv_in
from ..text import clip

DATABASE = re.compile(
    r"connection to server (at|on socket) .* failed|could not connect to server|connection is bad"
    r"|could not translate host name|failed to resolve host"
    r"|Can't connect to (local )?(MySQL|server)|ServerSelectionTimeoutError"
    r"|Error -?\d+ connecting to"
)
# With the system's own error numbers, which an exception made up by a test seldom has.
NETWORK = re.compile(
    r"\[Errno (-2|-3|-5|99|101|111|113)\]|\b(ECONNREFUSED|ENETUNREACH|ENOTFOUND|EAI_AGAIN)\b"
    r"|Could not resolve host|Temporary failure in name resolution"
)
SERVES = re.compile(r"\.(bind|listen)\(|(create|start|make)_server|(HTTP|TCP)Server\(")
GIT = re.compile(r"not a git repository|InvalidGitRepositoryError|was unable to detect version")
ABSENT = re.compile(r"No such file|not found|does not exist|ENOENT")
MISSING_MODULE = re.compile(
    r"No module named '?([\w.]+)|Cannot find (?:module|package) '([\w@][^']*)"
)
CANNOT_START = re.compile(
    r"^(/bin/)?(ba)?sh: .*(not found|No such file|Permission denied|Syntax error).*"
    r"|^make.*: (.*No such file or directory|.*No rule to make target|.*No targets).*"
    r"|^\S*python\S*: can't open file.*|^npm (error|ERR!) (Missing script|enoent).*"
    r"|^\S+( \w+)?: error: (unrecognized arguments|the following arguments are required"
    r"|no such option|argument ).*|^Unknown command: .*",
    re.MULTILINE,
)
DEPENDENCY_LISTS = re.compile(r"(.*/)?(requirements.*\.(txt|in)|pyproject\.toml|setup\.(py|cfg))")


class Obstacles:
    def __init__(self, snapshot: Snapshot, spec: SandboxSpec) -> None:
        self._snapshot, self._spec = snapshot, spec

    def withheld_from(self, case: CaseResult) -> str | None:
        """What the test lacks, with the flag that helps; None if it may be a bug."""
        said = case.detail if case.id == COMMAND else case.message
        is_open = self._spec.host_network
        if DATABASE.search(said):
            flags = "start it" if is_open else "start it with --setup CMD, or pass --network host"
            return f"a database: {flags}"
        if NETWORK.search(said) and not self._is_its_own_doing(case, said):
            return "a service: start it" if is_open else "the network: pass --network host"
        if GIT.search(case.detail) and os.path.exists(self._snapshot.root / ".git"):
            return f"the git history: pass --mount {self._snapshot.root / '.git'}"
        if module := self.missing_dependency(case):
            return f"the module {module}: {self.how_to_install}"
        return self._absent_file(said) or self._absent_variable(case, said)

    def need_of(self, case: CaseResult, patch: Patch) -> str | None:
        """What blocks the test, unless it is a module that the patch itself brought in."""
        module = (self.missing_dependency(case) or "").encode()
        is_the_patchs = module and any(
            after and module in after.content and not (before and module in before.content)
            for _, before, after in patch
        )
        return None if is_the_patchs else self.withheld_from(case)

    @property
    def how_to_install(self) -> str:
        if self._spec.image or self._spec.build_image:
            return "declare it as a dependency, and pass --build-image"
        return "install it in the project's .venv, or name an environment with --python"

    def _is_its_own_doing(self, case: CaseResult, said: str) -> bool:
        """A mock's error, a logged one, or a refusal by a server that the test itself starts."""
        if "/mock.py" in case.detail or (case.id == COMMAND and "AssertionError" in said):
            return True
        files = (case.file, posixpath.join(posixpath.dirname(case.file), "conftest.py"))
        serves = SERVES.search("".join(map(self._snapshot.text, files)))
        return bool(serves and re.search(r"Errno 111|ECONNREFUSED", said))

    def _absent_file(self, said: str) -> str | None:
        if not ABSENT.search(said):
            return None
        for path in self._snapshot.withheld:
            if re.search(rf"[/'\" ]{re.escape(posixpath.basename(path))}($|[/'\": ])", said):
                return f"{path}: pass --mount {path}"
        program = re.search(r"No such file or directory: '([\w.+-]+)'", said)
        if program and "FileNotFoundError" in said:
            found = shutil.which(program[1])
            if found and not os.path.realpath(found).startswith("/usr/"):
                return f"{found}: pass --mount for its installation"
        return None

    def _absent_variable(self, case: CaseResult, said: str) -> str | None:
        if not re.search(r"environ|getenv|process\.env|decouple|\benv\(", case.detail):
            return None
        complains = re.search(r"KeyError|environ|not (set|found)|[Mm]issing|required", said)
        for name in re.findall(r"\b[A-Z][A-Z0-9_]{2,}\b", said):
            is_set = name in self._dotenv_names or name in os.environ
            if is_set and complains and name not in self._spec.env:
                return f"${name}: pass --env {name}"
        return None

    @functools.cached_property
    def _dotenv_names(self) -> set[str]:
        files = [p for p in self._snapshot.withheld if ".env" in posixpath.basename(p)]
        return {name for file in files for name in dotenv_in(self._snapshot.project, file)}

    def missing_dependency(self, case: CaseResult) -> str | None:
        """A module that is not the project's own, nor a slip in typing one's name."""
        match = MISSING_MODULE.search(case.detail if case.id == COMMAND else case.message)
        if not match:
            return None
        if match[2]:
            return match[2]
        top = match[1].split(".")[0]
        if top in sys.stdlib_module_names:  # Absent from the project's version or build of Python.
            return None if "." in match[1] else top
        if top in self._own_modules:
            return None
        lists = filter(DEPENDENCY_LISTS.fullmatch, self._snapshot.paths)
        declared = " ".join(map(self._snapshot.text, lists)).lower().replace("-", "_")
        if re.search(rf"\b{top.lower()}\b", declared):
            return top
        # Undeclared, and imported while running: as likely a stale name as an optional extra.
        if case.covers is None and case.origin != case.file:
            return None
        typed_wrong = (sorted(top) == sorted(name) for name in sys.stdlib_module_names)
        is_slip = any(typed_wrong) or difflib.get_close_matches(top, self._own_modules, 1, 0.85)
        return None if is_slip else top

    @functools.cached_property
    def _own_modules(self) -> set[str]:
        sources = (path for path in self._snapshot.paths if path.endswith(".py"))
        parts = {part for path in sources for part in path.removesuffix(".py").split("/")}
        return {part for part in parts if not part.startswith("test_")}

    def why_nothing_can_start(self, run: SuiteRun) -> str | None:
        command = run.results.get(COMMAND)
        if not command or command.outcome != "failed" or len(run.results) > 1:
            return None
        if run.runner == "pytest" or run.exit_code in (126, 127):
            lines = run.output.strip().splitlines() or [command.message]
            errors = [line for line in lines if re.search(r"(?i)error\b|warning:|not found", line)]
            return clip((errors or lines)[-1].strip(), 400)
        match = CANNOT_START.search(run.output)
        return match[0] if match else None
