"""Building again the workspace packages that others load from a git-ignored `dist`."""

import contextlib
import graphlib
import json
import posixpath
import re
import shlex
from collections.abc import Iterable
from typing import NamedTuple

from ..project.build_products import BUNDLE_FOLDERS
from ..project.patch import Patch
from ..project.snapshot import Snapshot

DEPENDENCY_KEYS = ("dependencies", "devDependencies", "peerDependencies")
NOT_BUILT = re.compile(r"^tests?/|__tests__/|\.(test|spec)\.|\.md$")
MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
# What a failed build did not write is stale, and goes, so that no test passes on it.
BUILD = """\
touch {stamp}
(cd {folder} && {manager} run build) > {stamp}.log 2>&1 || {{
  tail -n 40 {stamp}.log
  {on_failure}
}}
"""
DROP_STALE = "find {outputs} -type f ! -newer {stamp} -delete"


class Package(NamedTuple):
    """A package that another one in the project depends on, and that is built before it is loaded."""

    folder: str
    needs: set[str]
    """The names of the packages that it depends on."""
    outputs: list[str]
    is_outdated: bool
    """A source of the original is newer than all that was built."""


class StaleBuilds:
    """Keeps one sandbox's built packages in step with their sources."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._packages = _built_packages(snapshot)
        self._manager = next((MANAGERS[lock] for lock in MANAGERS if lock in snapshot), "npm")
        self._built: dict[str, Patch] = {
            name: () for name, package in self._packages.items() if not package.is_outdated
        }
        """The changes to each package that its build holds."""

    def script(self, patch: Patch, stamp: str) -> str:
        """The shell script that builds what the patch has outdated since the last call, if any."""
        rebuilt: dict[str, str] = {}
        for name, package in self._packages.items():
            changes = tuple(c for c in patch if _is_source(c.path, package.folder))
            if self._built.get(name) != changes or not package.needs.isdisjoint(rebuilt):
                self._built[name] = changes
                places = {"stamp": shlex.quote(stamp), "outputs": shlex.join(package.outputs)}
                rebuilt[name] = BUILD.format(
                    folder=shlex.quote(f"./{package.folder}"),
                    manager=self._manager,
                    on_failure=DROP_STALE.format(**places) if changes else ":",
                    **places,
                )
        return "".join(rebuilt.values())


def _built_packages(snapshot: Snapshot) -> dict[str, Package]:
    """The packages by name, each after those that it needs."""
    manifests = {}
    for path in snapshot.paths if snapshot.node_modules else ():
        if posixpath.basename(path) == "package.json" and not snapshot.is_ignored(path):
            with contextlib.suppress(ValueError, AttributeError, TypeError):
                manifest = json.loads(snapshot.text(path))
                needs = {name for key in DEPENDENCY_KEYS for name in manifest.get(key, ())}
                is_built = "build" in manifest.get("scripts", ())
                manifests[posixpath.dirname(path)] = str(manifest.get("name")), needs, is_built
    needed = {name for _, needs, _ in manifests.values() for name in needs}
    packages = {}
    for folder, (name, needs, is_built) in manifests.items():
        outputs = [f"{folder}/{each}" for each in sorted(BUNDLE_FOLDERS)]
        if not (folder and is_built and name in needed):
            continue
        times = {e.path: e.mtime_ns for e in snapshot.entries if e.path.startswith(f"{folder}/")}
        files = [path for path in times if path in snapshot]
        built = [p for p in files if snapshot.is_ignored(p) and _is_under(p, outputs)]
        sources = [p for p in files if not snapshot.is_ignored(p) and _is_source(p, folder)]
        if built and sources:
            is_outdated = max(times[p] for p in sources) > max(times[p] for p in built)
            used = [f"./{each}" for each in outputs if any(_is_under(p, [each]) for p in built)]
            packages[name] = Package(folder, needs, used, is_outdated)
    order = graphlib.TopologicalSorter({name: each.needs for name, each in packages.items()})
    with contextlib.suppress(graphlib.CycleError):
        return {name: packages[name] for name in order.static_order() if name in packages}
    return packages


def _is_under(path: str, folders: Iterable[str]) -> bool:
    return path.startswith(tuple(f"{folder}/" for folder in folders))


def _is_source(path: str, folder: str) -> bool:
    inner = path.removeprefix(f"{folder}/")
    return inner != path and not NOT_BUILT.search(inner)
