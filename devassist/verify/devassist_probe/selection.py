"""What the probe and the host must agree on. It is the one module here that both import."""

from __future__ import annotations

import re

EXPECTED_FAILURE = "expected failure"


def is_selected(selection: str, test_id: str, file: str) -> bool:
    """A test's id, or a whole part of one (a folder, file, class or name). `*` matches anything."""
    selection = selection.strip().rstrip("/")
    while selection.startswith("./"):
        selection = selection[2:]
    pattern = ".*".join(map(re.escape, selection.split("*")))
    whole_part = rf"(^|[/:.]){pattern}($|[/:.\[])"
    return selection == "." or any(re.search(whole_part, text) for text in (test_id, file))
