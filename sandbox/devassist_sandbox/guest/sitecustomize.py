"""Imported by every Python that starts in the sandbox."""

from __future__ import annotations

import os
import sys


def follow_the_copy(real_root: str, copy_root: str) -> None:
    """Point this Python's imports at the copy.

    With no isolation the copy has another path, and editable installs name the original.
    """

    def moved(path: str) -> str:
        if not (path + "/").startswith(real_root + "/"):
            return path
        copy = copy_root + path[len(real_root) :]
        return path if os.path.realpath(copy) == path else copy  # An environment, linked in.

    sys.path[:] = [moved(path) for path in sys.path]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            mapping = getattr(module, "MAPPING", {})
            mapping.update({package: moved(path) for package, path in mapping.items()})


def run_the_hidden_one() -> None:
    """Run the environment's own `sitecustomize`, which this module hides, if it has one."""
    from importlib.machinery import PathFinder

    elsewhere = [path for path in sys.path if path != os.path.dirname(__file__)]
    spec = PathFinder.find_spec("sitecustomize", elsewhere)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


if "DEVASSIST_COPY_ROOT" in os.environ:
    follow_the_copy(os.environ["DEVASSIST_REAL_ROOT"], os.environ["DEVASSIST_COPY_ROOT"])
if "DEVASSIST_STARTUP" in os.environ:
    __import__(os.environ["DEVASSIST_STARTUP"])
run_the_hidden_one()
