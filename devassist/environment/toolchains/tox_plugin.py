"""A tox plugin that runs the user's existing environments on the edited copy, with no network.

It is copied into the sandbox, and runs on tox's own Python: 3.8 or newer.
"""

from __future__ import annotations

import csv
import json
import os
import re
import shutil
from importlib import import_module
from pathlib import Path
from typing import Any

import pluggy

hook = pluggy.HookimplMarker("tox")
MODULES = os.path.dirname(__file__)
PROJECT = Path(os.environ.get("DEVASSIST_PROJECT", "/"))
MADE_BY_THE_BUILD = re.compile(r".*\.(so|pyd)|\w*version_*\.py|.+_pb2(_grpc)?\.py")
SOURCE_FOLDERS = ("src", ".", "[!.]*", "[!.]*/[!.]*")


@hook
def tox_add_core_config(state: Any) -> None:
    """Install nothing, and take each environment as it is."""
    if not is_in_project(state.conf.src_path):
        return  # The tests themselves started this tox.
    options = state.conf.options
    options.skip_pkg_install = options.skip_env_install = True
    options.hash_seed = int(os.environ.get("PYTHONHASHSEED", "1"))
    import_module("tox.tox_env.python.api").Python.ensure_python_env = require_environment
    for python in PROJECT.glob(".tox/*/bin/python"):  # So that tox finds each version.
        os.environ["PATH"] += f":{python.resolve().parent}"


@hook
def tox_add_env_config(env_conf: Any, state: Any) -> None:
    """Never make an environment again, since its packages could not be fetched."""
    if is_in_project(state.conf.src_path):
        loader = import_module("tox.config.loader.memory").MemoryLoader(recreate=False)
        env_conf.loaders.insert(0, loader)


@hook
def tox_before_run_commands(tox_env: Any) -> None:
    """Let the probe through, and have the project imported from the copy."""
    if not is_in_project(tox_env.env_dir):
        return
    variables = tox_env.environment_variables
    variables.update({n: v for n, v in os.environ.items() if n.startswith("DEVASSIST_")})
    variables["PYTHONPATH"] = ":".join(filter(None, [MODULES, variables.get("PYTHONPATH")]))
    for origin in Path(tox_env.env_dir).glob("lib/*/site-packages/*.dist-info/direct_url.json"):
        if "/.tmp/package/" in json.loads(origin.read_text("utf-8")).get("url", ""):
            make_editable(origin.parent, Path(tox_env.core["package_root"]))


def is_in_project(path: Path) -> bool:
    return PROJECT in Path(path).absolute().parents


def require_environment(tox_env: Any) -> None:
    """Fail unless the user has made the environment."""
    if not os.path.exists(tox_env.env_dir / "bin/python"):
        _ = tox_env.base_python  # With no such Python, tox skips it.
        raise failure(
            f"{tox_env.env_dir} is missing; make it with `tox -e {tox_env.name} --notest`"
        )


def make_editable(metadata: Path, root: Path) -> None:
    """Replace the package that tox built earlier by a path to its sources."""
    site = metadata.parent
    with (metadata / "RECORD").open(encoding="utf-8", newline="") as record:
        names = [row[0] for row in csv.reader(record) if row and (site / row[0]).is_file()]
    files = [name for name in names if not re.search(r"^\.\./|\.dist-info/|\.(pyc|pth)$", name)]
    if not any(name.endswith(".py") for name in files):
        return  # It is editable already.
    folders = [f for each in SOURCE_FOLDERS for f in ([root] if each == "." else root.glob(each))]
    source = max(folders, key=lambda folder: sum((folder / name).is_file() for name in files))
    if not any((source / name).is_file() for name in files):
        raise failure(f"the sources of {metadata.name} are not in the project")
    for name in files:
        copy = source / name
        if MADE_BY_THE_BUILD.fullmatch(copy.name) and copy.parent.is_dir() and not copy.exists():
            shutil.copy(site / name, copy)
    for name in names:
        if name in files or name.endswith(".pyc"):
            (site / name).unlink()
    (site / f"{metadata.stem}.pth").write_text(f"{source}\n", "utf-8")


def failure(message: str) -> Any:
    return import_module("tox.tox_env.errors").Fail(message)
