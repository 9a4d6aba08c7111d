"""The runners for vitest, jest, mocha and `node --test`."""

import json
import posixpath
import re
import shlex
from typing import Any

from devassist import Launch, ProjectView, Runner, Selection, SuiteCommand

from .probe import probe_files

# The next `node` on the PATH is looked for each time, since a project may bring its own.
WRAPPER = """\
set -f; IFS=:
for folder in $PATH; do
  if [ "$folder" != "${0%/*}" ] && [ -f "$folder/node" ] && [ -x "$folder/node" ]; then
    DEVASSIST_PROGRAM=$folder/node; break
  fi
done
preload="--require \\"$DEVASSIST_FILES/devassist_probe/preload.cjs\\""
case $NODE_OPTIONS in
  *"$preload"*) ;;
  *) [ -z "$DEVASSIST_FILES" ] || export NODE_OPTIONS="$preload${NODE_OPTIONS:+ $NODE_OPTIONS}" ;;
esac
exec "$DEVASSIST_PROGRAM" "$@"
"""
CODE = r"\.[cm]?[jt]sx?"
TEST_FILE = re.compile(
    rf"(.*/)?(test(-[^/]+)?|[^/]+([._-]test|[.-]spec|\.test-d)|(__tests__|test)/.+){CODE}"
)
IN_TEST_FOLDER = re.compile(rf"(.*/)?(tests|specs?)/.+{CODE}")
OF_OTHER_TESTS = re.compile(r"(.*/)?(test[^/]*\.py|.*_test\.(py|go)|Cargo\.toml|.*Test\.java)")
NOT_THE_PRODUCT = re.compile(
    r"(^|/)(\.[^/]+|_*(fixtures?|examples?|samples?|demos?|templates?|playgrounds?|testdata"
    r"|vendor|third_party|node_modules)_*)/"
)
SETTINGS_FILE = re.compile(
    r"(vitest|jest)[.-]([\w.-]+\.)?(config|setup|workspace|projects|preset)(\.[\w-]+)*\.\w+"
    r"|(ava|nyc|node)\.config\.\w+|\.(mocha|nyc|c8|tap|npm|yarn)rc(\.\w+)?"
)
SETTINGS_KEYS = ("jest", "vitest", "mocha", "ava", "tap", "c8", "nyc", "workspaces", "config")
TEST_SCRIPTS = ("test", "test:unit", "test:ci", "tests")
RUNS_NOTHING = re.compile(r"""(\s*(echo\b("[^"]*"|'[^']*'|[^;&|])*|exit \d|true)\s*(&&|;|$))*""")
MANAGER_FILES = {
    "pnpm": ("pnpm-lock.yaml", "pnpm-workspace.yaml"),
    "yarn": ("yarn.lock", ".yarnrc.yml"),
}
Manifest = dict[str, Any]


class JavaScriptRunner(Runner):
    """A runner that the probe joins from inside Node, wherever in the command it starts."""

    language = "javascript"
    can_select = True

    def detect(self, project: ProjectView) -> list[SuiteCommand]:
        """The top package's test script, then those of the packages below it, then a guess."""
        paths = [path for path in project.paths if not NOT_THE_PRODUCT.search(path)]
        tests = [p for p in paths if TEST_FILE.fullmatch(p) or IN_TEST_FOLDER.fullmatch(p)]
        has_other_tests = any(map(OF_OTHER_TESTS.fullmatch, paths))
        steps: dict[str, str] = {}
        for path in sorted(paths, key=len):
            folder, name = posixpath.split(path)
            if name != "package.json" or any(folder.startswith(f"{each}/") for each in steps):
                continue
            has_tests = any(test.startswith(path.removesuffix(name)) for test in tests)
            if not has_tests and (has_other_tests or re.search(r"(^|/)tests?(/|$)", folder)):
                continue
            if step := _test_script(project, folder):
                steps[folder] = step
        commands = [SuiteCommand(steps.pop(""), "package.json")] if "" in steps else []
        if steps:
            joined = " && ".join(f"(cd {shlex.quote(f)} && {steps[f]})" for f in sorted(steps))
            commands.append(SuiteCommand(joined, f"{min(steps)}/package.json"))
        if tests and not commands and (guess := self.guess(project, tests)):
            commands.append(SuiteCommand(guess))
        return commands

    def guess(self, project: ProjectView, tests: list[str]) -> str | None:
        """This runner's plain command, if a project with no test script seems to use it."""
        return None

    def prepare(self, command: str, selection: Selection) -> Launch:
        return Launch(files=probe_files(), wrappers={"node": WRAPPER})

    def is_test_file(self, path: str) -> bool:
        return TEST_FILE.fullmatch(path) is not None

    def is_settings_file(self, path: str) -> bool:
        return SETTINGS_FILE.fullmatch(posixpath.basename(path).lower()) is not None

    def settings_in(self, path: str, text: str) -> object:
        """The runners' keys and the test scripts of a manifest, or a Vite config about tests."""
        name = posixpath.basename(path)
        if name.startswith("vite.config."):
            return text if re.search(r"\btest\b", text) else None
        if name == "pnpm-workspace.yaml":  # The rest names dependencies.
            return re.findall(r"(?m)^(?:packages|scriptShell|nodeOptions):.*(?:\n[ -].*)*", text)
        if name != "package.json":
            return None
        manifest = _manifest(text)
        settings = {key: manifest[key] for key in SETTINGS_KEYS if key in manifest}
        if scripts := _scripts_of_the_tests(_table(manifest, "scripts")):
            settings["scripts"] = scripts
        return settings or None


