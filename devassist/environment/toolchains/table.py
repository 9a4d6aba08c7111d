"""The toolchains that a sandbox can be given, and which of them a project uses."""

import re
import stat
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from ...project.loadable_bundles import Loadable
from ...project.scan import Scan
from .go import add_go
from .grant import Grant, holds_secret, place, text_at
from .java import add_java
from .node import add_node
from .programs import add_program, on_path
from .python_tools import add_poetry, add_tox, add_uv
from .rust import add_rust


class Toolchain(NamedTuple):
    """Some programs, how to tell that a project uses them, and what else they need."""

    programs: tuple[str, ...]
    add: Callable[[Grant], None] = lambda _: None
    manifest: str = ""
    """Matches the name of a file that shows it to be used."""
    source: str = ""
    """Matches the name of a source file. With one, a command that names a program shows it too."""
    pin: str = ""
    """Matches a version that the project asks of a version manager, in one of `PIN_FILES`."""


TOOLCHAINS = (
    Toolchain(
        ("node", "npm", "npx", "corepack", "pnpm", "pnpx", "yarn", "bun"),
        add_node,
        manifest=r"package\.json|.+[._-]test\.[cm]?[jt]s",
        source=r".+",
        pin=r"""(?:\bnode(?:js)?["' ][ :="']*|\Av?)(\d[\d.]*\d|\d)""",
    ),
    Toolchain(
        (
            *("cargo", "rustc", "rustdoc", "rustup", "rustfmt"),
            *("cargo-clippy", "clippy-driver", "cargo-fmt", "cargo-nextest"),
        ),
        add_rust,
        manifest=r"Cargo\.toml",
        source=r".+\.rs",
    ),
    Toolchain(
        ("go", "gofmt", "gotestsum", "golangci-lint", "staticcheck"),
        add_go,
        manifest=r"go\.(mod|work)",
        source=r".+\.go",
        pin=r"""\bgo(?:lang)? [ ="']*(\d[\d.]*)""",
    ),
    Toolchain(("mvn", "java", "javac"), add_java, manifest=r"pom\.xml", source=r".+\.java"),
)
# Each of these is granted only if a command names it.
TOOLS: dict[str, Callable[[Grant], None] | None] = {
    "uv": add_uv,
    "poetry": add_poetry,
    "tox": add_tox,
    **dict.fromkeys(("black", "flake8", "just", "mypy", "pylint", "pyright", "ruff")),
}
SYSTEM_NPM_SETTINGS = (Path("/usr/etc/npmrc"), Path("/usr/local/etc/npmrc"))
PIN_FILES = (".tool-versions", "mise.toml", ".mise.toml", ".nvmrc", ".node-version", "package.json")
# A sample, or a neighbour in the repository. A manifest there says nothing of the project.
ASIDE = re.compile(r"(?i)(^|/)(\w*fixtures?\w*|test_?data|samples?|third_party)/|^(\.\./)+[^.].*/")


def grant_toolchains(grant: Grant, found: Scan, commands: Iterable[str]) -> None:
    """Add the toolchains that a project uses. It picks among the user's, and names no path."""
    files = {entry.path for entry in found.entries if stat.S_ISREG(entry.mode)}
    near = (path for path in files if not ASIDE.search(path))
    names, near_names = (_base_names(paths) for paths in (files, near))
    words = Loadable(found.project, files, commands).command_words
    for toolchain in TOOLCHAINS:
        is_named = not words.isdisjoint(toolchain.programs) and _has(toolchain.source, names)
        if is_named or _has(toolchain.manifest, near_names):
            pinned = _pinned(toolchain, found, files)
            for name in toolchain.programs:
                add_program(grant, name, pinned)
            toolchain.add(grant)
    for name in sorted(words & TOOLS.keys()):
        _add_tool(grant, name)
    for compiler in filter(None, map(grant.env.get, ("CC", "CXX"))):
        add_program(grant, compiler.partition(" ")[0])
    _hide_credentials(grant)


def _add_tool(grant: Grant, name: str) -> None:
    if not (grant.python.parent / name).exists():  # The project's own environment comes first.
        add_program(grant, name)
        if name in grant.programs and (file := on_path(grant, name)):
            grant.mount(file)  # A command may give its whole path.
    if add := TOOLS[name]:
        add(grant)


def _hide_credentials(grant: Grant) -> None:
    """Cover those of a toolchain under /usr, which every sandbox sees."""
    cargo = place("CARGO_HOME", ".cargo")
    grant.hide(cargo / "credentials", cargo / "credentials.toml")
    grant.hide(*(file for file in SYSTEM_NPM_SETTINGS if holds_secret(text_at(file))))


def _base_names(paths: Iterable[str]) -> str:
    return "\n".join(path.rpartition("/")[2] for path in paths)


def _has(pattern: str, names: str) -> bool:
    return re.search(f"(?m)^({pattern})$", names) is not None


def _pinned(toolchain: Toolchain, found: Scan, files: Collection[str]) -> str:
    """The version in the nearest file that pins one; empty if none does."""
    depth = len(found.project.relative_to(found.root).parts)
    for path in ("../" * up + name for up in range(depth + 1) for name in PIN_FILES):
        if toolchain.pin and path in files:
            text = text_at(found.project / path)
            if path.endswith("package.json"):  # Elsewhere in it, a version is only a lower bound.
                text = text.partition('"volta"')[2].partition("}")[0]
            if match := re.search(toolchain.pin, text):
                return match[1]
    return ""
