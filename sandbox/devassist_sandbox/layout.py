"""The file system and user of an isolated sandbox, shared by `docker` and `namespace`."""

import glob
import os
import stat
from dataclasses import dataclass
from pathlib import Path

from .client import SCRATCH, inner_root
from .spec import SandboxSpec

NOBODY = 65534
SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")
# Only what programs need in order to run. The rest of /etc may hold credentials.
SYSTEM_SETTINGS = (
    "alternatives",
    "ca-certificates/extracted",
    "crypto-policies",
    "fonts",
    "java*",
    "ld.so.cache",
    "ld-musl-*",
    "localtime",
    "mime.types",
    "os-release",
    "pki/ca-trust",
    "pki/tls/cert*",
    "protocols",
    "python3*",
    "services",
    "ssl/certs",
    "ssl/openssl.cnf",
)
# Where people keep passwords in a Python environment. No test needs these to run.
ENVIRONMENT_SETTINGS = (
    ".condarc",
    ".env",
    "bin/[Aa]ctivate*",
    "bin/postactivate",
    "bin/preactivate",
    "conda-meta/state",
    "etc/conda/activate.d",
    "pip.conf",
    "uv.toml",
)


@dataclass(frozen=True)
class Layout:
    """What an isolated sandbox's file system is made of, and who runs in it."""

    user: tuple[int, int]
    read_only: tuple[str, ...]
    """Host paths, each mounted at its own path."""
    writable: tuple[str, ...]
    """Empty folders in memory."""
    links: dict[str, str]
    files: dict[str, str]
    masked: tuple[str, ...]
    """Paths inside `read_only` or `layers` that are covered with an empty file or folder."""
    layers: tuple[str, ...]
    """Host folders, each at its own path, whose changes stay in the sandbox."""
    replaced: dict[str, str]
    """Texts, each mounted read-only at its path over all the rest."""

    @property
    def masked_in_layers(self) -> tuple[str, ...]:
        """Those of `masked` that tools may write in, as in the layer around them."""
        inside = tuple(f"{layer}/" for layer in self.layers)
        return tuple(path for path in self.masked if path.startswith(inside))


def layout_of(spec: SandboxSpec, user: tuple[int, int] | None = None) -> Layout:
    """The layout that a spec asks for, on this machine. `user` is for an engine that maps ids."""
    uid, gid = user or _user(spec)
    folders = "/tmp", "/var/tmp", SCRATCH, inner_root(spec), *_folders_above_mounts(spec)
    unmade = [str(path) for path in spec.layers if not os.path.exists(path)]
    writable = tuple(dict.fromkeys([*folders, *unmade]))
    masked = _masked(spec)
    shown = [path for path in spec.layers if not any(map(path.is_relative_to, masked))]
    layers = tuple(dict.fromkeys(str(path) for path in shown if os.path.isdir(path)))
    mounts = [path for path in map(str, spec.mounts) if path not in (*layers, *unmade)]
    if spec.image:
        return Layout(
            (uid, gid),
            tuple(mounts),
            writable,
            {},
            {},
            masked,
            layers,
            _replaced(spec, [*mounts, *layers]),
        )

    links = {path: os.readlink(path) for path in SYSTEM_FOLDERS if os.path.islink(path)}
    system = [path for path in SYSTEM_FOLDERS if path not in links and os.path.isdir(path)]
    system += [p for name in SYSTEM_SETTINGS for p in glob.glob(f"/etc/{name}")]
    links |= {str(path): str(to) for path, to in spec.links.items() if not _in_system(path)}
    mounts = [m for m in mounts if not _in_system(Path(m)) or Path(m).is_relative_to(spec.root)]
    files = {
        "/etc/passwd": f"devassist:x:{uid}:{gid}::{SCRATCH}/home:/bin/sh\n",
        "/etc/group": f"devassist:x:{gid}:\n",
        "/etc/hosts": "127.0.0.1 localhost devassist\n::1 localhost\n",
        "/etc/nsswitch.conf": "hosts: files dns\n",
    }
    read_only = tuple(path for path in dict.fromkeys(system + mounts) if os.path.exists(path))
    replaced = _replaced(spec, [*read_only, *layers])
    return Layout((uid, gid), read_only, writable, links, files, masked, layers, replaced)


def _replaced(spec: SandboxSpec, mounts: list[str]) -> dict[str, str]:
    """The spec's texts, each where its path leads in the sandbox.

    In a mount, links are followed, and no file can be added.
    """
    texts = {}
    for path, text in spec.files.items():
        if mount := max(filter(path.parent.is_relative_to, mounts), key=len, default=None):
            if not os.path.isfile(path):
                continue
            real, real_mount = path.resolve(), Path(mount).resolve()
            is_inside = real.is_relative_to(real_mount)
            texts[str(mount / real.relative_to(real_mount) if is_inside else real)] = text
        else:
            texts[str(path)] = text
    return texts


def _masked(spec: SandboxSpec) -> tuple[str, ...]:
    """The spec's masked paths and each mounted environment's settings, without nested ones."""
    paths = list(spec.masked)
    for folder in {*spec.mounts, *(mount.parent for mount in spec.mounts)}:
        if os.path.isfile(folder / "pyvenv.cfg") or os.path.isdir(folder / "conda-meta"):
            found = (path for pattern in ENVIRONMENT_SETTINGS for path in folder.glob(pattern))
            # One that the user mounts by name is wanted.
            paths += [path for path in found if not path.is_symlink() and path not in spec.mounts]
    mounted = {path for path in paths if any(map(path.is_relative_to, spec.mounts))}
    return tuple(sorted(str(path) for path in mounted if mounted.isdisjoint(path.parents)))


def _folders_above_mounts(spec: SandboxSpec) -> list[str]:
    """The copy's folders that hold a mount.

    A mount would make them as root's, and no file could be put beside it.
    """
    return [
        str(folder)
        for mount in spec.mounts
        for folder in reversed(mount.parents)
        if folder.is_relative_to(spec.root) and not any(map(folder.is_relative_to, spec.mounts))
    ]


def _in_system(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in SYSTEM_FOLDERS)


def _user(spec: SandboxSpec) -> tuple[int, int]:
    """The user's own ids, except that root becomes nobody if nobody can read the mounts.

    The kernel exempts root from the process limit, and databases refuse to run as root.
    """
    if os.name == "nt":
        return NOBODY, NOBODY
    mounts = filter(os.path.exists, spec.mounts)
    if os.getuid() == 0 and all(path.stat().st_mode & stat.S_IROTH for path in mounts):
        return NOBODY, NOBODY
    return os.getuid(), os.getgid()
