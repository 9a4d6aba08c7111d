"""A snapshot as blobs. Small files go in packs, whose borders stay put when one file changes."""

import json
import os
import stat
import zlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from devassist_sandbox import FileEntry

from ..project import ignore
from ..project.ignore import IgnoreRules
from ..project.snapshot import Snapshot
from ..project.survey import Survey
from ..text import SHORTEST_KEY
from .blobs import Blobs, opened_blobs

FILES_A_PACK = 32  # On average.
LARGEST_SHARED = 16 * 1024
PIECE = 8 * 1024**2


def save(
    snapshot: Snapshot, run: str, keys: Collection[str], seconds_left: Callable[[], float]
) -> str:
    """Gives its digest. `seconds_left` raises to stop the work."""
    with opened_blobs(to_write=True, timeout=min(30, seconds_left())) as blobs:
        packs, offset = [], 0
        for entries in _packs(snapshot.entries):
            end, pieces = offset + sum(entry.size for entry in entries), []
            for start in range(offset, end, PIECE):
                seconds_left()
                pieces.append(
                    blobs.put(masked(snapshot.read(start, min(PIECE, end - start)), keys))
                )
            # Times apart, since a fresh checkout changes them all and nothing else.
            listing = [[entry._replace(mtime_ns=0) for entry in entries], pieces]
            times = [entry.mtime_ns for entry in entries]
            packs.append([blobs.put(json.dumps(part).encode()) for part in (listing, times)])
            offset = end
        manifest = {
            "packs": packs,
            "withheld": snapshot.withheld,
            "node_modules": [str(folder) for folder in snapshot.node_modules],
            "ignore": _ignore_texts(snapshot),
        }
        digest = blobs.put(json.dumps(manifest).encode())
        blobs.add_root(run, digest)
    return digest


def load(digest: str, project: Path, root: Path) -> tuple[Survey, Iterator[bytes]]:
    """What a `Snapshot` is made from. This and the iterator raise `BlobError`."""
    with opened_blobs(to_write=False) as blobs:
        manifest = json.loads(blobs.get(digest))
        found = Survey(project, root, IgnoreRules(root, project, manifest["ignore"]))
        found.withheld = manifest["withheld"]
        found.node_modules = [Path(f) for f in manifest["node_modules"] if os.path.isdir(f)]
        pieces = []
        for pack in manifest["packs"]:
            (entries, own), times = (json.loads(blobs.get(part)) for part in pack)
            pairs = zip(entries, times, strict=True)
            found.entries += [FileEntry(*entry)._replace(mtime_ns=time) for entry, time in pairs]
            pieces += own
    return found, _contents(pieces)


def drop_those_of_gone_runs() -> None:
    with opened_blobs(to_write=True) as blobs:
        blobs.keep_only(_reachable(blobs, blobs.roots_after_dropping_gone_runs()))


def masked(content: bytes, keys: Collection[str]) -> bytes:
    """At the same length, so that every file keeps its place."""
    for key in (os.fsencode(key) for key in keys if len(key) >= SHORTEST_KEY):
        content = content.replace(key, b"x" * len(key))
    return content


def _contents(pieces: list[str]) -> Iterator[bytes]:
    with opened_blobs(to_write=False) as blobs:
        yield from map(blobs.get, pieces)


def _packs(entries: list[FileEntry]) -> Iterator[list[FileEntry]]:
    pack: list[FileEntry] = []
    for entry in entries:
        if entry.size > LARGEST_SHARED:
            yield from filter(None, (pack, [entry]))
            pack = []
            continue
        pack.append(entry)
        if zlib.crc32(os.fsencode(entry.path)) % FILES_A_PACK == 0:
            yield pack
            pack = []
    if pack:
        yield pack


def _ignore_texts(snapshot: Snapshot) -> dict[str, str]:
    files = (
        os.path.relpath(snapshot.project / entry.path, snapshot.root).replace(os.sep, "/")
        for entry in snapshot.entries
        if entry.path.endswith(ignore.NAME) and stat.S_ISREG(entry.mode)
    )
    return {path: snapshot.ignore.text_of(path) for path in (ignore.REPOSITORY_RULES, *files)}


def _reachable(blobs: Blobs, manifests: set[str]) -> set[str]:
    used = set(manifests)
    for manifest in manifests:
        for listing, times in json.loads(blobs.get(manifest))["packs"]:
            if listing not in used:
                used.update(json.loads(blobs.get(listing))[1])
            used.update((listing, times))
    return used
