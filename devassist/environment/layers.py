"""The project's folders that tools write in, and keeping a stale build in them from counting."""

import contextlib
import os
import posixpath
import time
from collections.abc import Sequence
from pathlib import Path

from devassist_sandbox import FileEntry

from ..project.build_products import is_cargo_target
from ..project.ignore import globs
from ..project.scan import Scan

BUILT_BY_TIME = (".rs", ".java", ".kt")


def cargo_targets(found: Scan, exclude: tuple[str, ...]) -> list[Path]:
    """The repository's folders in which cargo has built. A link could lead anywhere, and is none."""
    paths = [path for path in found.withheld if is_cargo_target(f"{found.project}/{path}")]
    if paths and exclude:
        paths = [path for path in paths if not globs(exclude).match_file(f"{path}/")]
    folders = (Path(os.path.normpath(found.project / path)) for path in paths)
    return [folder for folder in folders if folder.resolve() == folder and is_past(folder)]


def is_past(target: Path) -> bool:
    """Whether all of cargo's builds in a folder are dated before now, so that a source can be newer."""
    patterns = ("*/.fingerprint/*/dep-*", "*/*/.fingerprint/*/dep-*")
    records = (record for pattern in patterns for record in target.glob(pattern))
    with contextlib.suppress(OSError):
        return all(record.stat().st_mtime <= time.time() for record in records)
    return False


def is_built_by_time(path: str) -> bool:
    """Whether a compiler's driver skips this source file when it looks older than its build."""
    return path.endswith(BUILT_BY_TIME)


def with_new_times(entries: Sequence[FileEntry]) -> list[FileEntry]:
    """The entries, with the project's own sources newer than any build in a layer.

    That build may be of other source. Vendored crates keep their times, and so stay built.
    """
    now = time.time_ns()
    checksums = (e.path for e in entries if e.path.endswith("/.cargo-checksum.json"))
    vendored = tuple(f"{posixpath.dirname(path)}/" for path in checksums)
    return [
        entry._replace(mtime_ns=now)
        if is_built_by_time(entry.path) and not entry.path.startswith(vendored)
        else entry
        for entry in entries
    ]
