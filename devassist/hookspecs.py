"""The hooks that a plugin may implement. Built-ins arrive through the same ones."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pluggy

from .environment.sandbox_kind import SandboxKind
from .guard.verifiers import Verifier
from .messages import Provider
from .models.planner import PlannerKind
from .runners.base import Runner
from .tools.definition import Tool

hookspec = pluggy.HookspecMarker("devassist")
hookimpl = pluggy.HookimplMarker("devassist")


@dataclass(frozen=True, kw_only=True)
class VerifierKind:
    """A kind of check that `--verify` can name."""

    name: str
    create: Callable[[str], Verifier]
    """Takes what follows the colon in `--verify NAME:ARGUMENT`. An exception is a usage error."""


class Hooks:
    """The specification of every hook.

    `settings` is the plugin's table in the user's config. A hook may leave out any argument.
    """

    @hookspec
    def devassist_tools(self, settings: Mapping[str, Any]) -> Iterable[Tool]:
        """The plugin's tools, made with `@tool`."""
        return ()

    @hookspec
    def devassist_providers(self, settings: Mapping[str, Any]) -> Iterable[Provider]:
        """The providers that `--model NAME:MODEL` may then name."""
        return ()

    @hookspec
    def devassist_planners(self, settings: Mapping[str, Any]) -> Iterable[PlannerKind]:
        """The planners that `--model NAME` may then name."""
        return ()

    @hookspec
    def devassist_verifiers(self, settings: Mapping[str, Any]) -> Iterable[VerifierKind]:
        """The checks that `--verify` may then name."""
        return ()

    @hookspec
    def devassist_sandboxes(self, settings: Mapping[str, Any]) -> Iterable[SandboxKind]:
        """The kinds that `--sandbox` may then name."""
        return ()

    @hookspec
    def devassist_runners(self, settings: Mapping[str, Any]) -> Iterable[Runner]:
        """The test runners that may detect, prepare and read the project's tests."""
        return ()

    @hookspec
    def devassist_on_event(self, event: dict[str, Any], settings: Mapping[str, Any]) -> None:
        """Called with each event of a run, as it is written to the journal."""
