"""The released events. A release may add types, and fields that have a default, and no more.

To pin what a release adds, run this file: `python tests/formats/test_event_fields.py`.
"""

import dataclasses
import json
from pathlib import Path

import pytest

from devassist.events.codec import event_from
from devassist.events.types import EVENT_TYPES, PluginEvent

SAMPLE = Path(__file__).with_name("event_fields.json")
RELEASED = json.loads(SAMPLE.read_text())


def fields_of(cls):
    """Each field's name, with `=` after one that has a default."""
    missing = (dataclasses.MISSING, dataclasses.MISSING)
    return [
        field.name if (field.default, field.default_factory) == missing else f"{field.name}="
        for field in dataclasses.fields(cls)
    ]


@pytest.mark.parametrize("event_type", RELEASED)
def test_no_field_is_removed_or_becomes_required(event_type):
    old, new = set(RELEASED[event_type].split()), set(fields_of(EVENT_TYPES[event_type]))
    assert {name.rstrip("=") for name in old} <= {name.rstrip("=") for name in new}
    assert {name for name in new if not name.endswith("=")} <= old


@pytest.mark.parametrize("sample", ["version_1", "version_1_with_checkpoints"])
def test_every_stored_event_is_read_whole(sample):
    for line in (Path(__file__).with_name(sample) / "journal.jsonl").read_text().splitlines():
        event = event_from(stored := json.loads(line))
        assert isinstance(event, PluginEvent) == (stored["type"] == "offline_search")
        assert holds(event.to_dict(), stored)


def holds(new, old):
    """Whether `new` is `old`, with perhaps more fields."""
    if isinstance(old, dict):
        return all(holds(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return all(holds(a, b) for a, b in zip(new, old, strict=True))
    return new == old


if __name__ == "__main__":
    pinned = {name: " ".join(fields_of(cls)) for name, cls in EVENT_TYPES.items()}
    SAMPLE.write_text(json.dumps(pinned, indent=1) + "\n")
