"""Noticing that the project's own settings changed after a run had read them."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..journal.run_record import RunRecord
from ..settings.schema import Settings
from ..settings.sources import ADDED_UP, PROJECT_MAY_SET, load_settings, project_values
from ..util.errors import UsageError

NAME = "project_settings.json"
UNREADABLE = "unreadable"


def note_project_settings(record: RunRecord, project: Path, root: Path) -> None:
    """Store a digest of each of the project's settings that bear on a proof."""
    record.write_durably(NAME, json.dumps(_digests(project, root)).encode())


def changed_project_settings(
    record: RunRecord, project: Path, root: Path, settings: Settings
) -> list[str]:
    """The names of those that changed since they were noted, and that the run's `settings` lack."""
    try:
        noted = json.loads((record.folder / NAME).read_bytes())
    except (OSError, ValueError):
        return []  # An earlier release recorded the run.
    changed = []
    for name, digest in _digests(project, root).items():
        was, in_use = noted.get(name), _digest(getattr(settings, name))
        was_overridden = name in PROJECT_MAY_SET and was not in (None, UNREADABLE, in_use)
        if digest not in (was, in_use) and not was_overridden:
            changed.append(name)
    return changed


def with_changed_project_settings(
    settings: Settings, record: RunRecord, project: Path, root: Path, options: Mapping[str, object]
) -> Settings:
    """A resumed run's settings, with what the project has changed. No pattern or gate is dropped."""
    changed = changed_project_settings(record, project, root, settings)
    if not changed:
        return settings
    today = load_settings(options, project, root, lambda _: None)
    values: dict[str, Any] = {name: getattr(today, name) for name in changed}
    for name in values.keys() & ADDED_UP:
        values[name] = (*getattr(settings, name), *values[name])
    if "gate" in values:
        values["gate"] = tuple(dict.fromkeys(values["gate"]))
    return dataclasses.replace(settings, **values)


def _digests(project: Path, root: Path) -> dict[str, str | None]:
    names = (*PROJECT_MAY_SET, *ADDED_UP)
    try:
        values = project_values(project, root)
    except UsageError:
        return dict.fromkeys(names, UNREADABLE)
    return {name: _digest(values.get(name)) for name in names}


def _digest(value: object) -> str | None:
    """None for a setting that is not given. A command may hold a password, so it is not stored."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16] if value else None
