"""What git would ignore, worked out without running git, which would run the project's filters."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

NAME, REPOSITORY_RULES = ".gitignore", ".git/info/exclude"


def globs(patterns: "list[str] | tuple[str, ...]") -> "GitIgnoreSpec":
    """Patterns in the syntax of `.gitignore`. Like git, it passes over a malformed one."""
    from pathspec import GitIgnoreSpec

    usable = []
    for pattern in patterns:
        with contextlib.suppress(ValueError):
            GitIgnoreSpec.from_lines([pattern])
            usable.append(pattern)
    return GitIgnoreSpec.from_lines(usable)


class IgnoreRules:
    def __init__(self, root: Path, project: Path, texts: Mapping[str, str] | None = None) -> None:
        """`texts` stands in for the disk: the ignore files' contents, by path from the root."""
        self._root, self._texts = root, texts
        self._prefix = project.relative_to(root).parts
        self._rules: dict[tuple[str, ...], GitIgnoreSpec | None] = {}
        self._folders: dict[tuple[str, ...], bool] = {}

    def ignored_part(self, path: str) -> str | None:
        """The path, or the outermost folder above it, that is ignored."""
        parts = (*self._prefix, *path.split("/"))
        start = len(self._prefix)
        for end in range(start + 1, len(parts)):
            if parts[:end] not in self._folders:
                self._folders[parts[:end]] = self._matches(parts[:end], "/")
            if self._folders[parts[:end]]:
                return "/".join(parts[start:end])
        return path if self._matches(parts, "") else None

    def _matches(self, parts: tuple[str, ...], ending: str) -> bool:
        for depth in reversed(range(len(parts))):  # The nearest file's rule wins.
            if rules := self._rules_in(parts[:depth]):
                verdict = rules.check_file("/".join(parts[depth:]) + ending).include
                if verdict is not None:
                    return verdict
        return False

    def text_of(self, path: str) -> str:
        if self._texts is not None:
            return self._texts.get(path, "")
        with contextlib.suppress(OSError):
            if (file := self._root / path).is_file():
                return file.read_text("utf-8-sig", "replace")
        return ""

    def _rules_in(self, folder: tuple[str, ...]) -> "GitIgnoreSpec | None":
        if folder not in self._rules:
            lines: list[str] = []
            for name in (NAME,) if folder else (REPOSITORY_RULES, NAME):
                lines += self.text_of("/".join((*folder, name))).splitlines()
            rules = [line for line in lines if line.strip() and not line.startswith("#")]
            self._rules[folder] = globs(rules) if rules else None
        return self._rules[folder]
