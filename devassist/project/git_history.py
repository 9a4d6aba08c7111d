"""Git's log and blame for the files of a snapshot, in a form that a model may see.

No old text is ever shown: a secret that was taken out of a file is still in its history, and no
pattern knows every secret. Nor is anything that git complains of, which may quote a host's file.
"""

import difflib
import os
import posixpath
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ..util.errors import ToolError
from ..util.git import GitError, GitTimedOut, run_git
from ..util.text import one_line, some_of, without_keys
from .excluded_files import is_secret_name
from .ignore import globs
from .snapshot import Snapshot

MOST_COMMITS, MOST_LINES, WIDTH = 20, 150, 200
MOST_FILES_CHECKED = 2000
LARGEST_FILE = 2 * 1024**2
SECONDS = 20
WITHHELD = "[withheld]"
OWN_EDIT, UNCOMMITTED = "(edited in this run)", "(not committed)"
WORD = re.compile(r"""[^\s"'`,;:=()\[\]{}<>]+""")
TOKEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[A-Za-z\d+]{16,}")


class Commit(NamedTuple):
    """A commit in one line, and those of its files that the snapshot holds."""

    title: str
    paths: list[str]


def has_history(root: Path) -> bool:
    """Whether this is the top of a repository with a commit, and git can read it."""
    try:
        return (root / ".git").exists() and bool(
            run_git(root, root, "rev-parse", "-q", "--verify", "HEAD")
        )
    except GitError:
        return False


