"""A snapshot as blobs. Small files go in packs, whose borders stay put when one file changes."""

import json
import math
import os
import zlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from devassist_sandbox import FileEntry

from ..project.ignore import IgnoreRules
from ..project.scan import Scan
from ..project.snapshot import Snapshot
from ..util.key_stand_ins import StandIns, across_chunks
from .blobs import BlobError, Blobs, opened_blobs

FILES_A_PACK = 32  # On average.
LARGEST_SHARED = 16 * 1024
PIECE = 8 * 1024**2
SHARE_KEPT = 0.9  # Of the cap, so that a full store is not trimmed again by every run.
REMOVED = (
    "it was removed to keep the stored ones under max_snapshots_mb; the journal and the patch"
    " are still there"
)


def save(
    snapshot: Snapshot,
    run: str,
    keys: Collection[str],
    seconds_left: Callable[[], float],
    most_bytes: float = math.inf,
) -> str:
    """Store a snapshot for a run, and return its digest.

    `seconds_left` raises to stop the work. `most_bytes` caps the store.
    """
    hide = StandIns(keys).hide_bytes
    with opened_blobs(to_write=True, timeout=min(30, seconds_left())) as blobs:
        packs, offset = [], 0
        for entries in _packs(snapshot.entries):
            end, pieces = offset + sum(entry.size for entry in entries), []
            read = (snapshot.read(at, min(PIECE, end - at)) for at in range(offset, end, PIECE))
            for piece in across_chunks(hide, read):
                seconds_left()
                pieces.append(blobs.put(piece))
            # Times apart, since a fresh checkout changes them all and nothing else.
            listing = [[entry._replace(mtime_ns=0) for entry in entries], pieces]
            times = [entry.mtime_ns for entry in entries]
            packs.append([blobs.put(json.dumps(part).encode()) for part in (listing, times)])
            offset = end
        manifest = {
            "packs": packs,
            "withheld": snapshot.withheld,
            "node_modules": [str(folder) for folder in snapshot.node_modules],
            "ignore": dict(snapshot.ignore.texts),
            "tracked": sorted(snapshot.ignore.tracked),
        }
        digest = blobs.put(json.dumps(manifest).encode())
        blobs.add_root(run, digest)
        if blobs.file_size() > most_bytes:
            _drop_the_oldest(blobs, most_bytes * SHARE_KEPT)
    return digest


def load(digest: str, project: Path, root: Path) -> tuple[Scan, Iterator[bytes]]:
    """Read what a stored `Snapshot` is made from. This and the iterator raise `BlobError`."""
    with opened_blobs(to_write=False) as blobs:
        if digest not in blobs.roots():
            raise BlobError(REMOVED)
        manifest = json.loads(blobs.get(digest))
        rules = IgnoreRules(root, project, manifest["ignore"], manifest.get("tracked", ()))
        found = Scan(project, root, rules)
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
    """Delete the starting states that no remaining run uses."""
    with opened_blobs(to_write=True) as blobs:
        blobs.drop_roots_of_gone_runs()
        used: set[str] = set()
        for manifest in blobs.roots():
            used |= _parts_of(blobs, manifest, used)
        blobs.keep_only(used)


def _drop_the_oldest(blobs: Blobs, room: float) -> None:
    """Keeps the newest starting states that fit together. What they share counts once."""
    sizes, used = blobs.sizes(), set[str]()
    for manifest in blobs.roots():
        parts = _parts_of(blobs, manifest, used)
        room -= sum(sizes.get(part, 0) for part in parts)
        if room < 0 and used:
            break
        used |= parts
    blobs.keep_only(used)


def masked(content: bytes, keys: Collection[str]) -> bytes:
    """A file as it is stored."""
    return StandIns(keys).hide_bytes(content)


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


def _parts_of(blobs: Blobs, manifest: str, known: set[str]) -> set[str]:
    """The blobs of a starting state that are not among those known."""
    parts = {manifest}
    for listing, times in json.loads(blobs.get(manifest))["packs"]:
        if listing not in known:
            parts.update(json.loads(blobs.get(listing))[1])
        parts.update((listing, times))
    return parts - known
