"""Merging flags, variables and config files. The project's own files are not trusted."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import platformdirs

from ..errors import UsageError
from ..project.survey import folders_up_to_root
from .schema import ABOUT, FIELDS, Settings, checked, flag_of, known_name

CONFIG_VERSION = 1
PROJECT_FILES = ("devassist.toml", "devassist.yaml", "pyproject.toml")
PROJECT_MAY_SET = ("test", "target", "setup", "protect", "exclude")

Values = dict[str, Any]


def user_config_path() -> Path:
    return platformdirs.user_config_path("devassist") / "config.toml"


def load_settings(
    options: Mapping[str, object], project: Path, root: Path, warn: Callable[[str], None]
) -> Settings:
    values: Values = {name: field.default for name, field in FIELDS.items()}
    values |= _from_user_config(project)
    values |= _from_project(project, root, values, warn)
    if model := dotenv_in(Path.cwd()).get("DEVASSIST_MODEL"):
        values["model"] = model
    for name in FIELDS:
        variable = f"DEVASSIST_{name.upper()}"
        if os.environ.get(variable, "").strip():
            values[name] = checked(name, os.environ[variable], variable)
    for key, value in options.items():
        name = known_name(key, "options")
        if value is not None:
            values[name] = checked(name, value, flag_of(name))
    return Settings(**values)


def dotenv_in(folder: Path, name: str = ".env") -> dict[str, str]:
    if not (os.path.isfile(folder / name) and os.access(folder / name, os.R_OK)):
        return {}
    from dotenv.parser import parse_stream

    # The parser alone: it neither logs nor expands ${OTHER} from our own environment.
    with (folder / name).open(encoding="utf-8-sig", errors="replace") as stream:
        return {b.key: b.value.strip() for b in parse_stream(stream) if b.key and b.value}


def _from_user_config(project: Path) -> Values:
    path = user_config_path()
    if not os.path.isfile(path):
        return {}
    table = _read(path)
    by_project = _table(table.pop("project", {}), f"{path}: project")
    values = _checked_table(table, path)
    for folder, own in by_project.items():
        if Path(os.path.expanduser(folder)).resolve() == project:
            values |= _checked_table(_table(own, f"{path}: {folder}"), path)
    return values


def _from_project(
    project: Path, root: Path, trusted: Values, warn: Callable[[str], None]
) -> Values:
    paths = (up / name for up in folders_up_to_root(project, root) for name in PROJECT_FILES)
    for path in filter(os.path.isfile, paths):
        if (table := _project_table(path)) is None:
            continue
        values = {}
        for name, value in _checked_table(table, path).items():
            if name in ("protect", "exclude"):
                values[name] = trusted[name] + value  # It may add to the user's, not undo them.
            elif name in PROJECT_MAY_SET or (ABOUT[name].is_limit and value <= trusted[name]):
                values[name] = value
            else:
                warn(
                    f"{path.name}: a project may not {'raise' if ABOUT[name].is_limit else 'set'}"
                    f' {name}. Put it under [project."{project}"] in {user_config_path()}.'
                )
        return values
    return {}


def _project_table(path: Path) -> Values | None:
    if path.name != "pyproject.toml":
        return _read(path)
    # Read only if it speaks to us: a broken pyproject.toml may be the bug to fix.
    if not re.search(r"tool\W+devassist\b", _text_of(path)):
        return None
    table = _table(_read(path).get("tool", {}), f"{path}: tool").get("devassist")
    return None if table is None else _table(table, f"{path}: tool.devassist")


def _text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", "replace")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None


def _read(path: Path) -> Values:
    text = _text_of(path)
    if "\0" in text:
        raise UsageError(f"{path} is not UTF-8; save it as UTF-8")
    if path.suffix.lower() in (".yaml", ".yml"):
        import yaml

        try:
            return _table(yaml.safe_load(text) or {}, str(path))
        except (yaml.YAMLError, ValueError) as error:
            raise UsageError(f"{path}: {' '.join(str(error).split())}") from None
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: {error}") from None


def _table(value: object, label: str) -> Values:
    if not isinstance(value, dict):
        raise UsageError(f"{label} must be a table of settings")
    return value


def _checked_table(table: Values, path: Path) -> Values:
    if (version := table.pop("version", CONFIG_VERSION)) != CONFIG_VERSION:
        raise UsageError(f"{path} has version {version!r}; this release reads {CONFIG_VERSION}")
    names = {known_name(key, str(path)): v for key, v in table.items() if v is not None}
    return {name: checked(name, value, f"{path}: {name}") for name, value in names.items()}