class GitHistory:
    """The history of a snapshot's files. Paths start at the project, and hold no link."""

    def __init__(self, snapshot: Snapshot, exclude: tuple[str, ...], keys: Collection[str]) -> None:
        self._snapshot, self._keys = snapshot, keys
        self._is_excluded = globs(exclude).match_file
        self._prefix = snapshot.project.relative_to(snapshot.root).as_posix()
        self._withheld_names = {posixpath.basename(path) for path in snapshot.withheld}

    def log(self, path: str) -> str:
        """The latest commits to a file or a folder, each with its files."""
        inside = "" if path == "." else f"{path}/"
        held = {e.path for e in self._snapshot.entries if f"{e.path}/".startswith(inside)}
        if not any(each in self._snapshot for each in held):
            raise ToolError(f"{path} holds no file that the run began with, so it has no history")
        limit = f"--max-count={2 * MOST_COMMITS}"
        names = self._git("rev-list", "--no-merges", limit, "HEAD", "--", self._in_root(path))
        lines = [
            f"{commit.title}\n  {some_of(commit.paths, 6)}"
            for commit in self._commits(names.decode().split()).values()
            if not held.isdisjoint(commit.paths)
        ]
        return "\n".join(lines[:MOST_COMMITS]) or f"No commit to {path} was found."

    def blame(self, path: str, text: str, start: int, end: int | None) -> str:
        """Lines of `text`, the file as it is now, under the commits that last changed them."""
        if not (file := self._snapshot.file(path)):
            raise ToolError(f"{path} is no file that the run began with, so it has no history")
        if path.endswith(".ipynb") or max(len(file.content), len(text)) > LARGEST_FILE:
            raise ToolError(f"{path} is a notebook or too large; give no lines, for its log")
        lines = text.removesuffix("\n").split("\n") if text else []
        start, end = max(start, 1), min(end or len(lines), len(lines))
        if start > end:
            raise ToolError(f"start_line must be at most end_line; {path} has {len(lines)} lines")
        numbers = range(start, min(end + 1, start + MOST_LINES))
        # In two steps, or an edit could test a guess at what the user has taken out since HEAD.
        at_the_start = _lines(file.content)
        in_snapshot = _same_lines(lines, at_the_start)
        in_head = _same_lines(at_the_start, self._committed_lines(path))
        old = {n: in_head[in_snapshot[n]] for n in numbers if in_snapshot.get(n) in in_head}
        titles = self._titles_by_line(path, old.values()) if old else {}
        shown, last = [], None
        for number in numbers:
            title = UNCOMMITTED if number in in_snapshot else OWN_EDIT
            title = titles[old[number]] if number in old else title
            if title != last:
                shown.append(last := title)
            shown.append(f"{number:4} {lines[number - 1][:WIDTH]}")
        if numbers[-1] < end:
            shown.append(f"[go on with start_line {numbers[-1] + 1}]")
        return "\n".join(shown)

    def _committed_lines(self, path: str) -> list[str]:
        about = self._git("ls-tree", "-z", "HEAD", "--", self._in_root(path)).split(None, 3)
        if not (about and about[0].startswith(b"100")):
            return []
        return _lines(self._git("cat-file", "blob", about[2].decode()))

    def _titles_by_line(self, path: str, numbers: Collection[int]) -> dict[int, str]:
        # Of HEAD, never of a work tree or `--contents`: for those git runs the project's filters.
        plain = "--incremental", "--no-textconv", "--no-ignore-revs-file"
        span = f"-L{min(numbers)},{max(numbers)}"
        output = self._git("blame", *plain, span, "HEAD", "--", self._in_root(path))
        parts = re.findall(r"(?m)^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$", output.decode("latin-1"))
        commits = self._commits(sorted({name for name, _, _ in parts}))
        return {
            int(first) + step: commits[name].title
            for name, first, count in parts
            for step in range(int(count))
        }

    def _commits(self, names: Sequence[str]) -> dict[str, Commit]:
        """The commits of these names, in that order."""
        if not names:
            return {}
        # Plumbing, which heeds no `log.*` setting: one of those runs a program on signatures.
        form = "--no-walk=unsorted", "--encoding=UTF-8", "--date=short", "--format=%H %ad %s"
        rows = self._git("rev-list", *form, *names, "--").decode("utf-8", "replace").split("\n")
        touched, commits = self._touched(names), {}
        for row in rows[1::2]:
            name, date, subject = row.split(" ", 2)
            paths = touched.get(name, [])
            # What is said of a change to a withheld file may well tell of its content.
            if len(paths) > MOST_FILES_CHECKED or any(map(self._is_kept_out, paths)):
                subject = WITHHELD
            subject = WORD.sub(self._masked, without_keys(subject, self._keys))
            title = f"{name[:10]} {date} {one_line(subject, WIDTH)}"
            commits[name] = Commit(title, [path for path in paths if path in self._snapshot])
        return commits

    def _touched(self, names: Sequence[str]) -> dict[str, list[str]]:
        """The paths that each commit changed."""
        options = "--stdin", "--root", "-r", "-m", "-z", "--raw", "--no-renames"
        output = self._git("diff-tree", *options, given="".join(f"{name}\n" for name in names))
        fields = iter(os.fsdecode(output).split("\0"))
        touched: dict[str, list[str]] = {}
        paths: list[str] = []
        for field in fields:
            if field.startswith(":"):
                paths.append(posixpath.relpath(f"/{next(fields)}", f"/{self._prefix}"))
            else:
                paths = touched.setdefault(field, [])
        return touched

    def _is_kept_out(self, path: str) -> bool:
        """Whether the path stays out of the sandbox, or would if it were still there."""
        snapshot = self._snapshot
        return path not in snapshot and (
            snapshot.is_withheld(path)
            or self._is_excluded(path)
            or any(map(is_secret_name, path.split("/")))
            or snapshot.is_ignored(path)
        )

    def _masked(self, match: re.Match[str]) -> str:
        """A word of a subject, unless it names what is withheld or looks like a token."""
        word = match[0].rstrip(".!?")
        parts = word.split("/")
        is_a_name = "." in word or "/" in word
        is_private = (
            any(map(is_secret_name, parts))
            or (is_a_name and word not in self._snapshot and self._is_excluded(word))
            or (word not in self._snapshot and not self._withheld_names.isdisjoint(parts))
            or any(map(TOKEN.fullmatch, re.split(r"[^A-Za-z\d+]", word)))
        )
        return WITHHELD if is_private else match[0]

    def _in_root(self, path: str) -> str:
        return posixpath.normpath(f"{self._prefix}/{path}")

    def _git(self, *arguments: str, given: str = "") -> bytes:
        root = self._snapshot.root
        try:
            return run_git(
                root, root, "--literal-pathspecs", *arguments, given=given, seconds=SECONDS
            )
        except GitTimedOut:
            raise ToolError("git took too long; ask about one file, or fewer lines") from None
        except GitError:
            raise ToolError("git cannot read this project's history") from None


def _lines(content: bytes) -> list[str]:
    """A file's lines as git counts them."""
    text = content.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")
    return text.removesuffix("\n").split("\n") if text else []


def _same_lines(new: list[str], old: list[str]) -> dict[int, int]:
    """For each new line that is unchanged, its old number. Both are counted from 1."""
    blocks = (
        [(0, 0, len(new))]
        if new == old
        else difflib.SequenceMatcher(None, new, old).get_matching_blocks()
    )
    return {a + step: b + step for a, b, size in blocks for step in range(1, size + 1)}
