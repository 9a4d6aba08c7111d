"""Writing a journal by hand, and reading one as it is stored."""

import json


def add_events(record, *events):
    """Append dicts. A result gets the fields that it must have, if it lacks them."""
    with open(record.journal_path, "a") as journal:
        for event in events:
            if isinstance(event, dict) and isinstance(event.get("result"), dict):
                event = event | {"result": {"reason": "", "summary": ""} | event["result"]}
            journal.write(json.dumps(event) + "\n")


def stored_events(record):
    return [json.loads(line) for line in record.journal_path.read_text().splitlines()]
