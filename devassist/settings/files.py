"""Reading settings files, however they were saved."""

import contextlib
import os
import re
import tomllib
from pathlib import Path
from typing import Any

import platformdirs

from ..util.errors import UsageError

CONFIG_VERSION = 1
INI_SECTION = rb"(?im)^\W{0,3}\[(tool[:.])?devassist\]"
# Files of other tools where a person may expect us to look, and the sign that they did.
SHARED_FILES = {
    "setup.cfg": INI_SECTION,
    "tox.ini": INI_SECTION,
    "package.json": rb'"devassist"\s*:\s*\{',
}
QUOTED = re.compile(r"""(?<!\w)(?:'(?:\\.|[^'])*'|"(?:\\.|[^"])*")""")
HARMLESS = re.compile(r"'(\\?.|<[a-z ]+>)'")  # One character, or the name of a token.


def user_config_path() -> Path:
    """The user's config file, or where to put one."""
    return next(
        iter(user_config_files()), platformdirs.user_config_path("devassist") / "config.toml"
    )


def user_config_files() -> list[Path]:
    """The user's config files that exist."""
    return settings_files_in(platformdirs.user_config_path("devassist"), "config")


def settings_files_in(folder: Path, stem: str) -> list[Path]:
    """The TOML and YAML files of this name, hidden or not and in any letter case.

    Raises `UsageError` for settings in another format, which would otherwise go unread.
    """
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return []
    for name in names:
        if _holds_unread_settings(folder / name, stem):
            raise UsageError(f"{folder / name} is not read; move its settings to {stem}.toml")
    return [folder / n for n in names if re.fullmatch(rf"(?i)\.?{stem}\.(toml|ya?ml)", n)]


def _holds_unread_settings(path: Path, stem: str) -> bool:
    is_ours = re.fullmatch(rf"(?i)\.?{stem}(rc|(rc)?\.(json[c5]?|ini|cfg|conf))", path.name)
    if not (is_ours or path.name in SHARED_FILES):
        return False
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    if is_ours:  # Unless it is where `--json` was sent.
        return mentions(path, rb"\S") and not mentions(path, rb'"status(es)?"\s*:')
    return mentions(path, SHARED_FILES[path.name])


def only_one(paths: list[Path]) -> Path | None:
    """The one settings file of a folder. Two are refused, since one of them would go unread."""
    if len(paths) > 1:
        raise UsageError(f"{paths[0]} and {paths[1].name} both hold settings; keep one of them")
    return paths[0] if paths else None


def mentions(path: Path, pattern: bytes) -> bool:
    """Whether a file that others share holds this ASCII pattern, however it was saved."""
    return bool(re.search(pattern, _bytes_of(path).replace(b"\0", b"")))


def _bytes_of(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None


def text_of(path: Path) -> str:
    """A file's text, with plain line feeds. Raises `UsageError` if it is not UTF-8."""
    with contextlib.suppress(UnicodeDecodeError):
        if "\0" not in (text := _bytes_of(path).decode("utf-8-sig")):
            return re.sub(r"\r\n?", "\n", text)
    raise UsageError(f"{path} is not UTF-8; save it as UTF-8")


def read_table(path: Path) -> dict[str, Any]:
    """Parse a TOML or YAML file. Raises `UsageError` with its name and its fault."""
    text = text_of(path)
    if path.suffix.lower() in (".yaml", ".yml"):
        import yaml

        try:
            _refuse_repeated_keys(yaml.compose(text, yaml.SafeLoader), path, set())
            return as_table(yaml.safe_load(text) or {}, str(path))
        except (yaml.YAMLError, ValueError) as error:
            raise UsageError(f"{path}: {_yaml_fault(error)}") from None
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: {error}") from None


def _refuse_repeated_keys(node: Any, path: Path, visited: set[int]) -> None:
    """Raise `UsageError` for a key that is set twice. PyYAML would keep the last."""
    if node is None or node.id == "scalar" or id(node) in visited:
        return
    visited.add(id(node))  # An alias can lead back to it.
    keys: list[object] = []
    pairs = node.value if node.id == "mapping" else [(None, item) for item in node.value]
    for key, child in pairs:
        if key and key.value in keys:
            line = key.start_mark.line + 1
            raise UsageError(f"{path}: {shown(key.value)} is set twice (again at line {line})")
        keys.append(key and key.value)
        _refuse_repeated_keys(child, path, visited)


def _yaml_fault(error: Exception) -> str:
    """A YAML error without the file's own text, which PyYAML quotes and may be a password."""
    problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
    problem = QUOTED.sub(lambda m: m[0] if HARMLESS.fullmatch(m[0]) else "...", problem)
    context = QUOTED.sub("...", getattr(error, "context", None) or "")
    mark = getattr(error, "problem_mark", None)
    place = f" (at line {mark.line + 1}, column {mark.column + 1})" if mark else ""
    return ", ".join(filter(None, (context, problem))) + place


def shown(value: object) -> str:
    """A value as a message may quote it. A table or an address may hold a password."""
    if isinstance(value, dict):
        return "a table"
    return "(not shown)" if re.search(r"://|@|\{.*:", repr(value)) else repr(value)


def versioned(table: dict[str, Any], path: Path) -> dict[str, Any]:
    """The table without its `version`, which must be one that this release reads."""
    if (version := table.get("version", CONFIG_VERSION)) != CONFIG_VERSION:
        raise UsageError(
            f"{path} has version {shown(version)}; this release reads {CONFIG_VERSION}"
        )
    return {key: value for key, value in table.items() if key != "version"}


def as_table(value: object, label: str) -> dict[str, Any]:
    """The value, if it is a table. Raises `UsageError` if not."""
    if not isinstance(value, dict):
        raise UsageError(f"{label} must be a table of settings")
    return value
