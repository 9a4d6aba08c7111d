"""Gives a command a flag for each setting that applies to it."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from ..settings.schema import ABOUT, FIELDS, flag_of

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Show every call and reply on stderr.")]


def with_settings(command: Callable[..., int]) -> Callable[..., int]:
    """Values stay text, so that a flag is checked by the same code as a config key."""
    signature = inspect.signature(command)
    *parameters, _options = signature.parameters.values()
    flags: dict[str, tuple[Any, Any]] = {
        name: (_annotation(name), None) for name in _settings_of(command.__name__)
    }
    flags |= {"as_json": (AsJson, False), "verbose": (Verbose, False)}
    for name, (annotation, default) in flags.items():
        kind = inspect.Parameter.KEYWORD_ONLY
        parameters.append(inspect.Parameter(name, kind, default=default, annotation=annotation))
        command.__annotations__[name] = annotation
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return command


def _settings_of(command: str) -> list[str]:
    if command == "replay":
        return ["sandbox", "image", "python", "env"]  # What may differ on this machine.
    like = "fix" if command in ("hook", "resume") else command
    return [name for name, about in ABOUT.items() if like in about.commands]


def _annotation(name: str) -> Any:
    field, about = FIELDS[name], ABOUT[name]
    is_list = field.type == tuple[str, ...]
    notes = " Repeatable." * is_list
    notes += f" Default: {field.default}." if about.is_limit and field.default else ""
    option = typer.Option(flag_of(name), metavar=about.metavar, help=about.help + notes)
    kind = bool if field.type is bool else list[str] if is_list else str
    return Annotated[kind | None, option]
