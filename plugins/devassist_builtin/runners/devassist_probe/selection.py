"""Which tests this run is to load and run, and the ones that the host hands out as it goes."""

from __future__ import annotations

import os
import re
from json import loads
from os import read  # Bound now, since tests may replace these.
from select import select
from typing import Iterator, Sequence, TypeVar

from .report import emit, plan

Test = TypeVar("Test")

IS_SHARED: bool = plan.get("is_shared", False)
IS_WHOLE = plan["files"] is None and not (plan["pattern"] or plan["list_only"] or IS_SHARED)

_files = set(plan["files"] or ())
_to_load = _files | set(plan["tests"].values())
_folders = {path[: end.start()] for path in _to_load for end in re.finditer("/", path)}


def is_wanted(test_id: str, file: str) -> bool:
    """Whether the plan selects the test."""
    if plan["files"] is not None and file not in _files and test_id not in plan["tests"]:
        return False
    return any(re.search(plan["pattern"], text) for text in (test_id, file))


def need_not_load(path: str) -> bool:
    """Whether a file or folder of the project is sure to hold no wanted test."""
    if plan["files"] is None or "" in _to_load or path.endswith("__init__.py"):
        return False
    return bool(path) and path not in _to_load and path not in _folders


def handed_out(ids: Sequence[str], tests: Sequence[Test]) -> Iterator[Test]:
    """The tests that the host gives this sandbox. It answers each `want` with places in the listing."""
    by_id: dict[str, list[Test]] = {}
    for name, test in zip(ids, tests):
        by_id.setdefault(name, []).append(test)
    listing, answers = list(by_id.values()), os.open(plan["answers"], os.O_RDONLY)
    while True:
        emit("want")
        line = b""
        while not line.endswith(b"\n"):
            select([], [], [], 0.005)
            line += read(answers, 1 << 16)
        ranges = loads(line)
        if not ranges:
            return
        for start, stop in ranges:
            for group in listing[start:stop]:
                yield from group
