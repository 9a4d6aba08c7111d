"""What listeners are given, and what a plugin can add to the record."""

from pathlib import Path

import pytest

from devassist import ToolCall
from devassist.events import types
from devassist.events.bus import Events
from devassist.events.codec import OPEN_TO_PLUGINS, event_from, plugin_event
from devassist.events.secrets import Secrets
from devassist.journal.patch_state import PatchHistory
from devassist.journal.run_record import RunRecord
from support.journals import add_events

KEY, PASSWORD = "sk-0123456789abcdefghij", 'pass"word\\1'


@pytest.mark.parametrize("name", types.EVENT_TYPES)
def test_a_plugin_cannot_write_an_event_that_the_record_rests_on(name):
    fields = {"message": "m", "label": "l", "seconds": 1, "todos": [], "excerpts": []}
    stored = plugin_event(name, fields).to_dict()
    is_open = types.EVENT_TYPES[name] in OPEN_TO_PLUGINS
    assert stored["type"] == (name if is_open else f"plugin.{name}")
    assert isinstance(event_from(stored), types.PluginEvent) != is_open


def test_a_plugins_fields_cannot_pass_for_the_type():
    stored = plugin_event("mine", {"type": "applied", "time": "never", "n": 1}).to_dict()
    assert stored == {"type": "mine", "time": 0, "n": 1}
    assert PatchHistory([event_from(stored)]).write is None


def test_a_secret_is_hidden_at_any_depth_and_in_any_object():
    heard = []
    events = Events(heard.append)
    events.secrets = Secrets([KEY], {"DB_PASSWORD": PASSWORD})
    events.emit(plugin_event("mine", {"deep": [{"path": Path(KEY)}], "text": PASSWORD}))
    events.emit(types.ModelReplied(model="m", raw={"odd": [{KEY}]}))
    assert KEY not in repr(heard) and "word" not in repr(heard)


def test_a_recorded_reply_gets_its_secrets_back():
    secrets = Secrets([KEY], {"DB_PASSWORD": PASSWORD})
    reply = types.ModelReplied(model="m", text=PASSWORD, calls=(ToolCall("1", "write", KEY),))
    stored = secrets.hidden_in(reply).to_dict()
    assert KEY not in str(stored) and "word" not in str(stored)
    assert secrets.restored_in(event_from(stored)) == reply


def test_an_old_plugins_applied_event_is_not_taken_for_a_persons():
    record, ending = RunRecord.create(), {"type": "loop_complete", "result": {"status": "fixed"}}
    add_events(record, {"type": "run_started"}, {"type": "applied", "what": "a migration"}, ending)
    assert PatchHistory.of(record).write is None
    add_events(record, {"type": "applied"})
    assert PatchHistory.of(record).write
