"""The runner for `go test`."""

import dataclasses
import posixpath
import re
import shlex

from devassist import Launch, ProjectView, Runner, Selection, SuiteCommand

from .probe import wrapping

PLAIN = "go test ./..."
# Go passes over the first four, and the others hold no module of the product's.
ASIDE = re.compile(r"(^|/)([._][^/]*|testdata|vendor|examples?|samples?|fixtures?|third_party)/")
WHOLE_MODULE = re.compile(r"(\w+=\S* )*go test( \S+)* \./\.\.\.( .*)?")
SPECIAL_JOB = re.compile(r" -(run|bench|fuzz|exec|list|c)\b|GOOS=|GOARCH=|integration|e2e")
# These change what is printed or measured, not what is tested.
COSMETIC = re.compile(r" --?(v|json|cover|cover(profile|mode|pkg)[= ]\S+)(?= |$)")
NOT_DOWNLOADED = re.compile(r"module lookup disabled|dial tcp|read-only file system")
DIRECTIVE = re.compile(r"(?m)^[ \t]*(\w+)[ \t]*(?:\(([^)]*)\)|(.*))")
# Every other use of go is spared the start of Python.
UNLESS_TESTING = 'case " $* " in *" test "*) ;; *) exec "$DEVASSIST_PROGRAM" "$@" ;; esac\n'


class GoRunner(Runner):
    """Tests each module of the project, with the flags that its Makefile or its CI uses."""

    name = "go"
    language = "go"
    priority = -14
    can_select = True

    def detect(self, project: ProjectView) -> list[SuiteCommand]:
        """The declared command and then the plain one, each for all the modules that have tests."""
        modules = _modules_with_tests(project)
        if len(modules) > 1:
            modules = [m for m in modules if not m or _is_downloaded(m, project)] or modules
        if not modules:  # A request can still bring the first test.
            return [SuiteCommand(PLAIN, is_fallback=True)] if "go.mod" in project.paths else []
        manifest = posixpath.join(modules[0], "go.mod")
        plain = SuiteCommand(PLAIN, manifest if manifest in project.paths else "")
        return [
            SuiteCommand(_in_each(modules, each.command, project), each.source)
            for each in (*_declared(project)[:1], plain)
        ]

    def prepare(self, command: str, selection: Selection) -> Launch:
        launch = wrapping("go", "go_test")
        return dataclasses.replace(launch, wrappers={"go": UNLESS_TESTING + launch.wrappers["go"]})

    def is_test_file(self, path: str) -> bool:
        return path.endswith("_test.go")

    def is_settings_file(self, path: str) -> bool:
        """Vendored code, which holds the libraries that the tests assert with."""
        return re.search(r"(^|/)vendor/[^/]+\.[^/]+/.*\.go$", path) is not None

    def settings_in(self, path: str, text: str) -> object:
        """The directives that leave packages out, swap one for a folder, or change what tests mean."""
        if posixpath.basename(path) not in ("go.mod", "go.work"):
            return None
        found = set()
        for verb, line in _directives(text):
            is_local = verb == "replace" and re.search(r'=> *"?[./]', line)
            if is_local or verb in ("use", "ignore", "godebug"):
                found.add(f"{verb} {line}")
            elif verb == "go" and [*map(int, re.findall(r"\d+", line))] >= [1, 22]:
                # Without it, the parallel rows of a table may all test the last row.
                found.add("a variable for each turn of a loop")
        return sorted(found) or None


def _directives(text: str) -> list[tuple[str, str]]:
    """Each directive of a go.mod or go.work, with blocks unfolded."""
    return [
        (verb, " ".join(line.split()))
        for verb, block, single in DIRECTIVE.findall(re.sub(r"//.*|\ufeff", "", text))
        for line in (block or single).splitlines()
        if line.strip()
    ]


def _modules_with_tests(project: ProjectView) -> list[str]:
    """Their folders, the top one first."""
    manifests = (path for path in project.paths if posixpath.basename(path) == "go.mod")
    folders = sorted(map(posixpath.dirname, manifests), key=len, reverse=True)
    code = [path for path in project.paths if path.endswith(".go") and not ASIDE.search(path)]
    # With no go.mod above a file, its module may begin above the project.
    owners = {
        path: next((each for each in folders if path.startswith(f"{each}/")), "") for path in code
    }
    tested = {module for path, module in owners.items() if path.endswith("_test.go")}
    if tested and "" in folders and "" in owners.values():
        tested.add("")  # It must still build, and a request may bring its first test.
    return sorted(tested if "" in folders or not folders else tested - {""})


def _declared(project: ProjectView) -> list[SuiteCommand]:
    """The declared commands that test a whole module, without flags that cannot work here."""
    found = []
    for each in project.declared:
        if WHOLE_MODULE.fullmatch(each.command) and not SPECIAL_JOB.search(each.command):
            command = COSMETIC.sub("", each.command)
            if (
                " -race" in command
                and project.run("go", "env", "CGO_ENABLED").output.strip() != "1"
            ):
                command = re.sub(r" -race\S*", "", command)
            found.append(SuiteCommand(command, each.source))
    return found


def _is_downloaded(module: str, project: ProjectView) -> bool:
    """Whether the user has what a nested module needs. One that they never build is left out."""
    listing = _in_each([module], "go list -deps -test ./...", project)
    return not NOT_DOWNLOADED.search(project.run("sh", "-c", f"{listing} >/dev/null").output)


def _in_each(modules: list[str], command: str, project: ProjectView) -> str:
    """The command once for each module, since `./...` stops where another begins."""
    workspace = _directives(project.text("go.work"))
    used = {posixpath.normpath(line.strip('"')) for verb, line in workspace if verb == "use"}
    steps = []
    for module in modules:
        step = f"GOWORK=off {command}" if used and (module or ".") not in used else command
        if module:
            step = f"cd {shlex.quote(module)} && {step}"
        steps.append(f"({step})" if module and len(modules) > 1 else step)
    return " && ".join(steps)
