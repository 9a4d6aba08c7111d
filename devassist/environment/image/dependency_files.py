"""Reading what declares a project's dependencies, and nothing that is secret or outside it."""

import os
import re
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from devassist_sandbox import SandboxError

from ...project import excluded_files
from ...project.ignore import IgnoreRules, globs

MAX_BYTES = 1024**3
URL_LOGIN = re.compile(r"(?<=://)(?!git@)[^/\s\"'@]+@")


def unusable(message: str) -> SandboxError:
    """The error for a project from which no image can be built."""
    return SandboxError(f"no image can be built: {message}")


class DependencyFiles:
    """The files that an image's build may read, and those that it was sent."""

    def __init__(
        self, project: Path, root: Path, exclude: tuple[str, ...], mounts: Collection[Path] = ()
    ) -> None:
        self.project, self.root = project, root
        self.sent: dict[str, bytes] = {}
        """What the build gets, by path in the repository."""
        self._excluded = globs(exclude).match_file
        self._ignore, self._mounts = IgnoreRules(root, project), mounts

    def has(self, path: Path) -> bool:
        """Whether a file exists in the repository, and is not secret, excluded or ignored."""
        real = Path(os.path.realpath(path))
        if not (os.path.isfile(real) and real.is_relative_to(self.root)):
            return False
        if not Path(os.path.normpath(path)).is_relative_to(self.root):
            return False
        parts = real.relative_to(self.root).parts
        is_kept_out = any(
            excluded_files.is_secret_name(p) or p in excluded_files.VERSION_CONTROL for p in parts
        )
        name = Path(os.path.relpath(real, self.project)).as_posix()
        if is_kept_out or self._excluded(name):
            return False
        is_let_in = real.suffix == ".whl" or any(map(real.is_relative_to, self._mounts))
        return is_let_in or not self._ignore.ignored_part(name)

    def name(self, path: Path) -> str:
        """A path from the repository's root."""
        return Path(os.path.relpath(path, self.root)).as_posix()

    def text(self, path: Path) -> str:
        """A file's text, without the logins in its addresses. Empty if there is none."""
        data = self._read(path) if self.has(path) else b""
        if excluded_files.holds_secret(path.name, data):
            return ""
        is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))  # As PowerShell's `>` writes it.
        text = data.decode("utf-16" if is_wide else "utf-8-sig", "replace")
        return URL_LOGIN.sub("", text.replace("\r\n", "\n"))

    def toml(self, path: Path) -> dict[str, Any]:
        """A TOML file's table. Empty if there is no such file."""
        try:
            return tomllib.loads(self.text(path))
        except tomllib.TOMLDecodeError as error:
            raise unusable(f"{self.name(path)} is not valid TOML ({error})") from None

    def send_text(self, path: Path, text: str) -> None:
        self.sent[self.name(path)] = text.encode()

    def send_wheel(self, path: Path) -> None:
        """Give the build a wheel, if it may have it."""
        if self.has(path) and self.name(path) not in self.sent:
            self.sent[self.name(path)] = self._read(path)

    def _read(self, path: Path) -> bytes:
        try:
            if path.stat().st_size + sum(map(len, self.sent.values())) > MAX_BYTES:
                raise unusable(f"dependency files and wheels are over {MAX_BYTES >> 30} GB")
            return path.read_bytes()
        except OSError as error:
            raise unusable(f"cannot read {self.name(path)} ({error.strerror})") from None
