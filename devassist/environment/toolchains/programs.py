"""Following a program on the user's PATH to its installation."""

import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path

from ..interpreter import installation_of
from .grant import Grant, is_in_system

# The file by which each kind of installation is known, and the parts that its programs need.
# Never the whole folder, which may be shared with anything else.
INSTALLATIONS = {
    "include/node": ("include/node", "lib/libnode*"),
    "lib/cli.js": ("bin", "lib", "package.json"),  # Yarn 1.
    "src/runtime/proc.go": ("VERSION", "go.env", "api", "bin", "lib", "misc", "pkg", "src"),
    "lib/rustlib": (
        "lib/rustlib",
        "lib/librustc*",
        "lib/libstd-*",
        "lib/libLLVM*",
        "libexec/rust*",
    ),
    "lib/jvm.cfg": ("bin", "conf", "include", "jmods", "lib", "release"),
    "jre/lib/rt.jar": ("bin", "include", "jre", "lib", "release"),
    "bin/m2.conf": ("bin", "boot", "conf/logging", "lib"),
}
CONDA_PARTS = ("bin", "include", "lib", "lib64", "libexec", "share", "*-conda-*")
# Each version manager's folder of shims, and where it keeps the versions, from there.
MANAGERS = {
    "volta": ("volta/bin", "../tools/image/*/*"),
    "mise": ("mise/shims", "../installs/*/*"),
    "asdf": ("asdf/shims", "../installs/*/*"),
    "pyenv": ("pyenv/shims", "../versions/*"),
    "nodenv": ("nodenv/shims", "../versions/*"),
    "goenv": ("goenv/shims", "../versions/*"),
    "jenv": ("jenv/shims", "../versions/*"),
}
HOMES = {"volta": "VOLTA_HOME", "mise": "MISE_DATA_DIR", "asdf": "ASDF_DATA_DIR"}


def add_program(grant: Grant, name: str, pinned: str = "") -> None:
    """Grant the program that the user's PATH gives for a name, if it gives one.

    `pinned` is the version that the project asks of a version manager.
    """
    found = on_path(grant, name)
    if found and (manager := _manager_of(found.parent)):
        found = _behind_shim(grant, found, manager, pinned) or on_path(grant, name, found.parent)
    if found:
        add_installation(grant, found)
        first = shutil.which(name)
        if first and grant.is_users_own(Path(first)):  # Else the copy has the one that they run.
            grant.programs[name] = found.resolve()


def on_path(grant: Grant, name: str, skipped: Path | None = None) -> Path | None:
    """The first program of this name on PATH that is not the project's."""
    for folder in map(Path, os.get_exec_path()):
        file = folder / name
        if folder != skipped and shutil.which(file) and grant.is_users_own(file):
            return file
    return None


def add_installation(grant: Grant, program: Path) -> None:
    """Mount a program's real file, with what it needs of the installation around it."""
    real = program.resolve()
    if is_in_system(real):
        return
    prefix = real.parent.parent
    if package := re.match(r".*/node_modules/(@[^/]+/)?[^/]+(?=/)", str(real)):
        grant.mount(Path(package[0]))
        grant.hide(Path(package[0], "npmrc"), Path(package[0], ".npmrc"))
    elif os.path.isfile(prefix / "pyvenv.cfg"):
        python = installation_of(prefix / "bin/python", grant.root)
        grant.mount(*python.mounts)
        grant.links |= python.links
    for mark, parts in INSTALLATIONS.items():
        # In a home, `bin` and `src` are the user's own, whatever else lies there.
        if os.path.exists(prefix / mark) and not ("bin" in parts and grant.is_shared(prefix)):
            grant.mount(*(path for part in parts for path in prefix.glob(part)))
    if conda := next((up for up in real.parents[:5] if os.path.isdir(up / "conda-meta")), None):
        grant.mount(*(path for part in CONDA_PARTS for path in conda.glob(part)))
    grant.mount(real)


def _manager_of(folder: Path) -> str | None:
    for manager, (shims, _) in MANAGERS.items():
        home = os.environ.get(HOMES.get(manager, f"{manager.upper()}_ROOT"))
        if str(folder).endswith(shims) or (home and folder == Path(home, Path(shims).name)):
            return manager
    return None


def _behind_shim(grant: Grant, shim: Path, manager: str, pinned: str) -> Path | None:
    """The program that a shim stands for: a pinned version that is installed, else the default."""
    versions = sorted(shim.parent.glob(MANAGERS[manager][1]), key=_numbers, reverse=True)
    for version in versions:
        if pinned and f"{version.name}.".startswith(f"{pinned}."):
            for file in (version / "bin" / shim.name, version / "go/bin" / shim.name):
                if grant.is_users_own(file.resolve()):
                    return file.resolve()
    program = on_path(grant, manager) or shim.parent.parent / "bin" / manager
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        # Asked away from the project, whose files could name any path or plugin to it.
        folders = (f for f in os.get_exec_path() if grant.is_users_own(Path(f)))
        env = {**os.environ, "PATH": os.pathsep.join(folders), "PWD": "/"}
        answer = subprocess.run(
            [program, "which", shim.name],
            cwd="/",
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=10,
            check=True,
        )
        file = Path(os.fsdecode(answer.stdout).strip())
        if grant.is_users_own(file) and file.is_file():
            return file
    return None


def _numbers(version: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version.name)]
