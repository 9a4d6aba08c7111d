"""Scripts that stand in for programs on the PATH, so that a runner is joined wherever it starts."""

from __future__ import annotations

import os
import shlex


def write_wrappers(folder: str, scripts: dict[str, str], path: str) -> None:
    """Write a script for each program that exists. It finds the real one in `$DEVASSIST_PROGRAM`."""
    os.makedirs(folder, exist_ok=True)
    for name in os.listdir(folder):
        os.unlink(f"{folder}/{name}")
    for name, script in scripts.items():
        files = (os.path.join(place, name) for place in path.split(":"))
        program = next((f for f in files if os.path.isfile(f) and os.access(f, os.X_OK)), None)
        if program:
            with open(os.open(f"{folder}/{name}", os.O_WRONLY | os.O_CREAT, 0o755), "w") as file:
                file.write(f"#!/bin/sh\nDEVASSIST_PROGRAM={shlex.quote(program)}\n{script}\n")
