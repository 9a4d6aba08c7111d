"""What a sandbox plugin offers."""

from collections.abc import Callable
from dataclasses import dataclass

from devassist_sandbox import Sandbox, SandboxSpec


@dataclass(frozen=True, kw_only=True)
class SandboxKind:
    """A kind of sandbox that `--sandbox` can name."""

    name: str
    start: Callable[[SandboxSpec], Sandbox]
    """Raises `SandboxError` if it cannot."""
