"""The `namespace` kind: the guest under Linux namespaces, with no engine."""

import dataclasses
import json
import os
import sys
from pathlib import Path
from typing import Any

from .channel import GUEST_ARGUMENTS
from .child import ChildTransport
from .client import Sandbox
from .errors import SandboxError
from .guest.layers import ORIGINALS
from .layout import layout_of
from .spec import LOADER_VARIABLES, SandboxSpec

NAME_SERVICE = ("/etc/hosts", "/etc/resolv.conf")


def start(spec: SandboxSpec) -> Sandbox:
    """Start a sandbox in new namespaces. Raises `SandboxError` if the system allows none."""
    if sys.platform != "linux":
        raise SandboxError("it needs Linux")
    if spec.image:
        raise SandboxError("it cannot run an image")
    layout = layout_of(spec)
    config: dict[str, Any] = dataclasses.asdict(layout) | {
        "masked_in_layers": layout.masked_in_layers,
        "host_network": spec.host_network,
        "memory_bytes": spec.memory_bytes,
        "max_processes": spec.max_processes,
        "command": [str(spec.python), *GUEST_ARGUMENTS],
        "env": spec.loader_env,
        "originals": ORIGINALS,
    }
    if spec.host_network:
        config["read_only"] += tuple(filter(os.path.exists, NAME_SERVICE))
    launcher = Path(__file__).with_name("namespace_launcher.py")
    command = [sys.executable, "-I", "-S", "-X", "utf8", str(launcher), json.dumps(config)]
    # The launcher runs on the host, so it gets what our own Python started with, not the spec's.
    env = {name: os.environ[name] for name in LOADER_VARIABLES if name in os.environ}
    return Sandbox(ChildTransport(command, env), spec)
