"""Having cargo build the tests, and say how it would start each, without running any.

A recorder takes the place of the target's runner and of rustdoc. So each program later runs with
the folder, arguments and environment that cargo gives it, and the build is the user's own.
"""

from __future__ import annotations

import functools
import json
import os
import re
import shlex
import subprocess
import sys
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from .cargo_arguments import FEATURE_FLAGS, FILTER, PACKAGE_FLAGS, TARGET_FLAGS, CargoTest, Options

RECORDER = """\
import json, os, sys
log, *words = sys.argv[1:]
with open(log, "a") as file:
    print(json.dumps([words, os.getcwd(), dict(os.environ)]), file=file)
"""
RUSTDOC = """\
#!/bin/sh
case " $* " in *" --test "*) exec {recorder} {rustdoc} "$@";; esac
exec {rustdoc} "$@"
"""
OTHER_KINDS = ("bin", "test", "example", "bench", "custom-build")
FOR_METADATA = ("--manifest-path", "--config", "-Z", "--offline", "--locked", "--frozen")
NOT_THE_CODE = re.compile(
    r"error: linker `|error: linking with|error\[E0554\]|error\[E0514\]"
    r"|error\[E0463\]: can't find crate for `(std|core)`"
)
SCRIPT_FAILED = re.compile(r"(?s)error: failed to run custom build command for `(\S+) .*")
HAS_ANOTHER_RUNNER = "several matching instances of `target.'cfg(..)'.runner`"
COLOUR = re.compile(r"\x1b\[[\d;]*m")


class CannotStart(Exception):
    """The toolchain or a dependency is at fault, not the project's code."""


class HasOwnRunner(Exception):
    """The user's settings name a runner for the target, which the recorder cannot replace."""

    def __init__(self, exit_code: int | None) -> None:
        self.exit_code = exit_code
        """That of the tests, if they have run."""


class Target(NamedTuple):
    """One crate of a package. Every kind of library is a `lib`."""

    manifest: str
    kind: str
    name: str
    root: str

    @classmethod
    def of(cls, manifest: str, fields: dict[str, Any]) -> Target:
        kind = fields["kind"][0] if fields["kind"][0] in OTHER_KINDS else "lib"
        return cls(manifest, kind, fields["name"], os.path.normpath(fields["src_path"]))

    @property
    def flag(self) -> tuple[str, str | None]:
        return ("--lib", None) if self.kind == "lib" else (f"--{self.kind}", self.name)


class Program(NamedTuple):
    """A test binary, or rustdoc, as cargo would start it."""

    target: Target
    words: list[str]
    folder: str
    env: dict[str, str]
    is_rustdoc: bool


class Messages:
    """What one run of cargo said."""

    def __init__(self, done: subprocess.CompletedProcess[str]) -> None:
        self.exit_code, self.stderr = done.returncode, COLOUR.sub("", done.stderr)
        self.is_built: bool | None = None
        """None if it did not get as far as building."""
        self.binaries: dict[str, Target] = {}
        self.plain: set[Target] = set()
        """The targets that were built without their tests."""
        self.errors: dict[Target, dict[str, None]] = {}
        for line in done.stdout.split("\n"):
            try:
                self._take(json.loads(line))
            except (ValueError, LookupError, TypeError):  # A macro may print too.
                sys.stdout.write(line and f"{line}\n")

    def _take(self, message: dict[str, Any]) -> None:
        if message["reason"] == "build-finished":
            self.is_built = message["success"]
        elif message["reason"] == "compiler-artifact":
            target = Target.of(message["manifest_path"], message["target"])
            if message["profile"]["test"] and message["executable"]:
                self.binaries[message["executable"]] = target
            else:
                self.plain.add(target)
        elif message["reason"] == "compiler-message" and "error" in message["message"]["level"]:
            target = Target.of(message["manifest_path"], message["target"])
            self.errors.setdefault(target, {})[message["message"]["rendered"]] = None


