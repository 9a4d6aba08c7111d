"""Throwaway places to run a project's code. Modules not named here are internal."""

import importlib
import os
from collections.abc import Mapping, Sequence

from .channel import GUEST_ARGUMENTS
from .client import CommandResult, DirEntry, Sandbox
from .errors import FileError, SandboxError
from .spec import FileEntry, SandboxSpec

__all__ = [
    "CommandResult",
    "DirEntry",
    "FileEntry",
    "FileError",
    "Sandbox",
    "SandboxError",
    "SandboxSpec",
    "start_builtin",
    "start_under",
]

_BUILT_IN = {"docker": "container", "namespace": "namespace", "none": "plain"}


def start_builtin(kind: str, spec: SandboxSpec) -> Sandbox:
    """Start `docker`, `namespace` or `none`, for a kind that builds on one."""
    if kind not in _BUILT_IN:
        raise SandboxError(f"the built-in kinds are {', '.join(_BUILT_IN)}; not {kind!r}")
    sandbox: Sandbox = importlib.import_module(f".{_BUILT_IN[kind]}", __name__).start(spec)
    return sandbox


def start_under(
    command: Sequence[str], spec: SandboxSpec, *, env: Mapping[str, str] | None = None
) -> Sandbox:
    """Start the guest by appending its command line to `command`, which alone isolates it.

    The command gets `PATH`, `spec.loader_env` and `env`. It must pass on stdin and stdout, and give
    the guest `spec.python`, `spec.mounts` and a temporary folder to put the copy in.
    """
    from .child import ChildTransport

    if spec.image or spec.build_image:
        raise SandboxError("it cannot run an image")
    variables = {"PATH": os.environ.get("PATH", os.defpath), **spec.loader_env, **(env or {})}
    transport = ChildTransport([*command, str(spec.python), *GUEST_ARGUMENTS], variables)
    return Sandbox(transport, spec, isolated=False)
