"""What git would ignore, worked out without running git, which would run the project's filters."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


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
    def __init__(self, root: Path, project: Path) -> None:
        self._root = root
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

    def _rules_in(self, folder: tuple[str, ...]) -> "GitIgnoreSpec | None":
        if folder not in self._rules:
            lines: list[str] = []
            for name in (".gitignore",) if folder else (".git/info/exclude", ".gitignore"):
                file = self._root.joinpath(*folder, name)
                with contextlib.suppress(OSError):
                    if file.is_file():
                        lines += file.read_text("utf-8-sig", "replace").splitlines()
            rules = [line for line in lines if line.strip() and not line.startswith("#")]
            self._rules[folder] = globs(rules) if rules else None
        return self._rules[folder]
