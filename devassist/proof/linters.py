"""The linters and type checkers that a project configures, as gates that nobody had to name."""

import contextlib
import functools
import json
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ..project.patch import Patch
from ..project.snapshot import Snapshot
from ..runners.command_files import MAKEFILES
from ..runners.declared import WORKFLOW
from .complaints import Complaint, Locate, complaints_in
from .gate_run import Gate
from .gate_settings import GateSettings
from .protected_files import TEST_FOLDERS, TEST_NAME

Row = tuple[str, int, str, str]
"""An error's file, line, rule and message."""

ABSENT = "is not installed here"
PYTHON, SCRIPT = r".*\.pyi?", r".*\.[cm]?[jt]sx?"
SHARED_FILES = ("pyproject.toml", "setup.cfg", "package.json")
OUTPUT_OPTION = re.compile(
    r"--(output-format|output-file|format|output|pretty|cache-location)|-[fo]"
)
UNWANTED_OPTION = re.compile(
    rf"({OUTPUT_OPTION.pattern})(=.*)?|--(no-)?(fix|unsafe-fixes|show-|exit-|cache$|noEmit).*"
    r"|--(watch|diff|statistics|install-types|non-interactive|verbose|color)|-w"
)
GLOB = re.compile(r"[\w./*-]+", re.ASCII)
MYPY_ERROR = re.compile(r"(?m)^(.+?):(\d+)(?::\d+)*: error: (.*?)(?:  \[([\w-]+)\])?$")
TSC_ERROR = re.compile(r"(?m)^(\S.*?)\((\d+),\d+\): error (TS\d+): (.*)")


def _json_in(output: str) -> Any:
    """The report among a tool's warnings."""
    start = re.search(r'(?m)^(\[\s*[{\]]|\{\s*")', output)
    return json.JSONDecoder().raw_decode(output, start.start())[0] if start else []


def _ruff_errors(output: str) -> Iterator[Row]:
    for each in _json_in(output):
        yield each["filename"], each["location"]["row"], each["code"] or "", each["message"]


def _mypy_errors(output: str) -> Iterator[Row]:
    # Its JSON needs 1.11, and leaves out the errors that stop it.
    for path, line, message, rule in MYPY_ERROR.findall(output):
        yield path, int(line), rule, message


def _pyright_errors(output: str) -> Iterator[Row]:
    for each in _json_in(output)["generalDiagnostics"]:
        if each["severity"] == "error":
            line = each["range"]["start"]["line"] + 1 if "range" in each else 1
            yield each["file"], line, each.get("rule", ""), each["message"].partition("\n")[0]


def _tsc_errors(output: str) -> Iterator[Row]:
    for path, line, rule, message in TSC_ERROR.findall(output):
        yield path, int(line), rule, message


def _eslint_errors(output: str) -> Iterator[Row]:
    for file in _json_in(output):
        for each in file["messages"]:
            if each["severity"] == 2:
                yield file["filePath"], each.get("line", 1), each["ruleId"] or "", each["message"]


@dataclass(frozen=True)
class Linter:
    """How to recognise, run and read one tool."""

    name: str
    sources: str
    """A pattern for the files whose change it could mind."""
    own_files: str
    section: str
    """A pattern for its heading in a file that it shares."""
    options: str
    errors: Callable[[str], Iterator[Row]]


LINTERS = (
    Linter(
        "ruff",
        PYTHON,
        r"\.?ruff\.toml",
        r"^\[tool\.ruff\b",
        "check --no-fix --no-cache --force-exclude --output-format json",
        _ruff_errors,
    ),
    Linter(
        "eslint",
        rf"{SCRIPT}|.*\.(vue|svelte)",
        r"eslint\.config\.[cm]?[jt]s|\.eslintrc(\.\w+)?",
        r'"eslintConfig"\s*:',
        "--format json --no-error-on-unmatched-pattern",
        _eslint_errors,
    ),
    Linter("tsc", SCRIPT, r"tsconfig\.json", "(?!)", "--pretty false", _tsc_errors),
    Linter(
        "mypy",
        PYTHON,
        r"\.?mypy\.ini",
        r"^\[+(tool\.)?mypy\b",
        "--no-pretty --no-color-output --show-error-codes",
        _mypy_errors,
    ),
    Linter(
        "pyright",
        PYTHON,
        r"pyrightconfig\.json",
        r"^\[tool\.pyright\b",
        "--outputjson",
        _pyright_errors,
    ),
)


