"""Building again the packages that their tests, or other packages, load from a git-ignored `dist`."""

import contextlib
import graphlib
import json
import posixpath
import re
import shlex
from collections.abc import Iterable
from typing import NamedTuple

from ..project.build_products import BUNDLE_FOLDERS
from ..project.loadable_bundles import TEST_PATH
from ..project.patch import Patch
from ..project.snapshot import Snapshot

DEPENDENCY_KEYS = ("dependencies", "devDependencies", "peerDependencies")
NOT_BUILT = re.compile(r"^(tests?|\.\.)/|__tests__/|\.(test|spec)\.|\.md$")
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
    """A package that is built before its tests, or another package of the project, can load it."""

    folder: str
    """With a slash at its end; empty for the project's own."""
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
    for path in snapshot.paths:
        if posixpath.basename(path) == "package.json" and not snapshot.is_ignored(path):
            with contextlib.suppress(ValueError, AttributeError, TypeError):
                manifest = json.loads(snapshot.text(path))
                needs = {name for key in DEPENDENCY_KEYS for name in manifest.get(key, ())}
                folder, scripts = path.removesuffix("package.json"), manifest.get("scripts", {})
                manifests[folder] = str(manifest.get("name", path)), needs, dict(scripts)
    needed = {name for _, needs, _ in manifests.values() for name in needs}
    packages = {}
    for folder, (name, needs, scripts) in manifests.items():
        if "build" not in scripts:
            continue
        outputs = [f"{folder}{each}" for each in sorted(BUNDLE_FOLDERS)]
        times = {
            entry.path: entry.mtime_ns
            for entry in snapshot.entries
            if entry.path.startswith(folder) and not entry.path.startswith("../")
        }
        files = [path for path in times if path in snapshot]
        built = [p for p in files if snapshot.is_ignored(p) and _is_under(p, outputs)]
        sources = [p for p in files if not snapshot.is_ignored(p) and _is_source(p, folder)]
        used = [each for each in outputs if any(_is_under(p, [each]) for p in built)]
        is_needed = bool(folder) and name in needed
        if used and sources and (is_needed or _tests_load(snapshot, files, name, used, scripts)):
            is_outdated = max(times[p] for p in sources) > max(times[p] for p in built)
            packages[name] = Package(folder, needs, [f"./{each}" for each in used], is_outdated)
    order = graphlib.TopologicalSorter({name: each.needs for name, each in packages.items()})
    with contextlib.suppress(graphlib.CycleError):
        return {name: packages[name] for name in order.static_order() if name in packages}
    return packages


def _tests_load(
    snapshot: Snapshot, files: list[str], name: str, outputs: list[str], scripts: dict[str, str]
) -> bool:
    """Whether a package's own tests load its build, which its test script does not make first."""
    if re.search(r"\bbuild\b(?!/)", f"{scripts.get('pretest')} {scripts.get('test')}"):
        return False
    folders = "|".join(map(posixpath.basename, outputs))
    by_path = rf"""["'`](\.\.?/)+({folders})[/"'`]"""
    by_package = rf"""(from|require|import)\W{{1,3}}(?<=["'])(\.\./?|{re.escape(name)}(/.*)?)["']"""
    tests = (p for p in files if TEST_PATH.search(p) and p.endswith(("js", "ts", "jsx", "tsx")))
    return any(re.search(f"{by_path}|{by_package}", snapshot.text(path)) for path in tests)


def _is_under(path: str, folders: Iterable[str]) -> bool:
    return path.startswith(tuple(f"{folder}/" for folder in folders))


def _is_source(path: str, folder: str) -> bool:
    return path.startswith(folder) and not NOT_BUILT.search(path.removeprefix(folder))
