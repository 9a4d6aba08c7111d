"""Putting the user's programs first on a sandbox's PATH, and their settings in its home."""

import contextlib
import shlex
from pathlib import Path

from devassist_sandbox import Sandbox

from .grant import Grant, is_in_system


def install(grant: Grant, sandbox: Sandbox) -> None:
    """Write the launchers and the home folder's files.

    A launcher leads straight to the real file, so no link, shim or shared `bin` need be mounted.
    """
    lines = []
    for name, real in grant.programs.items():
        launcher = shlex.quote(sandbox.scratch_path(f"bin/{name}"))
        if "/" in name or (is_in_system(real) and _is_first_in_system(name, real)):
            continue
        if (first_line := _first_line(real)).startswith(b"#!"):  # It may find its files from `$0`.
            # pipx starts Python with -E, which would keep our modules from it.
            python = [real.with_name("python")] if first_line.endswith(b"/python -E") else []
            script = shlex.quote(f'#!/bin/sh\nexec {shlex.join(map(str, [*python, real]))} "$@"\n')
            lines.append(f"printf %s {script} > {launcher}; chmod +x {launcher}")
        else:  # It may act by the name that it was started under, as rustup does.
            lines.append(f"ln -s {shlex.quote(str(real))} {launcher}")
    for name, text in grant.home_files.items():
        file = Path(sandbox.scratch_path(f"home/{name}"))
        folder, target = shlex.quote(str(file.parent)), shlex.quote(str(file))
        lines.append(f"mkdir -p {folder}; printf %s {shlex.quote(text)} > {target}")
    if grant.modules:
        sandbox.add_modules(grant.modules)
    if lines:
        sandbox.run(["/bin/sh", "-c", "\n".join(lines)], timeout=60)


def _is_first_in_system(name: str, real: Path) -> bool:
    """Whether the sandbox finds this one unaided, though Python's folder leads its PATH."""
    return Path("/usr/bin", name).resolve() == real and not Path("/usr/local/bin", name).exists()


def _first_line(file: Path) -> bytes:
    with contextlib.suppress(OSError), file.open("rb") as stream:
        return stream.readline(1000).rstrip()
    return b""
