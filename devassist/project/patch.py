"""A set of file changes, and its form as a diff that `git apply` takes."""

import difflib
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from .lines import split_lines


class FileState(NamedTuple):
    content: bytes
    mode: int


class Change(NamedTuple):
    path: str
    before: FileState | None
    after: FileState | None


Patch = tuple[Change, ...]


def unified_diff(patch: Patch, prefix: str = "") -> bytes:
    """`prefix` is the project's place in its repository: git reads paths from the top."""
    return b"".join(line for change in patch for line in _file_diff(change, prefix))


def _file_diff(change: Change, prefix: str) -> Iterator[bytes]:
    before, after = change.before, change.after
    old_name, new_name = (_quoted(f"{side}/{prefix}{change.path}") for side in "ab")
    mode_changed = before and after and _git_mode(before) != _git_mode(after)
    if before and after and before.content == after.content and not mode_changed:
        return
    yield b"diff --git %s %s\n" % (old_name, new_name)
    if before and after and mode_changed:
        yield b"old mode %s\nnew mode %s\n" % (_git_mode(before), _git_mode(after))
    elif after and not before:
        yield b"new file mode %s\n" % _git_mode(after)
    elif before and not after:
        yield b"deleted file mode %s\n" % _git_mode(before)
    lines = difflib.diff_bytes(
        difflib.unified_diff,
        split_lines(before.content if before else b""),
        split_lines(after.content if after else b""),
        _header_name(old_name) if before else b"/dev/null",
        _header_name(new_name) if after else b"/dev/null",
    )
    for line in lines:
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _git_mode(state: FileState) -> bytes:
    return b"100755" if state.mode & 0o100 else b"100644"


def _quoted(name: str) -> bytes:
    raw = os.fsencode(name)
    escaped = re.sub(rb'["\\\x00-\x1f\x7f]', lambda match: b"\\%03o" % match[0][0], raw)
    # Git misreads a bare name in which a folder's ends with a space.
    return raw if escaped == raw and b" /" not in raw else b'"%s"' % escaped


def _header_name(name: bytes) -> bytes:
    return name + b"\t" if b" " in name else name  # The tab marks where such a name ends.
