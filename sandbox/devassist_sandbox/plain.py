"""The `none` kind: the guest as a plain child process, on a temporary copy."""

import os

from .channel import GUEST_ARGUMENTS
from .child import ChildTransport
from .client import Sandbox
from .errors import SandboxError
from .spec import SandboxSpec


def start(spec: SandboxSpec) -> Sandbox:
    """Start a sandbox with no isolation."""
    if os.name != "posix":
        raise SandboxError("it needs Linux or macOS")
    if spec.image:
        raise SandboxError("it cannot run an image")
    env = {name: os.environ[name] for name in ("TMPDIR",) if name in os.environ} | spec.loader_env
    return Sandbox(ChildTransport([str(spec.python), *GUEST_ARGUMENTS], env), spec, isolated=False)
