"""What a sandbox is given of the user's toolchains, and the checks that every part of it passes."""

import contextlib
import fnmatch
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")
SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASS|PW|CREDENTIAL|URL|DSN", re.IGNORECASE)
_SECRET_WORD = (
    r"token|secret|passw|passphrase|credential|auth(?!or)|api.?key|[_.-](key|pass|pwd?)\b"
)
# Over HTTP, a user with no password may be a token.
_USER_IN_URL = r"(?<=://)[^/\s:]*:[^/\s]*@|((?<=http://)|(?<=https://))[^/\s]*@"
_HOLDS_SECRET = re.compile(rf"(?i){_USER_IN_URL}|({_SECRET_WORD})[\w.-]*\s*[=:]")


@dataclass
class Grant:
    """The mounts, variables and files that let the user's tools work in a sandbox."""

    root: Path
    """The repository. Nothing that it holds may choose a mount."""
    project: Path
    python: Path
    """The project's interpreter."""
    is_offline: bool = True
    mounts: list[Path] = field(default_factory=list)
    layers: list[Path] = field(default_factory=list)
    masked: list[Path] = field(default_factory=list)
    links: dict[Path, Path] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    files: dict[Path, str] = field(default_factory=dict)
    """Settings files without their credentials, each in the place of the original."""
    home_files: dict[str, str] = field(default_factory=dict)
    """Files for the sandbox's own home folder."""
    modules: dict[str, str] = field(default_factory=dict)
    """Files for the folder that every Python in the sandbox imports from."""
    programs: dict[str, Path] = field(default_factory=dict)
    """The real file of each program, by its name on PATH."""

    def mount(self, *paths: Path) -> None:
        """Show each path that exists and is the user's own, read-only."""
        for path in paths:
            if self.is_users_own(path) and not self.is_shared(path) and path not in self.mounts:
                self.mounts.append(path)

    def layer(self, folder: Path) -> bool:
        """Show a folder that the sandbox may write in privately. False if it cannot be shown."""
        if os.path.isdir(folder):
            self.mount(folder)
        is_unmade = folder.is_absolute() and not os.path.lexists(folder)  # Then it starts empty.
        if folder in self.mounts or (is_unmade and not is_in_system(folder)):
            self.layers.append(folder)
        return folder in self.layers

    def hide(self, *paths: Path) -> None:
        """Cover the paths, wherever a mount or the system's folders would show them."""
        for path in paths:
            real = Path(os.path.realpath(path))
            if is_in_system(real) and os.path.isfile(real):
                self.files[real] = ""
                continue
            if is_in_system(real):
                self.mount(real)  # Only what is inside a mount can be masked.
            names = {real} if os.path.islink(path) else {path, real}
            self.masked += [name for name in names if self.shows(name) and os.path.exists(name)]

    def shows(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self.mounts))

    def keep(self, patterns: Iterable[str], variables: Mapping[str, str] = os.environ) -> None:
        """Pass on the variables that match a pattern, but for those that may hold a secret."""
        for pattern in patterns:
            for name in fnmatch.filter(variables, pattern):
                if not holds_secret(f"{name}={variables[name]}"):
                    self.env[name] = variables[name]

    def stay_offline(self, **variables: str) -> None:
        """Set what keeps a tool from waiting for a network that the sandbox does not have."""
        if self.is_offline:
            self.env |= variables

    def is_users_own(self, path: Path) -> bool:
        """Whether a path exists, and no step on the way to it lies in the repository."""
        if not path.is_absolute() or not os.path.exists(path):
            return False
        return not self.passes_the_repository(path)

    def passes_the_repository(self, path: Path) -> bool:
        """Whether a path, or any link that is followed to reach it, lies in the repository."""
        for step in (path, *path.parents):
            place = Path(os.path.realpath(step.parent), step.name)
            if place.is_relative_to(self.root):
                return True
            if os.path.islink(step) and self.passes_the_repository(place.parent / step.readlink()):
                return True
        return False

    def is_shared(self, path: Path) -> bool:
        """Whether a folder holds much besides a tool: a home, its general folders or the project."""
        home = Path.home()
        general = [home / ".local/share", home / ".config", home / ".cache", self.root]
        general += [Path(v) for name, v in os.environ.items() if re.fullmatch("XDG_.*_HOME", name)]
        real = os.path.realpath(path)
        return any(Path(os.path.realpath(each)).is_relative_to(real) for each in general)


def holds_secret(text: str) -> bool:
    """Whether a setting seems to hold a credential."""
    return _HOLDS_SECRET.search(text) is not None


def without_passwords(text: str) -> str:
    """The text, with no user or password in its URLs."""
    return re.sub(_USER_IN_URL, "", text)


def is_in_system(path: Path) -> bool:
    """Whether every sandbox on this machine's own programs has the path anyway."""
    return any(map(path.is_relative_to, SYSTEM_FOLDERS))


def place(variable: str, default: str | Path) -> Path:
    """The folder that a variable of the user's names, or else the default, from their home."""
    return Path(os.path.normpath(os.environ.get(variable) or Path.home() / default))


def text_at(file: Path) -> str:
    """A settings file's text; empty if it cannot be read."""
    with contextlib.suppress(OSError):
        if file.is_file():
            return file.read_text("utf-8-sig", "replace")
    return ""
