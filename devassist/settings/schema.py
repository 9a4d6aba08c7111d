"""Every setting, once. The flags, variables, config keys and Python options all come from here."""

import dataclasses
import difflib
import math
import os
from dataclasses import dataclass
from typing import Any

from ..errors import UsageError

MAX_TURNS = 20
ALL, EDITING, FIX = ("fix", "ask", "run"), ("fix", "run"), ("fix",)


@dataclass(frozen=True)
class About:
    metavar: str | None
    help: str
    commands: tuple[str, ...] = ALL
    """The commands that take it as a flag."""
    choices: tuple[str, ...] = ()
    is_limit: bool = False
    most: float = math.inf


def setting(default: Any, *about: Any, **more: Any) -> Any:
    return dataclasses.field(default=default, metadata={"about": About(*about, **more)})


@dataclass(frozen=True, kw_only=True)
class Settings:
    model: str | None = setting(
        None, "SPEC", "offline, or chat:NAME with --base-url. Default: offline."
    )
    base_url: str | None = setting(None, "URL", "The provider's endpoint.")

    test: str | None = setting(
        None, "CMD", "A shell command that runs the tests. Default: pytest or unittest."
    )
    target: tuple[str, ...] = setting(
        (), "SELECTION", "Only these tests must turn green: a file, class or name.", FIX
    )
    setup: str | None = setting(
        None, "CMD", "A command that prepares each sandbox: a build, a database."
    )
    protect: tuple[str, ...] = setting((), "GLOB", "More files that count as tests.", EDITING)
    allow_test_edits: bool = setting(False, None, "Let the patch change tests.", FIX)

    sandbox: str = setting("auto", "KIND", "auto, docker, namespace or none.")
    image: str | None = setting(None, "NAME", "Run in this Docker image.")
    build_image: bool = setting(
        False, None, "Build an image with the project's dependencies (on --image, if given)."
    )
    python: str | None = setting(
        None, "PATH", "Default: the project's .venv, else the active environment."
    )
    network: str = setting("none", "none|host", "host opens the network.", choices=("none", "host"))
    env: tuple[str, ...] = setting((), "NAME[=VALUE]", "Pass a variable in.")
    mount: tuple[str, ...] = setting((), "PATH", "Show a host path, read-only.")
    exclude: tuple[str, ...] = setting((), "GLOB", "Keep files out of the sandbox.")

    max_iterations: int = setting(
        MAX_TURNS, "N", "Model turns, 1 to 20.", is_limit=True, most=MAX_TURNS
    )
    tool_timeout: float = setting(120, "SECONDS", "For one tool call.", is_limit=True)
    test_timeout: float = setting(600, "SECONDS", "For one test run.", is_limit=True)

    dry_run: bool = setting(False, None, "Change nothing.", EDITING)
    check: bool = setting(False, None, "Change nothing; exit 1 if a fix is found.", FIX)
    patch: str | None = setting(None, "FILE", "Write a patch for git apply.", EDITING)


FIELDS = {field.name: field for field in dataclasses.fields(Settings)}
ABOUT: dict[str, About] = {name: field.metadata["about"] for name, field in FIELDS.items()}
TRUTH = {"1": True, "true": True, "yes": True, "on": True}
TRUTH |= {"0": False, "false": False, "no": False, "off": False}
LARGEST_NUMBER = 10**9


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def known_name(key: object, origin: str) -> str:
    name = str(key).strip().lower().replace("-", "_")
    if name not in FIELDS:
        nearest = difflib.get_close_matches(name, FIELDS, 1, 0)[0]
        raise UsageError(f"{origin}: there is no setting {key!r}; did you mean {nearest}?")
    return name


def checked(name: str, value: object, label: str) -> Any:
    """The value in its setting's type. Flags and variables arrive as text."""
    kind, about = FIELDS[name].type, ABOUT[name]
    try:
        if kind is bool:
            return TRUTH[str(value).strip().lower()]
        if about.is_limit:
            return _limit(value, about, whole=kind is int)
        if kind == tuple[str, ...]:
            items = value if isinstance(value, list | tuple) else [value]
            return tuple(text for item in items if (text := _text(item)))
        text = _text(value)
        if about.choices:
            return about.choices[about.choices.index(text.lower())]
        return (text.lower() if name == "sandbox" else text) or FIELDS[name].default
    except (KeyError, TypeError, ValueError):
        raise UsageError(f"{label} must be {_expected(name)}, not {value!r}") from None


def _text(value: object) -> str:
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise TypeError
    return str(value).strip()


def _limit(value: object, about: About, whole: bool) -> float:
    number = int(str(value)) if whole else float(str(value))
    if not 0 < number <= min(about.most, LARGEST_NUMBER):
        raise ValueError
    return number


def _expected(name: str) -> str:
    kind, about = FIELDS[name].type, ABOUT[name]
    if about.is_limit:
        bounds = "above 0" if about.most == math.inf else f"from 1 to {about.most}"
        return f"a {'whole ' * (kind is int)}number {bounds}"
    return "true or false" if kind is bool else " or ".join(about.choices) or "text"
