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
from .layout import layout_of
from .spec import SandboxSpec

NAME_SERVICE = ("/etc/hosts", "/etc/resolv.conf")


def start(spec: SandboxSpec) -> Sandbox:
    if sys.platform != "linux":
        raise SandboxError("it needs Linux")
    if spec.image:
        raise SandboxError("it cannot run an image")
    plan: dict[str, Any] = dataclasses.asdict(layout_of(spec)) | {
        "host_network": spec.host_network,
        "memory_bytes": spec.memory_bytes,
        "max_processes": spec.max_processes,
        "command": [str(spec.python), *GUEST_ARGUMENTS],
    }
    if spec.host_network:
        plan["read_only"] += tuple(filter(os.path.exists, NAME_SERVICE))
    launcher = Path(__file__).with_name("namespace_launcher.py")
    command = [sys.executable, "-I", "-S", "-X", "utf8", str(launcher), json.dumps(plan)]
    return Sandbox(ChildTransport(command, {}), spec)