class Build:
    """The programs that one `cargo test` would run, and the targets that do not compile."""

    def __init__(self, command: CargoTest, scratch: str) -> None:
        self.programs: list[Program] = []
        self.built: set[Target] = set()
        self.broken: dict[Target, str] = {}
        """Each with the compiler's words."""
        self._command, self._scratch = command, scratch
        self._options = command.options.without("--message-format", "--no-fail-fast")
        asked = self._options.only(*FOR_METADATA).words()
        done = self._cargo("metadata", "--no-deps", "--format-version=1", *asked)
        if done.returncode:
            raise _cannot_start(done.stderr)
        self._metadata = json.loads(done.stdout)
        self.workspace: str = self._metadata["workspace_root"]
        self.targets = {
            Target.of(package["manifest_path"], fields): fields
            for package in self._packages()
            for fields in package["targets"]
        }

    @property
    def takes_default_targets(self) -> bool:
        return not self._options.has(*TARGET_FLAGS)

    def run(self, only: list[Target]) -> None:
        """Build these targets, or with none, those that the command asks for."""
        options = self._options.plus(*dict.fromkeys(target.flag for target in only))
        said = self._record(options)
        if not said.is_built:
            self._salvage(options, said)

    def _cargo(self, *words: str) -> subprocess.CompletedProcess[str]:
        env = {name: value for name, value in os.environ.items() if name != "RUSTDOC"}
        return subprocess.run(
            [*self._command.cargo, *words],
            env=env,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )

    def _packages(self) -> list[dict[str, Any]]:
        """The members of the workspace that the command selects."""
        options = self._options
        packages: list[dict[str, Any]] = self._metadata["packages"]

        def is_named(package: dict[str, Any], *flags: str) -> bool:
            specs = (
                re.split("[@:]", each.rpartition("#")[2])[0] for each in options.values(*flags)
            )
            return any(fnmatchcase(package["name"], spec) for spec in specs)

        if options.has("--workspace", "--all"):
            return [each for each in packages if not is_named(each, "--exclude")]
        if options.has("-p", "--package"):
            return [each for each in packages if is_named(each, "-p", "--package")]
        if "workspace_default_members" in self._metadata:
            return [p for p in packages if p["id"] in self._metadata["workspace_default_members"]]
        here = os.path.abspath((options.values("--manifest-path") or ["Cargo.toml"])[0])
        return [each for each in packages if each["manifest_path"] == here] or packages

    def _record(self, options: Options) -> Messages:
        """Run `cargo test` with the recorder, and keep the programs that it would have run."""
        log, rustdoc = f"{self._scratch}/programs", f"{self._scratch}/rustdoc"
        recorder = [sys.executable, "-I", "-S", "-c", RECORDER, log]
        real = os.environ.get("RUSTDOC", "rustdoc")
        with open(log, "w"), open(rustdoc, "w", opener=functools.partial(os.open, mode=0o700)) as f:
            f.write(RUSTDOC.format(recorder=shlex.join(recorder), rustdoc=shlex.quote(real)))
        quoted = functools.partial(json.dumps, ensure_ascii=False)
        options = options.plus(
            ("--config", f"target.'cfg(all())'.runner={quoted(recorder)}"),
            ("--config", f"build.rustdoc={quoted(rustdoc)}"),
            ("--message-format", "json"),
        )
        said = Messages(self._cargo("test", *options.words(), "--", *self._command.for_tests))
        if HAS_ANOTHER_RUNNER in said.stderr:
            raise HasOwnRunner(None)
        if said.is_built is None:
            raise _cannot_start(said.stderr)
        with open(log) as file:
            recorded = [json.loads(line) for line in file]
        if said.is_built and said.binaries and all(words[0] == real for words, *_ in recorded):
            sys.stdout.write(said.stderr)
            raise HasOwnRunner(said.exit_code)
        if said.is_built and said.exit_code:
            raise _cannot_start(said.stderr)
        self.built.update(said.plain, said.binaries.values())
        for words, folder, env in recorded:
            self.programs.append(_program(said, words, folder, env))
        return said

    def _salvage(self, options: Options, first: Messages) -> None:
        """Find every target that does not compile, and record the others."""
        errors = self._errors_in(first)
        if not errors:
            raise _cannot_start(first.stderr)
        said = self._keep_going(options)
        errors.update(self._errors_in(said))
        plain, tested = (
            first.plain | said.plain,
            {*first.binaries.values(), *said.binaries.values()},
        )
        self.built |= plain | tested
        # A target with no error of its own is held up by a library, a binary or a build script.
        causes = [words for t, words in errors.items() if t.kind in ("lib", "bin", "custom-build")]
        held_up = "".join(causes or errors.values())
        for package in self._packages():
            own = [t for t in self.targets if t.manifest == package["manifest_path"]]
            wanted = [target for target in own if self._is_wanted(target, options)]
            alone = self._for_package(package, options)
            ready = [target for target in wanted if target in tested]
            if ready and not self._record(alone.plus(*(t.flag for t in ready))).is_built:
                ready = [t for t in ready if self._record(alone.plus(t.flag)).is_built]
            for target in own:
                is_optional = self.targets[target].get("required-features")
                if target in wanted and target not in ready and not is_optional:
                    self.broken[target] = held_up
                has_doctests = self.targets[target].get("doctest") and target in plain
                if has_doctests and not options.has(*TARGET_FLAGS - {"--doc"}):
                    self._record(alone.plus(("--doc", None)))
        own_errors = {t: words for t, words in errors.items() if t in self.targets}
        self.broken = {**self.broken, **own_errors} or errors

    def _keep_going(self, options: Options) -> Messages:
        """Build all that can be, which `cargo test` has no flag for."""
        if not options.has("--profile", "--release", "-r"):
            options = options.plus(("--profile", "test"))
        if not options.has(*TARGET_FLAGS):
            options = options.plus(("--examples", None))
        # To `cargo build`, only `--tests` asks for the tests of a library or a binary.
        words = options.without(FILTER, "--doc", "--lib").plus(("--tests", None)).words()
        return Messages(self._cargo("build", "--keep-going", "--message-format=json", *words))

    def _errors_in(self, said: Messages) -> dict[Target, str]:
        """The compiler's words by target. It raises if a patch to the project could not help."""
        errors = {target: "".join(texts) for target, texts in said.errors.items()}
        if script := SCRIPT_FAILED.search(said.stderr):
            members = [p for p in self._metadata["packages"] if p["name"] == script[1]]
            if not members:
                raise _cannot_start(script[0])
            fields = next(each for each in members[0]["targets"] if "custom-build" in each["kind"])
            errors[Target.of(members[0]["manifest_path"], fields)] = script[0]
        for target, words in errors.items():
            is_fetched = re.search(r"/(registry/src|git/checkouts)/", target.manifest)
            if is_fetched or NOT_THE_CODE.match(words):
                raise _cannot_start(words)
        return errors

    def _is_wanted(self, target: Target, options: Options) -> bool:
        """Whether the options select the target's own tests."""
        takes_tests = options.has("--tests", "--all-targets") or not options.has(*TARGET_FLAGS)
        if takes_tests and self.targets[target].get("test"):
            return True
        by_kind = {"lib": "--lib", "bin": "--bins", "example": "--examples", "bench": "--benches"}
        if target.kind in by_kind and options.has("--all-targets", by_kind[target.kind]):
            return True
        return any(fnmatchcase(target.name, name) for name in options.values(f"--{target.kind}"))

    def _for_package(self, package: dict[str, Any], options: Options) -> Options:
        """The options for one package and no target, with only the features that it knows."""
        options = options.without(*TARGET_FLAGS)
        if len(self._packages()) == 1:
            return options
        known = {package["name"], *package["features"]}
        known.update(each["rename"] or each["name"] for each in package["dependencies"])
        asked = re.findall(r"[^\s,]+", " ".join(options.values(*FEATURE_FLAGS)))
        features = ",".join(name for name in asked if name.partition("/")[0] in known)
        options = options.without(*PACKAGE_FLAGS, *FEATURE_FLAGS)
        return options.plus(("--package", package["name"]), ("--features", features))


