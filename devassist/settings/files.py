"""Reading settings files, however they were saved."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

import platformdirs

from ..errors import UsageError

CONFIG_VERSION = 1
QUOTED = re.compile(r"""(?<!\w)(?:'(?:\\.|[^'])*'|"(?:\\.|[^"])*")""")
HARMLESS = re.compile(r"'(\\?.|<[a-z ]+>)'")  # One character, or the name of a token.


def user_config_path() -> Path:
    folder = platformdirs.user_config_path("devassist")
    paths = [folder / "config.toml", folder / "config.yaml"]
    return next(filter(os.path.isfile, paths), paths[0])


def dotenv_in(folder: Path, name: str = ".env") -> dict[str, str]:
    if not (os.path.isfile(folder / name) and os.access(folder / name, os.R_OK)):
        return {}
    from dotenv.parser import parse_stream

    # The parser alone: it neither logs nor expands ${OTHER} from our own environment.
    with (folder / name).open(encoding="utf-8-sig", errors="replace") as stream:
        return {b.key: b.value.strip() for b in parse_stream(stream) if b.key and b.value}


def text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", "replace")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None


def read_table(path: Path) -> dict[str, Any]:
    text = text_of(path)
    if "\0" in text:
        raise UsageError(f"{path} is not UTF-8; save it as UTF-8")
    if path.suffix.lower() in (".yaml", ".yml"):
        import yaml

        try:
            return as_table(yaml.safe_load(text) or {}, str(path))
        except (yaml.YAMLError, ValueError) as error:
            raise UsageError(f"{path}: {_yaml_fault(error)}") from None
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: {error}") from None


def _yaml_fault(error: Exception) -> str:
    """Without the file's own text, which PyYAML quotes and which may hold a password."""
    problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
    problem = QUOTED.sub(lambda m: m[0] if HARMLESS.fullmatch(m[0]) else "...", problem)
    context = QUOTED.sub("...", getattr(error, "context", None) or "")
    mark = getattr(error, "problem_mark", None)
    place = f" (at line {mark.line + 1}, column {mark.column + 1})" if mark else ""
    return ", ".join(filter(None, (context, problem))) + place


def shown(value: object) -> str:
    """For a message. A table or an address may hold a password."""
    if isinstance(value, dict):
        return "a table"
    return "(not shown)" if re.search(r"://|@|\{.*:", repr(value)) else repr(value)


def versioned(table: dict[str, Any], path: Path) -> dict[str, Any]:
    """Without its `version`, which must be one that this release reads."""
    if (version := table.get("version", CONFIG_VERSION)) != CONFIG_VERSION:
        raise UsageError(
            f"{path} has version {shown(version)}; this release reads {CONFIG_VERSION}"
        )
    return {key: value for key, value in table.items() if key != "version"}


def as_table(value: object, label: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise UsageError(f"{label} must be a table of settings")
    return value
