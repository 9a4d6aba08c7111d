"""The built-in kinds of sandbox. Each is imported when it is started."""

from functools import partial

from devassist import SandboxKind, hookimpl
from devassist_sandbox import start_builtin


@hookimpl
def devassist_sandboxes() -> list[SandboxKind]:
    """Offer the sandboxes that `--sandbox` names."""
    names = ("docker", "namespace", "none")
    return [SandboxKind(name=name, start=partial(start_builtin, name)) for name in names]
