"""Giving a setting's value its type. Flags and variables arrive as text."""

import difflib
import json
import math
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ..util.errors import UsageError
from .files import as_table, read_table, shown, versioned
from .plugin_tables import checked_tables
from .schema import ABOUT, FIELDS, Column

TRUTH = {"1": True, "true": True, "yes": True, "on": True}
TRUTH |= {"0": False, "false": False, "no": False, "off": False}
LARGEST_NUMBER = 10**9


def known_name(key: object, origin: str, names: Collection[str] = FIELDS) -> str:
    """A key in its normal spelling. Raises `UsageError`, with the nearest name, if unknown."""
    name = str(key).strip().lower().replace("-", "_")
    if name not in names:
        nearest = difflib.get_close_matches(name, names, 1, 0)[0]
        raise UsageError(f"{origin}: there is no setting {shown(key)}; did you mean {nearest}?")
    return name


def _by_known_name(table: dict[str, Any], origin: str, names: Collection[str]) -> dict[str, Any]:
    """The table by normal spellings. A file that parses may still set a key twice."""
    values: dict[str, Any] = {}
    for key, value in table.items():
        if (name := known_name(key, origin, names)) in values:
            raise UsageError(f"{origin}: {name} is set twice")
        values[name] = value
    return values


def checked(name: str, value: object, label: str) -> Any:
    """A setting's value in its type. Raises `UsageError`, which starts with the label."""
    field, about = FIELDS[name], ABOUT[name]
    if about.is_private:
        return checked_tables(name, value, label)
    if about.is_limit or field.type is int:
        return number(value, label, Column(whole=field.type in (int, int | None)), about.most)
    expected = " or ".join(about.choices) or "text"
    try:
        if about.columns:
            expected = "a table"
            return _rows(json.loads(value) if isinstance(value, str) else value, label, name)
        if field.type is bool:
            expected = "true or false"
            return TRUTH[str(value).strip().lower()]
        if field.type == tuple[str, ...]:
            items = value if isinstance(value, list | tuple) else [value]
            return tuple(text for item in items if (text := _text(item)))
        text = _text(value)
        if about.choices:
            return about.choices[about.choices.index(text.lower())]
        return (text.lower() if name == "sandbox" else text) or field.default
    except (KeyError, TypeError, ValueError):
        given = type(value).__name__ if name == "breaker_store" else shown(value)
        raise UsageError(f"{label} must be {expected}, not {given}") from None


def _text(value: object) -> str:
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise TypeError
    return str(value).strip()


def number(value: object, label: str, column: Column, most: float = math.inf) -> float:
    """The value as a number within its bounds. Raises `UsageError` if it is none."""
    try:
        found = int(str(value)) if column.whole else float(str(value))
    except ValueError:
        found = math.nan
    if not (0 < found <= min(most, LARGEST_NUMBER) or (found == 0 and column.may_be_zero)):
        bounds = "from 0" if column.may_be_zero else "above 0"
        bounds = f"from 1 to {most}" if most < math.inf else f"{bounds}, up to a billion"
        kind = "whole number" if column.whole else "number"
        raise UsageError(f"{label} must be a {kind} {bounds}, not {shown(value)}")
    return found


def _rows(value: object, label: str, name: str) -> dict[str, dict[str, float]]:
    columns, rows = ABOUT[name].columns, {}
    for title, cells in as_table(value, label).items():
        place = f"{label}.{title}"
        given = _by_known_name(as_table(cells, place), place, columns)
        if missing := [key for key in columns if columns[key].required and key not in given]:
            raise UsageError(f"{place} needs {' and '.join(missing)}")
        rows[str(title).strip()] = {
            key: number(cell, f"{place}.{key}", columns[key]) for key, cell in given.items()
        }
    return rows


def checked_table(table: dict[str, Any], path: Path) -> dict[str, Any]:
    """Check all the settings of a file, and return them by name."""
    given = {key: value for key, value in versioned(table, path).items() if value is not None}
    names = _by_known_name(given, str(path), FIELDS)
    return {name: checked(name, value, f"{path}: {name}") for name, value in names.items()}


def policy_values() -> dict[str, Any]:
    """The settings in the file that `DEVASSIST_POLICY` names, if any."""
    name = os.environ.get("DEVASSIST_POLICY", "").strip()
    path = Path(os.path.expanduser(name))
    return checked_table(read_table(path), path) if name else {}
