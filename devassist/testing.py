"""Helpers for testing a plugin, with no key, and with none of the user's config or records."""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal
from unittest import mock

from .environment.pool import check_sandbox_choice
from .environment.run_environment import RunEnvironment
from .events.bus import Events
from .events.types import Event, ToolEnded
from .messages import ModelRequest, Provider, ProviderError, Reply, TokenUsage, ToolCall
from .plugins.manager import PluginManager
from .proof.checks import Checks
from .result import Result
from .session.start import execute
from .settings.schema import Settings
from .settings.sources import from_options
from .tools.context import ToolContext
from .tools.run_context import RunContext

__all__ = ["ScriptedModel", "call", "temporary_sandbox"]


def call(name: str, /, **arguments: object) -> ToolCall:
    """A call for a `ScriptedModel` to make."""
    return ToolCall("", name, json.dumps(arguments))


class ScriptedModel:
    """A model that plays its turns in order. A turn is text, a call or a list of calls."""

    def __init__(self, *turns: str | ToolCall | Sequence[ToolCall]) -> None:
        self._turns = turns
        self.requests: list[ModelRequest] = []
        """What the model was sent in the last run."""
        self.results: list[str] = []
        """What each of its calls gave."""

    def run(
        self,
        command: Literal["fix", "ask", "run"],
        path: str | os.PathLike[str],
        request: str | None = None,
        **options: object,
    ) -> Result:
        """Do a whole run with the installed plugins. The options are those of `devassist.fix`."""
        self.requests, self.results = [], []
        player = _Player(self._turns, self.requests)
        provider = Provider(name="scripted", create=lambda _: player, is_free=True)

        def note(event: Event) -> None:
            if isinstance(event, ToolEnded):
                self.results.append(event.result)

        with (
            tempfile.TemporaryDirectory() as home,
            mock.patch.dict(os.environ, DEVASSIST_HOME=home),
        ):
            settings = _settings({"model": provider.name} | options)
            return execute(command, path, request, settings, [note], providers=[provider])


class _Player:
    def __init__(
        self, turns: Sequence[str | ToolCall | Sequence[ToolCall]], requests: list[ModelRequest]
    ) -> None:
        self._turns, self._requests = iter(turns), requests

    def complete(self, request: ModelRequest) -> Reply:
        self._requests.append(request)
        if (turn := next(self._turns, None)) is None:
            raise ProviderError("the script has no more turns")
        if isinstance(turn, str):
            return Reply(text=turn, usage=TokenUsage())
        calls = (turn,) if isinstance(turn, ToolCall) else tuple(turn)
        return Reply(calls=calls, usage=TokenUsage())


@contextlib.contextmanager
def temporary_sandbox(files: Mapping[str, str], **options: object) -> Iterator[ToolContext]:
    """Yield the `ToolContext` that a tool or a verifier gets, on a project of these files.

    `files` maps each path to its text.
    """
    settings, events = _settings(options), Events()
    plugins = PluginManager(events.warn, settings)
    check_sandbox_choice(settings.sandbox, plugins.sandboxes)
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder).resolve()
        for name, text in files.items():
            if not (path := (project / name).resolve()).is_relative_to(project):
                raise ValueError(f"{name} is outside the project")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
        with RunEnvironment(
            project, project, settings, plugins.sandboxes, (), events
        ) as environment:
            checks = Checks(environment, plugins.runners, events, None)
            with RunContext(environment, events, None, checks).for_one_call() as context:
                yield context


def _settings(options: Mapping[str, object]) -> Settings:
    """Settings from the options alone, and from DEVASSIST_SANDBOX.

    Which sandbox works is a fact about the machine, so that one variable still counts.
    """
    return Settings(**from_options({"sandbox": os.environ.get("DEVASSIST_SANDBOX"), **options}))
