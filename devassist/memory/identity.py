"""The name that a team's checkouts of one project have in common."""

import os
import re
from pathlib import Path

_REMOTE = re.compile(r'^\s*\[remote\s+"([^"]*)"\]((?:(?!^\s*\[).)*)', re.M | re.S | re.I)
_URL = re.compile(r'^\s*url\s*=\s*"?([^\s"]+)', re.M | re.I)
_WITH_SCHEME = re.compile(r"[a-z][a-z+]*://(?:.*@)?([^/:@]+)(?::\d*)?/([^?#]+).*", re.I)
_AS_FOR_SCP = re.compile(r"(?:[^/]*@)?([^/:@]{2,}):(?!//)([^?#]+)")


def shared_name(project: Path, root: Path) -> str | None:
    """Such as `github.com/acme/shop/api`, for the folder `api`. None without a remote host."""
    remotes = {name: _URL.search(body) for name, body in _REMOTE.findall(_git_config(root))}
    url = remotes.get("origin") or next(filter(None, remotes.values()), None)
    address = url and (_WITH_SCHEME.fullmatch(url[1]) or _AS_FOR_SCP.fullmatch(url[1]))
    if not address:
        return None
    repository = f"{address[1]}/{address[2].strip('/').removesuffix('.git')}".lower()
    return "/".join([repository, *project.relative_to(root).parts])


def _git_config(root: Path) -> str:
    """Read directly: git itself would run what the project's configuration names."""
    folder = root / ".git"
    if pointer := _text(folder):  # A worktree or a submodule.
        folder = root / pointer.removeprefix("gitdir:").strip()
    return _text(folder / _text(folder / "commondir").strip() / "config")


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", "replace") if os.path.isfile(path) else ""
    except OSError:
        return ""
