"""The built-in kinds of sandbox. Each is imported when it is started."""

import importlib
from functools import partial

from devassist import SandboxKind, hookimpl
from devassist_sandbox import Sandbox, SandboxSpec

MODULES = {"docker": "container", "namespace": "namespace", "none": "plain"}


def _start(module: str, spec: SandboxSpec) -> Sandbox:
    sandbox: Sandbox = importlib.import_module(f"devassist_sandbox.{module}").start(spec)
    return sandbox


@hookimpl
def devassist_sandboxes() -> list[SandboxKind]:
    return [SandboxKind(name=name, start=partial(_start, m)) for name, m in MODULES.items()]