def _program(said: Messages, words: list[str], folder: str, env: dict[str, str]) -> Program:
    env.pop("CARGO_MAKEFLAGS", None)  # That job server has ended.
    if "RUSTDOC" in os.environ:
        env["RUSTDOC"] = os.environ["RUSTDOC"]
    if words[0] in said.binaries:
        return Program(said.binaries[words[0]], words, folder, env, is_rustdoc=False)
    manifest = os.path.join(env["CARGO_MANIFEST_DIR"], "Cargo.toml")
    target = next(each for each in said.plain if each[:2] == (manifest, "lib"))
    to_recorder = ("--test-runtool", "--test-runtool-arg", "--runtool", "--runtool-arg")
    kept, rest = [], iter(words)
    for word in rest:
        if word in to_recorder:
            next(rest)
        else:
            kept.append(word)
    return Program(target, kept, folder, env, is_rustdoc=True)


def _cannot_start(said: str) -> CannotStart:
    """Cargo's first error with its causes, in one line."""
    said = COLOUR.sub("", said)
    error = said[max(0, said.find("error")) :].partition("As a reminder")[0]
    words = error.replace("Caused by:", ":").split()
    reason = re.sub(r"^error(\[\w+\])?: ", "", " ".join(words).replace(" : ", ": "))[:280]
    if re.search(r"offline|failed to (download|get)|no matching package", said):
        reason += ". If a crate is not in the cache, run `cargo fetch`"
    return CannotStart(reason)
