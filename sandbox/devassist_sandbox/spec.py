"""What a sandbox is asked to be, whatever its kind."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

GIB = 1024**3
LOADER_VARIABLES = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")


@dataclass(frozen=True, kw_only=True)
class SandboxSpec:
    """What a sandbox must hold and may use: the project's place, its Python, mounts and limits."""

    root: Path
    """The repository's folder on the host. The copy appears at the same path."""
    project: Path
    """The working directory, and the only part that may be written: `root` or inside it."""
    python: Path
    """The project's interpreter on the host. An image brings its own."""
    mounts: tuple[Path, ...] = ()
    """Host paths that appear read-only, each at its own path."""
    layers: tuple[Path, ...] = ()
    """Those of `mounts` that tools write in. The writes are the sandbox's own, and end with it."""
    masked: tuple[Path, ...] = ()
    """Files and folders inside `mounts` that appear empty. Only an isolated sandbox can do it."""
    files: Mapping[Path, str] = field(default_factory=dict)
    """Texts that appear read-only, in place of the host's files. Only an isolated sandbox does it."""
    links: Mapping[Path, Path] = field(default_factory=dict)
    """Symbolic links to recreate, on the way from `python` to its installation."""
    env: Mapping[str, str] = field(default_factory=dict)
    host_network: bool = False
    image: str | None = None
    build_image: bool = False
    """Consent to build an image from `build_context`, on `image` if there is one."""
    build_context: Callable[[], Mapping[str, bytes]] = dict
    """All that a build may see, by path. What the files mean is internal."""
    in_image: "SandboxSpec | None" = None
    """The same without the host's Python, for an engine that cannot mount it."""
    memory_bytes: int = 4 * GIB
    max_processes: int = 2048

    @property
    def loader_env(self) -> dict[str, str]:
        """The part of `env` that `python` may need in order to start at all."""
        return {name: self.env[name] for name in LOADER_VARIABLES if name in self.env}


class FileEntry(NamedTuple):
    """One file, link or folder of a project that is streamed in."""

    path: str
    """Relative to the project, with `/`. The rest of the repository starts with `../`."""
    mode: int
    """As in `st_mode`, with the type."""
    size: int
    mtime_ns: int
    link: str = ""
