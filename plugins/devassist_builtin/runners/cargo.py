"""The runner for `cargo test`."""

import posixpath
import re
import shlex
import tomllib
from collections.abc import Collection
from typing import Any

from devassist import Launch, ProjectView, Runner, Selection, SuiteCommand

from .probe import wrapping

MANIFEST = "Cargo.toml"
TEST_FILE = re.compile(r"(.*/)?(tests/.*|tests|[^/]*_tests?)\.rs")
SETTINGS_FILE = re.compile(r"(.*/)?(\.cargo/config|rust-toolchain)(\.toml)?")
NOT_THE_PRODUCT = re.compile(
    r"(^|/)(\.[^/]*|tests?|test[_-]?data|fixtures?|examples?|samples?|templates?|docs?|fuzz"
    r"|bench(es|marks?)?|vendor|third[_-]party|node_modules|target)/"
)
HAS_TESTS = re.compile(r"#\[[\w:]*test|#\[cfg\(test\)\]|//[/!] *```")
WHOLE_SUITE = re.compile(
    r"(cd \S+ && )?cargo test( (--(workspace|all|all-features|all-targets|locked|frozen|offline"
    r"|release|verbose|quiet|no-fail-fast)|-v+|-q|(--features|-F|--exclude)[ =]\w[\w/,-]*))*"
    r"( --( --(nocapture|no-capture|show-output|test-threads[ =]\d+))+)?"
)
TARGET_SETTINGS = ("test", "doctest", "harness", "required-features")
CHECKS = ("debug-assertions", "overflow-checks", "panic")


class CargoRunner(Runner):
    """Joins `cargo test`, wherever in the command it starts."""

    name = "cargo"
    language = "rust"
    priority = -15
    can_select = True

    def detect(self, project: ProjectView) -> list[SuiteCommand]:
        folders = [folder for folder in _top_folders(project) if _is_tested(folder, project)]
        if not folders:
            return []
        choices = [_commands_in(folder, project) for folder in folders]
        if len(choices) == 1:
            return choices[0]
        steps = (f"({commands[-1].command})" for commands in choices)
        return [SuiteCommand(" && ".join(steps), choices[0][-1].source)]

    def prepare(self, command: str, selection: Selection) -> Launch:
        return wrapping("cargo", "cargo_main")

    def is_test_file(self, path: str) -> bool:
        return TEST_FILE.fullmatch(path) is not None

    def is_settings_file(self, path: str) -> bool:
        return SETTINGS_FILE.fullmatch(path) is not None

    def settings_in(self, path: str, text: str) -> object:
        if posixpath.basename(path) != MANIFEST:
            return None
        try:
            settings = _settings_of(_parsed(text))
        except (AttributeError, TypeError):  # A table is not one, which cargo will refuse too.
            return text
        return {name: value for name, value in settings.items() if value} or None


def _parsed(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError:
        return {}


def _settings_of(manifest: dict[str, Any]) -> dict[str, object]:
    """What in a manifest could drop a test, or turn off the checks that make one fail."""

    def part(table: dict[str, Any], keys: Collection[str]) -> dict[str, Any]:
        return {key: value for key, value in table.items() if key in keys}

    package = manifest.get("package", {})
    settings: dict[str, object] = {
        "auto": {key: value for key, value in package.items() if key.startswith("auto")},
        "lib": part(manifest.get("lib", {}), (*TARGET_SETTINGS, "path")),
        "test": manifest.get("test"),
        "workspace": part(manifest.get("workspace", {}), ("members", "default-members", "exclude")),
    }
    for kind in ("bin", "example", "bench"):
        settings[kind] = [each for each in manifest.get(kind, ()) if part(each, TARGET_SETTINGS)]
    for name, profile in manifest.get("profile", {}).items():
        settings[f"profile.{name}"] = profile if name == "test" else part(profile, CHECKS)
        for spec, override in profile.get("package", {}).items():
            settings[f"profile.{name}.{spec}"] = part(override, CHECKS)
    return settings


def _top_folders(project: ProjectView) -> list[str]:
    """The folders with a manifest that lie in no other, each empty or with a slash at its end."""
    manifests = (path for path in project.paths if posixpath.basename(path) == MANIFEST)
    folders = sorted(p.removesuffix(MANIFEST) for p in manifests if not NOT_THE_PRODUCT.search(p))
    return [f for f in folders if not any(f != other and f.startswith(other) for other in folders)]


def _is_tested(folder: str, project: ProjectView) -> bool:
    """Whether the crates have tests, or no other language has any."""
    sources = (path for path in project.paths if path.startswith(folder) and path.endswith(".rs"))
    has_tests = any(HAS_TESTS.search(project.text(path)) for path in sources)
    return has_tests or all(path.endswith(".rs") for path in project.test_files)


def _commands_in(folder: str, project: ProjectView) -> list[SuiteCommand]:
    """The declared command that runs all of a workspace's tests, and then the usual one."""
    manifest = _parsed(project.text(folder + MANIFEST))
    workspace = manifest.get("workspace")
    # At a root that is a package too, cargo tests only that package.
    has_members = isinstance(workspace, dict) and "default-members" not in workspace
    needs_flag = has_members and "package" in manifest
    start = f"cd {shlex.quote(folder.rstrip('/'))} && cargo test" if folder else "cargo test"
    usual = SuiteCommand(f"{start} --workspace" if needs_flag else start, folder + MANIFEST)
    declared = [each for each in project.declared if each.command.startswith(start)]
    runs_doctests = any("--doc" in each.command.split() for each in declared)
    for each in declared:
        is_wide = not needs_flag or {"--workspace", "--all"}.intersection(each.command.split())
        if WHOLE_SUITE.fullmatch(each.command) and is_wide:
            command = each.command.replace(" --all-targets", "") if runs_doctests else each.command
            return [SuiteCommand(command, each.source), usual]
    return [usual]
