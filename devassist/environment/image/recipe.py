"""The context of an image build: the project's dependency files, its wheels, and two scripts."""

import os
import shlex
from collections.abc import Collection
from importlib import resources
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from ...util.paths import folders_up_to_root
from . import poetry_lock
from .declarations import Declarations, for_tests
from .dependency_files import DependencyFiles, unusable
from .python_version import allowed_versions, pinned_version
from .requirement_files import RequirementFiles

FILES = PurePosixPath("/opt/devassist/files")
WHEEL_FOLDERS = ("wheels", "wheelhouse", "vendor")


def build_context(
    project: Path, root: Path, exclude: tuple[str, ...], mounts: Collection[Path] = ()
) -> dict[str, bytes]:
    """All the files that an image's build is given, by path."""
    try:
        return Recipe(DependencyFiles(project, root, exclude, mounts)).context()
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        problem = f"{type(error).__name__}: {error}"
        raise unusable(f"pyproject.toml, setup.py or a lock is malformed ({problem})") from None


class Recipe:
    """The steps that install a project's dependencies.

    Each step calls a function of `image_scripts/install.sh`.
    """

    def __init__(self, files: DependencyFiles) -> None:
        self._files = files
        self._declared = Declarations(files)
        self._steps: list[list[str]] = []
        self._packages: list[Path] = [files.project] if self._is_package() else []
        """The repository's own, which each sandbox installs from its copy."""

    def context(self) -> dict[str, bytes]:
        """The dependency files, with the scripts that install them."""
        files = self._files
        versions = allowed_versions(self._declared.python)
        for folder in folders_up_to_root(files.project, files.root):
            for wheel in (w for name in WHEEL_FOLDERS for w in folder.glob(f"{name}/*.whl")):
                files.send_wheel(wheel)
        if not (self._from_uv_lock() or self._from_poetry_lock()):
            self._from_requirements()
        self._add_build_tools()
        wheels = {str((FILES / name).parent) for name in files.sent if name.endswith(".whl")}
        steps = [
            ["begin", str(FILES / files.name(files.project)), " ".join(versions)],
            *(["look_in", f"file://{quote(folder)}"] for folder in sorted(wheels)),
            *self._steps,
            ["finish", self._declared.name if files.project in self._packages else ""],
        ]
        folders = (Path(os.path.relpath(p, files.project)).as_posix() for p in self._packages)
        return {f"files/{name}": content for name, content in files.sent.items()} | {
            ".python-version": (pinned_version(files) or versions[0]).encode(),
            "install.sh": _script("install.sh", steps),
            "prepare.sh": _script("prepare.sh", [["install_copy", f"./{f}"] for f in folders]),
        }

    def _is_package(self) -> bool:
        declared, project = self._declared, self._files.project
        if declared.poetry.get("package-mode") is False:
            return False
        if "build-system" in declared.pyproject or self._files.has(project / "setup.py"):
            return True
        table = declared.pyproject.get("project", {})
        return "scripts" in table or (bool(table) and os.path.isdir(project / "src"))

    def _from_uv_lock(self) -> bool:
        files, declared = self._files, self._declared
        for folder in folders_up_to_root(files.project, files.root):
            packages = files.toml(folder / "uv.lock").get("package", [])
            if any(package["name"] == declared.name for package in packages):
                break
        else:
            return False
        for name in ("uv.lock", "pyproject.toml"):
            files.send_text(folder / name, files.text(folder / name))
        options = [f"--package={declared.name}", f"--no-install-package={declared.name}"]
        options += [f"--extra={name}" for name in for_tests(declared.extras)]
        options += [f"--group={name}" for name in for_tests(declared.groups)]
        for package in packages:
            source = package["source"]
            if local := source.get("editable") or source.get("directory"):
                options.append(f"--no-install-package={package['name']}")
                self._add_package(folder / local)
            for wheel in package.get("wheels", []):
                if "path" in wheel:
                    files.send_wheel(folder / source.get("registry", "") / wheel["path"])
            if source.get("path", "").endswith(".whl"):
                files.send_wheel(folder / source["path"])
        self._steps.append(["uv_sync", str(FILES / files.name(folder)), *dict.fromkeys(options)])
        return True

    def _from_poetry_lock(self) -> bool:
        files, declared = self._files, self._declared
        lock = files.toml(files.project / "poetry.lock")
        if not lock.get("package"):
            return False
        for wheel in poetry_lock.local_sources(lock, "file", files.project):
            if wheel.suffix == ".whl":
                files.send_wheel(wheel)
        for folder in poetry_lock.local_sources(lock, "directory", files.project):
            self._add_package(folder)
        pins = poetry_lock.constraints(lock, quote(str(FILES / files.name(files.project))))
        files.send_text(files.project / "poetry-pins.txt", "\n".join(pins))
        wanted = [*declared.requirements(), *poetry_lock.requirements(declared.poetry, True)]
        self._install(wanted, "--constraint=poetry-pins.txt")
        return True

    def _from_requirements(self) -> None:
        found, declared = RequirementFiles(self._files), self._declared
        for path in found.chosen:  # One by one, since hashes in one would be demanded of all.
            self._steps.append(["pip_install", "-r", str(FILES / self._files.name(path))])
        for folder in found.local_packages:
            self._add_package(folder)
        poetry = poetry_lock.requirements(declared.poetry, False)
        self._install([*declared.requirements(found.extras), *poetry])

    def _install(self, requirements: list[str], *options: str) -> None:
        if requirements:
            self._steps.append(["pip_install", *options, "--", *requirements])

    def _add_package(self, folder: Path) -> None:
        folder = Path(os.path.normpath(folder))
        if folder.is_relative_to(self._files.root) and folder not in self._packages:
            self._packages.append(folder)

    def _add_build_tools(self) -> None:
        tools: list[str] = []
        for folder in self._packages:
            system = self._files.toml(folder / "pyproject.toml").get("build-system", {})
            tools += system.get("requires", ["setuptools"])
            # These ask for it only once they run, when there is no network.
            if system.get("build-backend", "").startswith(("hatchling", "pdm")):
                tools.append("editables")
        if tools:
            self._steps.append(["install_build_tools", *dict.fromkeys(tools)])


def _script(name: str, steps: list[list[str]]) -> bytes:
    functions = (resources.files(__package__) / "image_scripts" / name).read_text("utf-8")
    return (functions + "".join(f"{shlex.join(step)}\n" for step in steps)).encode()
