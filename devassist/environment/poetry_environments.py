"""Finding the environments that Poetry keeps outside a project, without running Poetry."""

import base64
import contextlib
import glob
import hashlib
import os
import tomllib
from pathlib import Path
from typing import Any

import platformdirs


def poetry_environments(folder: Path) -> list[Path]:
    """Those made for a folder: the one that `poetry env use` chose, then the newest first."""
    if not os.path.isfile(folder / "pyproject.toml"):
        return []
    digest = hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(folder)))).digest()
    mark = base64.urlsafe_b64encode(digest).decode()[:8]
    home = _environments_folder()
    chosen = {
        f"{name}-py{row.get('minor')}"
        for name, row in _table(home / "envs.toml").items()
        if isinstance(row, dict)
    }
    found = filter(os.path.exists, home.glob(f"*-{glob.escape(mark)}-py*"))
    return sorted(found, key=lambda each: (each.name not in chosen, -each.stat().st_mtime))


def _environments_folder() -> Path:
    """Where the user's own settings put them. A project's `poetry.toml` may not choose a mount."""
    variable = os.environ.get
    settings = variable("POETRY_CONFIG_DIR") or platformdirs.user_config_dir("pypoetry", False)
    config = _table(Path(settings, "config.toml"))
    usual = platformdirs.user_cache_dir("pypoetry", False)
    cache = variable("POETRY_CACHE_DIR") or config.get("cache-dir") or usual
    table = config.get("virtualenvs")
    path = variable("POETRY_VIRTUALENVS_PATH") or (isinstance(table, dict) and table.get("path"))
    text = str(path or "{cache-dir}/virtualenvs").replace("{cache-dir}", str(cache))
    return Path(os.path.expanduser(text)).absolute()


def _table(file: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError):
        return tomllib.loads(file.read_text("utf-8-sig"))
    return {}