class Linters:
    """Finds the project's linters that bear on a patch, each with the scope that it is run on."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def gates_for(self, patch: Patch) -> list[Gate]:
        """A gate for each tool, and each of its settings files that governs a changed file."""
        gates: list[Gate] = []
        for linter in LINTERS:
            by_settings: dict[str, list[str]] = {}
            for path in (c.path for c in patch if re.fullmatch(linter.sources, c.path)):
                if settings := self._settings_for(linter, path):
                    by_settings.setdefault(settings, []).append(path)
            for settings, paths in by_settings.items():
                calls = self._declared_arguments(linter.name, posixpath.dirname(settings) or ".")
                for declared in (*calls,) or (None,):
                    gates += self._gate(linter, settings, paths, declared)
        return list(dict.fromkeys(gates))

    def _settings_for(self, linter: Linter, path: str) -> str:
        """The settings that govern a file. A fixture's or an example's own do not count."""
        found = [
            settings
            for settings in self._settings_files[linter.name]
            if not posixpath.relpath(path, posixpath.dirname(settings) or ".").startswith("../")
            or posixpath.dirname(settings).endswith("..")
        ]
        # Python's tools are run from the top. JavaScript's are run in each package.
        return (found[0] if linter.sources == PYTHON else found[-1]) if found else ""

    @functools.cached_property
    def _settings_files(self) -> dict[str, list[str]]:
        """Each linter's, outermost first. In one folder, its own file comes before a shared one."""
        paths = [e.path for e in self._snapshot.entries if not _is_aside(posixpath.dirname(e.path))]
        names = [(path, posixpath.basename(path)) for path in paths]
        found = {}
        for linter in LINTERS:
            is_own, heading = re.compile(linter.own_files).fullmatch, f"(?m){linter.section}"
            files = [path for path, name in names if is_own(name)]
            shared = (path for path, name in names if name in SHARED_FILES)
            files += [path for path in shared if re.search(heading, self._snapshot.text(path))]
            found[linter.name] = sorted(files, key=lambda p: p.count("/") - 2 * p.count("../"))
        return found

    def _gate(
        self, linter: Linter, settings: str, paths: list[str], declared: list[str] | None
    ) -> Iterator[Gate]:
        folder, text = posixpath.dirname(settings) or ".", self._snapshot.text(settings)
        arguments, is_in_scope = declared or [], self._hook_scope(linter.name, declared)
        if linter.name == "eslint":  # It is slow, and judges each file by itself.
            if not (arguments := self._only_these_files(arguments, paths, folder)):
                return
        elif linter.name == "tsc":
            if not {"-b", "--build"} & {*arguments}:
                is_solution = not arguments and re.search(r'"files"\s*:\s*\[\s*\]', text)
                arguments = ["-b", "--force"] if is_solution else [*arguments, "--noEmit"]
        elif linter.name == "mypy" and not self._names_sources(arguments, text, folder):
            arguments = [*arguments, *self._likely_sources(folder)]
            is_in_scope = is_in_scope or (lambda path: not _is_aside(path))
        options = linter.options.split()
        words = [*arguments, *options] if linter.name == "tsc" else [*options, *arguments]
        # A recipe leaves its globs to the shell.
        words = [word if GLOB.fullmatch(word) else shlex.quote(word) for word in words]
        command = f"cd {shlex.quote(folder)}; {_launcher(linter)} {' '.join(words)}"

        def read(output: str, locate: Locate) -> list[Complaint]:
            with contextlib.suppress(ValueError, LookupError, TypeError):
                return [
                    Complaint(f"{rule} {message}".strip(), locate(path) or path, line, rule)
                    for path, line, rule, message in linter.errors(output)
                ]
            return [each for each in complaints_in(output, locate) if each.line]

        yield Gate(linter.name, command, False, folder, read, is_in_scope or (lambda _: True))

    def _declared_arguments(self, tool: str, folder: str) -> list[list[str]]:
        """What the project's own recipes give the tool: the first call on each set of files."""
        calls: dict[frozenset[str], list[str]] = {}
        for place, name, arguments in self._declared_calls(folder):
            if name != tool or posixpath.normpath(place or ".") != folder:
                continue
            if tool == "ruff" and arguments[:1] != ["check"]:
                continue
            arguments = arguments[tool == "ruff" :]
            if not any(re.search(r"^--(version|init|print)|[$<>`]", word) for word in arguments):
                kept = [
                    word
                    for previous, word in zip(["", *arguments], arguments, strict=False)
                    if not UNWANTED_OPTION.fullmatch(word)
                    and not (OUTPUT_OPTION.fullmatch(previous) and previous != "--pretty")
                ]
                places = (word for word in kept if word[:1] != "-" and self._holds(folder, word))
                calls.setdefault(frozenset(map(posixpath.normpath, places)) - {"."}, kept)
        return list(calls.values())

    def _declared_calls(self, folder: str) -> list[tuple[str, str, list[str]]]:
        def text(name: str) -> str:
            return self._snapshot.text(posixpath.normpath(posixpath.join(folder, name)))

        lines = []
        for name in MAKEFILES:
            lines += [f"make {target}" for target in re.findall(r"(?m)^(\w[\w-]*) *:", text(name))]
        with contextlib.suppress(ValueError, LookupError, TypeError):
            scripts = json.loads(text("package.json"))["scripts"]
            checks_first = sorted(scripts, key=lambda name: not re.search("lint|type|check", name))
            lines += [f"npm run {shlex.quote(name)}" for name in checks_first]
        workflows = filter(WORKFLOW.fullmatch, self._snapshot.paths)
        for source in ("tox.ini", "justfile", *workflows):
            plain = re.sub(r"\{posargs:?([^{}]*)\}", r"\1", text(source))
            lines += re.findall(
                r"(?m)(?:^\s+|^commands *= *|run: *)(?:- )?([^:#=\n]+(?:=\S+[^:#\n]*)?)$", plain
            )
        commands = (f"cd {shlex.quote(folder)}; {line}" for line in lines)
        calls = GateSettings(commands, self._snapshot).calls
        # A bare `mypy` may be a line of a list of packages.
        return [call for call in calls if call[2] or call[1] == "tsc"]

    def _hook_scope(self, tool: str, declared: list[str] | None) -> Callable[[str], bool] | None:
        """The files that pre-commit gives the tool, if nothing else runs it and it is choosy."""
        if declared is not None or not (text := self._snapshot.text(".pre-commit-config.yaml")):
            return None
        import yaml

        with contextlib.suppress(yaml.YAMLError, re.error, LookupError, TypeError, AttributeError):
            top = yaml.safe_load(text)
            for hook in (hook for repo in top["repos"] for hook in repo["hooks"]):
                if hook["id"] in (tool, f"{tool}-check") and {"files", "exclude"} & {*hook, *top}:
                    wanted = [re.compile(each.get("files", "")) for each in (top, hook)]
                    unwanted = [re.compile(each.get("exclude", "^$")) for each in (top, hook)]
                    return lambda path: (
                        all(p.search(path) for p in wanted)
                        and not any(p.search(path) for p in unwanted)
                    )
        return None

    def _holds(self, folder: str, word: str) -> bool:
        """Whether a word names some of the project's files."""
        path = posixpath.normpath(posixpath.join(folder, word.partition("*")[0]))
        files = (entry.path for entry in self._snapshot.entries)
        return path == folder or any(f"{file}/".startswith(f"{path}/") for file in files)

    def _only_these_files(self, arguments: list[str], paths: list[str], folder: str) -> list[str]:
        """ESLint's arguments, with the changed files that lie in its folders in their place."""
        options, places = [], []
        for previous, word in zip(["", *arguments], arguments, strict=False):
            is_value = re.fullmatch(r"-c|--(config|ignore-\w+|ext|rulesdir|max-\w+)", previous)
            if is_value or word.startswith("-"):
                options.append(word)
            else:
                places.append(posixpath.normpath(re.sub(r"[^/]*[*{].*", "", word) or "."))
        top = self._snapshot.project.as_posix()
        files = [posixpath.relpath(f"{top}/{path}", f"{top}/{folder}") for path in paths]
        files = [
            f"./{file}"
            for file in files
            if any(place == "." or f"{file}/".startswith(f"{place}/") for place in places or ["."])
        ]
        return [*options, *files] if files else []

    def _names_sources(self, arguments: list[str], settings: str, folder: str) -> bool:
        """Whether mypy is told what to check, by its arguments or its settings."""
        section = re.search(r"(?m)^\[(tool\.)?mypy\].*(\n(?!\[).*)*", settings)
        if section and re.search(r"(?m)^\s*(files|packages|modules)\s*[=:]", section[0]):
            return True
        words = (word for word in arguments if not word.endswith((".toml", ".ini", ".cfg")))
        return any(word in ("-p", "-m", "--package") or self._holds(folder, word) for word in words)

    def _likely_sources(self, folder: str) -> list[str]:
        if folder.endswith(".."):
            folder, prefix = (
                ".",
                posixpath.relpath(self._snapshot.project, self._snapshot.project / folder),
            )
            return [f"{prefix}/{each}" for each in self._likely_sources(folder)]
        files = [posixpath.relpath(p, folder) for p in self._snapshot.paths if p.endswith(".py")]
        if any(file.startswith("src/") for file in files):
            return ["src"]
        packages = (re.fullmatch(r"(\w+)/__init__\.py", file) for file in files)
        return [found[1] for found in packages if found and not _is_aside(found[1])] or ["."]


def _is_aside(path: str) -> bool:
    """Whether a path belongs to the tests, the examples or vendored code."""
    parts = path.split("/")
    others = {*TEST_FOLDERS, "examples", "fixtures", "vendor", "docs", "conftest.py", "setup.py"}
    return bool(others.intersection(parts) or any(map(TEST_NAME.fullmatch, parts)))


def _launcher(linter: Linter) -> str:
    """Shell that starts the tool from the project's own environment, never from elsewhere."""
    name = linter.name
    in_python = f'python -c "import {name}" 2>/dev/null && exec python -m {name} "$@";'
    in_node = (
        f'd=$PWD; while [ "$d" ]; do p=$d/node_modules/.bin/{name};'
        ' [ -x "$p" ] && exec "$p" "$@"; d=${d%/*}; done;'
    )
    ways = f"{in_node} {in_python}" if linter.sources == PYTHON else in_node
    return f"start() {{ {ways} echo {name} {ABSENT}; exit 127; }}; start"