class VitestRunner(JavaScriptRunner):
    """Vitest, from version 1."""

    name = "vitest"
    priority = -11

    def guess(self, project: ProjectView, tests: list[str]) -> str | None:
        return "node_modules/.bin/vitest run" if _depends_on("vitest", project) else None


class JestRunner(JavaScriptRunner):
    """Jest, from version 27, also where another tool starts it."""

    name = "jest"
    priority = -12

    def guess(self, project: ProjectView, tests: list[str]) -> str | None:
        return "node_modules/.bin/jest" if _depends_on("jest", project) else None


class MochaRunner(JavaScriptRunner):
    """Mocha, from version 8."""

    name = "mocha"
    priority = -12

    def guess(self, project: ProjectView, tests: list[str]) -> str | None:
        return "node_modules/.bin/mocha" if _depends_on("mocha", project) else None


class NodeTestRunner(JavaScriptRunner):
    """Node's own `node --test`."""

    name = "node"
    priority = -13

    def guess(self, project: ProjectView, tests: list[str]) -> str | None:
        return "node --test" if any("node:test" in project.text(path) for path in tests) else None


def _manifest(text: str) -> Manifest:
    try:
        manifest = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def _table(manifest: Manifest, key: str) -> dict[str, str]:
    table = manifest.get(key)
    return {name: str(value) for name, value in table.items()} if isinstance(table, dict) else {}


def _depends_on(package: str, project: ProjectView) -> bool:
    manifest = _manifest(project.text("package.json"))
    return any(package in _table(manifest, key) for key in ("devDependencies", "dependencies"))


def _test_script(project: ProjectView, folder: str) -> str | None:
    """The command that runs a package's test script, unless it has only a placeholder."""
    scripts = _table(_manifest(project.text(posixpath.join(folder, "package.json"))), "scripts")
    name = next((n for n in TEST_SCRIPTS if not RUNS_NOTHING.fullmatch(scripts.get(n, ""))), None)
    if name is None:
        return None
    return f"{_manager(project, folder)} {name if name == 'test' else f'run {name}'}"


def _manager(project: ProjectView, folder: str) -> str:
    """The package manager that the folder or one above it names, if it starts; or else npm."""
    manifest = _manifest(project.text(posixpath.join(folder, "package.json")))
    declared = str(manifest.get("packageManager", "")).partition("@")[0]
    for manager, files in MANAGER_FILES.items():
        has_files = any(posixpath.join(folder, name) in project.paths for name in files)
        if manager == declared or (has_files and not declared):
            is_there = project.run("sh", "-c", f"command -v {manager}").exit_code == 0
            return manager if is_there else "npm"
    return _manager(project, posixpath.dirname(folder)) if folder and not declared else "npm"


def _scripts_of_the_tests(scripts: dict[str, str]) -> dict[str, str]:
    """The scripts that are named for tests, and those that they may start."""
    found = {name: line for name, line in scripts.items() if "test" in name}
    while True:
        words = {*re.findall(r"[\w-]+", " ".join(found.values()))}
        words |= {f"{when}{word}" for word in words for when in ("pre", "post")}
        more = {name: line for name, line in scripts.items() if name.split(":")[0] in words}
        if more.keys() <= found.keys():
            return found
        found |= more
