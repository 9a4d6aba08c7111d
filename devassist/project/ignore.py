"""What git ignores, worked out from its rules, so that no repository or file need exist."""

import contextlib
import fnmatch
import functools
import os
import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ..util.git import core_settings, tracked_objects

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

NAME, REPOSITORY_RULES, USER_RULES = ".gitignore", ".git/info/exclude", "core.excludesFile"

Parts = tuple[str, ...]


def globs(patterns: Iterable[str]) -> "GitIgnoreSpec":
    """Patterns in the syntax of `.gitignore`. Like git, it passes over a malformed one."""
    from pathspec import GitIgnoreSpec

    usable = []
    for pattern in patterns:
        with contextlib.suppress(ValueError, re.error):
            GitIgnoreSpec.from_lines([pattern])
            usable.append(pattern)
    return GitIgnoreSpec.from_lines(usable)


class FolderRules:
    """The rules of one folder, asked about a path itself and never about the folders above it.

    pathspec lets `!config/` speak for every file below, which git does not. So each rule, and
    each path, gets a last segment that only a whole path has: `<d>` for a folder, else `<f>`.
    """

    def __init__(self, lines: list[str]) -> None:
        self._patterns, names = [], []
        for line in lines:
            sign = "!" if line.startswith("!") else ""
            rule = re.sub(r"(?<!\\) +$", "", line.removeprefix(sign))
            ending, rule = "<d>" if rule.endswith("/") else "<?>", rule.removesuffix("/")
            rule = rule if "/" in rule else f"**/{rule}"
            rule = f"{rule}/*" if rule.endswith("/**") else rule
            self._patterns.append(f"{sign}{rule}/{ending}")
            names.append(fnmatch.translate(re.sub(r"\[.*|\\.", "*", posixpath.basename(rule))))
        # Every file of a project is asked about, and its name alone clears nearly all of them.
        self._may_match = re.compile("|".join(names)).match

    @functools.cached_property
    def _spec(self) -> "GitIgnoreSpec":
        return globs(self._patterns)

    def verdict(self, parts: Parts, is_folder: bool) -> bool | None:
        """Whether the path is ignored; None if no rule speaks of it."""
        if not self._may_match(parts[-1]):
            return None
        return self._spec.check_file("/".join((*parts, "<d>" if is_folder else "<f>"))).include


class IgnoreRules:
    """What git ignores in a repository.

    Every `.gitignore`, the repository's excludes and the user's. A tracked file is not ignored.
    """

    def __init__(
        self,
        root: Path,
        project: Path,
        texts: Mapping[str, str] | None = None,
        tracked: Collection[str] = (),
    ) -> None:
        """`texts` and `tracked` stand in for the disk. They are an earlier instance's."""
        self.texts = dict(texts or {})
        """The ignore files that were read, by path from the root."""
        self.tracked = set(tracked)
        """The paths from the root that a rule matched and git tracks."""
        self._root, self._reads_disk = root, texts is None
        self._prefix = project.relative_to(root).parts
        self._rules: dict[Parts, FolderRules | None] = {}
        self._folders: dict[Parts, bool] = {}
        self._indexes: dict[Parts, set[str]] = {}

    def ignored_part(self, path: str, is_folder: bool = False) -> str | None:
        """The path, or the outermost folder above it, that is ignored."""
        parts = tuple(posixpath.normpath("/".join((*self._prefix, path))).split("/"))
        is_matched = False
        for end in range(1, len(parts) + 1):
            part = parts[:end]
            if not is_matched and end < len(parts):
                if part not in self._folders:
                    self._folders[part] = self._matches(part, True)
                is_matched = self._folders[part]
            elif not is_matched:
                is_matched = self._matches(part, is_folder)
            if is_matched and part != self._prefix[:end] and not self._is_tracked(part):
                return path.rsplit("/", len(parts) - end)[0]
        return None

    def _matches(self, parts: Parts, is_folder: bool) -> bool:
        for depth in reversed(range(len(parts))):  # The nearest file's rule wins.
            if rules := self._rules_in(parts[:depth]):
                below = tuple(map(str.lower, parts)) if self._ignores_case else parts
                if (verdict := rules.verdict(below[depth:], is_folder)) is not None:
                    return verdict
        return False

    def _is_tracked(self, parts: Parts) -> bool:
        """Whether the nearest repository above it, a submodule perhaps, has it or a file in it."""
        path = "/".join(parts)
        if self._reads_disk and path not in self.tracked:
            for depth in reversed(range(len(parts))):
                if index := self._index_of(parts[:depth]):
                    if "/".join(parts[depth:]) in index:
                        self.tracked.add(path)
                    break
        return path in self.tracked

    def _index_of(self, folder: Parts) -> set[str]:
        if folder not in self._indexes:
            top, paths = self._root.joinpath(*folder), set[str]()
            tracked = tracked_objects(top, top) if os.path.exists(top / ".git") else {}
            for path in tracked:
                while path and path not in paths:
                    paths.add(path)
                    path = path.rpartition("/")[0]
            self._indexes[folder] = paths
        return self._indexes[folder]

    def _rules_in(self, folder: Parts) -> FolderRules | None:
        if folder not in self._rules:
            names = ["/".join((*folder, name)) for name in (REPOSITORY_RULES, NAME)]
            text = "\n".join(map(self._text_of, names if folder else [USER_RULES, *names]))
            lines = re.split(r"\r?\n", text.lower() if text and self._ignores_case else text)
            rules = [line for line in lines if line.strip("!/ ") and not line.startswith("#")]
            self._rules[folder] = FolderRules(rules) if rules else None
        return self._rules[folder]

    def _text_of(self, name: str) -> str:
        if self._reads_disk:
            with contextlib.suppress(OSError, ValueError):
                if os.path.isfile(file := self._file_of(name)):
                    # Like a file's name, so that a rule that is not UTF-8 still matches.
                    self.texts[name] = file.read_text("utf-8-sig", "surrogateescape")
        return self.texts.get(name, "")

    def _file_of(self, name: str) -> Path:
        if name == USER_RULES:
            usual = os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git/ignore")
            return self._root / os.path.expanduser(self._settings.get("excludesfile", usual))
        file = self._root / name
        if name.endswith(REPOSITORY_RULES) and os.path.isfile(link := file.parent.parent):
            # A worktree or a submodule, whose `.git` only says where the repository is.
            folder = link.parent / link.read_text("utf-8").removeprefix("gitdir:").strip()
            if os.path.isfile(folder / "commondir"):
                folder /= (folder / "commondir").read_text("utf-8").strip()
            return folder / "info/exclude"
        return file

    @functools.cached_property
    def _settings(self) -> dict[str, str]:
        return core_settings(self._root) if self._reads_disk else {}

    @functools.cached_property
    def _ignores_case(self) -> bool:
        return self._settings.get("ignorecase", "").lower() in ("true", "yes", "on", "1")
