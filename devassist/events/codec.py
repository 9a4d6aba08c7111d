"""Turning a dict into a typed event: one that was stored, or one that a plugin gives."""

import contextlib
import json
from typing import Any

from ..util.decode import decode
from .types import (
    EVENT_TYPES,
    Event,
    PluginEvent,
    SuspectsRanked,
    TodosChanged,
    ToolWaiting,
    Warned,
)

OPEN_TO_PLUGINS = (SuspectsRanked, TodosChanged, ToolWaiting, Warned)
"""These only inform. Any other would let a plugin falsify the record."""


def event_from(fields: dict[str, Any]) -> Event:
    """The typed event. One of an unknown type, or that does not fit its type, is a `PluginEvent`."""
    if cls := EVENT_TYPES.get(fields["type"]):
        with contextlib.suppress(ValueError):
            return decode(cls, fields)
    time = fields.get("time")
    return PluginEvent(name=fields["type"], fields=fields, time=time if type(time) is float else 0)


def plugin_event(name: str, fields: dict[str, Any]) -> Event:
    """The event for a tool's `emit`. A type that is DevAssist's own gets the prefix `plugin.`."""
    name, fields = str(name), json.loads(json.dumps(fields, default=str))
    if name not in EVENT_TYPES:
        return PluginEvent(name=name, fields=fields)
    if EVENT_TYPES[name] in OPEN_TO_PLUGINS:
        return event_from(fields | {"type": name})
    return PluginEvent(name=f"plugin.{name}", fields=fields)
