"""The toolchains that a sandbox can be given, and which of them a project uses."""

import posixpath
import re
import stat
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from ...project.loadable_bundles import Loadable
from ...project.scan import Scan
from .go import add_go
from .grant import Grant, text_at
from .java import add_java
from .node import add_node
from .programs import add_program
from .rust import add_rust


class Toolchain(NamedTuple):
    """A language's programs, and what they need besides their installation."""

    manifests: tuple[str, ...]
    """A project with a file of such a name uses it. So does one whose command starts a program."""
    programs: tuple[str, ...]
    add: Callable[[Grant], None] = lambda _: None
    pins: str = ""
    """Matches a version that the project asks of a version manager, in one of `PIN_FILES`."""


TOOLCHAINS = (
    Toolchain(
        ("package.json",),
        ("node", "npm", "npx", "corepack", "pnpm", "pnpx", "yarn", "bun"),
        add_node,
        r"""(?:\bnode(?:js)?["' ][ :="']*|\Av?)(\d[\d.]*)""",
    ),
    Toolchain(
        ("Cargo.toml",),
        (
            *("cargo", "rustc", "rustdoc", "rustup", "rustfmt"),
            *("cargo-clippy", "clippy-driver", "cargo-fmt", "cargo-nextest"),
        ),
        add_rust,
    ),
    Toolchain(
        ("go.mod", "go.work"),
        ("go", "gofmt", "gotestsum", "golangci-lint", "staticcheck"),
        add_go,
        r"""\bgo(?:lang)? [ ="']*(\d[\d.]*)""",
    ),
    Toolchain(("pom.xml",), ("mvn", "java", "javac"), add_java),
)
PIN_FILES = (".tool-versions", "mise.toml", ".mise.toml", ".nvmrc", ".node-version", "package.json")


def grant_toolchains(grant: Grant, found: Scan, commands: Iterable[str]) -> None:
    """Add the toolchains that a project uses. It picks among the user's, and names no path."""
    files = {entry.path for entry in found.entries if stat.S_ISREG(entry.mode)}
    names = {posixpath.basename(path) for path in files if _is_near(path)}
    words = Loadable(found.project, files, commands).command_words
    for toolchain in TOOLCHAINS:
        if names.isdisjoint(toolchain.manifests) and words.isdisjoint(toolchain.programs):
            continue
        pinned = _pinned(toolchain, found, files)
        for name in toolchain.programs:
            add_program(grant, name, pinned)
        toolchain.add(grant)
    for compiler in filter(None, map(grant.env.get, ("CC", "CXX"))):
        add_program(grant, compiler.partition(" ")[0])


def _is_near(path: str) -> bool:
    """Whether a file is in the project, or directly in a folder above it."""
    return re.match(r"(\.\./)+[^.][^/]*/", path) is None


def _pinned(toolchain: Toolchain, found: Scan, files: Collection[str]) -> list[str]:
    if not toolchain.pins:
        return []
    depth = len(found.project.relative_to(found.root).parts)
    paths = ("../" * up + name for up in range(depth + 1) for name in PIN_FILES)
    texts = (text_at(found.project / path) for path in paths if path in files)
    return [match[1] for text in texts if (match := re.search(toolchain.pins, text))][:1]
