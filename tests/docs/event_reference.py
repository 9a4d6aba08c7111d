"""Makes docs/events.md from the event types. Run it, or `make event-reference`, after a change."""

import ast
import inspect
import itertools
import re
from pathlib import Path

from devassist.events import types

PAGE = Path(__file__).parents[2] / "docs/events.md"
INTRODUCTION = """\
# Events

<!-- Made from devassist/events/types.py by `make event-reference`. -->

A run tells all that it does as events. Each is a JSON object with a `type` and a `time`, in seconds since 1970. \
The [journal](runs.md#the-journal-as-an-audit-log), the [HTTP API](web.md#following-a-run) \
and a plugin's [listener](plugins.md#events) all get the same objects. \
A release may add types and fields, and an older journal may lack some fields.

```json
{"type": "phase_transition", "time": 1798560000.125, "phase": "plan", "iterations": 0}
```
"""
JSON_TYPES = {"str": "text", "int": "number", "float": "number", "bool": "boolean", "Any": "any"}
JSON_TYPES |= dict.fromkeys(("Literal", "Role", "Decision", "Status"), "text")
JSON_TYPES |= {"list": "list", "tuple": "list"}


def own_fields(cls):
    """The name, JSON type and description of each field that the class itself declares."""
    body = ast.parse(inspect.getsource(cls)).body[0].body
    for node, after in itertools.pairwise([*body, None]):
        if isinstance(node, ast.AnnAssign):
            hint = ast.unparse(node.annotation)
            kind = JSON_TYPES.get(re.match(r"\w+", hint)[0], "object")
            meaning = after.value.value if isinstance(after, ast.Expr) else ""
            yield node.target.id, f"{kind} or null" if hint.endswith("| None") else kind, meaning


def section(name, cls):
    classes = [cls] if cls is types.RunResumed else reversed(cls.__mro__[:-2])
    rows = [f"| `{n}` | {kind} | {text} |" for c in classes for n, kind, text in own_fields(c)]
    table = ["| Field | Type | Meaning |", "|---|---|---|", *rows, ""] if rows else []
    return "\n".join([f"## `{name}`", "", cls.__doc__, "", *table])


def reference():
    public = {name: cls for name, cls in types.EVENT_TYPES.items() if not cls.is_internal}
    internal = ", ".join(f"`{name}`" for name in types.EVENT_TYPES if name not in public)
    last = (
        f"## Internal events\n\nResume and replay work from {internal}. Their fields may change.\n"
    )
    return "\n".join([INTRODUCTION, *itertools.starmap(section, public.items()), last])


if __name__ == "__main__":
    PAGE.write_text(reference())
