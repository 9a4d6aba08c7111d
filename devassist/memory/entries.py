"""What is remembered, and its stored form, which is JSON."""

import dataclasses
import hashlib
import json
from dataclasses import dataclass
from typing import Literal, TypeVar

from ..util.decode import decode
from ..util.text import well_formed

Record = TypeVar("Record")
Lines = tuple[str, ...]


@dataclass(frozen=True)
class Replacement:
    """One changed place in a file.

    `old` gives way to `new`, between `above` and `below`. Lines keep their ends.
    """

    above: Lines
    old: Lines
    new: Lines
    below: Lines


@dataclass(frozen=True)
class FileEdit:
    """One file's part of a remembered patch."""

    path: str
    action: Literal["change", "create", "delete"]
    replacements: tuple[Replacement, ...]
    executable: bool | None = None
    bom: bool | None = None
    """For both, None leaves the file as it is found."""


@dataclass(frozen=True)
class Attempt:
    """A patch that the final check turned down."""

    reason: str
    diff: str
    marks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Working:
    """A run's own notes, which outlast its process."""

    todos: Lines = ()
    attempts: tuple[Attempt, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Episode:
    """What is remembered of one run."""

    run: str
    time: int
    command: str
    model: str
    status: str
    request: str = ""
    asked: str = ""
    """The key of the whole request, since `request` may be cut. Empty if there was none."""
    summary: str = ""
    signature: tuple[str, ...] = ()
    """One key for each failure."""
    failures: Lines = ()
    failing_files: tuple[str, ...] = ()
    test_command: str = ""
    flaky: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    diff: str = ""
    """An excerpt, to be read."""
    edits: tuple[FileEdit, ...] = ()
    """The patch, to be applied. Empty if it was too large, held a key or was only a guess."""
    may_be_a_guess: bool = True
    """Set in episodes from releases that stored an offline search's edits however weak they were."""
    marks: tuple[str, ...] = ()
    applied: bool = False
    rejected: tuple[Attempt, ...] = ()

    @property
    def topic(self) -> str:
        """What a search looks at."""
        return "\n".join([self.request, *self.failures, self.summary, *self.changed]).strip()

    def has_undone_change(self, undone: set[str]) -> bool:
        """Whether its change was undone, in this run or in any other."""
        return not undone.isdisjoint([digest(self.run), *self.marks])


@dataclass(frozen=True)
class Fact:
    """Something that runs have learned about a project."""

    kind: Literal["test_command", "flaky", "together"]
    subject: tuple[str, ...]

    @property
    def id(self) -> str:
        return f"fact-{digest(self.kind, self.subject)[:10]}"

    def __str__(self) -> str:
        subject = " and ".join(self.subject)
        if self.kind == "test_command":
            return f"The tests ran with `{subject}`"
        if self.kind == "flaky":
            return f"{subject} was flaky"
        return f"{subject} broke or were mended together"


def digest(*parts: object) -> str:
    """A hash of these JSON values, to know them again by."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def storable(text: str) -> str:
    """The text as a database takes it, with no NUL or undecodable byte."""
    return well_formed(text).replace("\0", "\ufffd")


def to_json(record: Episode | Fact | Working | FileEdit) -> str:
    """A record in its stored form."""
    return json.dumps(dataclasses.asdict(record), separators=(",", ":"))


def from_json(kind: type[Record], text: str) -> Record | None:
    """The record that the text holds, or None if it is damaged. Others write to a team's store."""
    try:
        return decode(kind, json.loads(text))
    except (TypeError, ValueError, RecursionError):
        return None
