"""The name that a team's checkouts of one project have in common."""

import re
from pathlib import Path

from ..util.git import remote_urls

_WITH_SCHEME = re.compile(r"[a-z][a-z+]*://(?:.*@)?([^/:@]+)(?::\d*)?/([^?#]+).*", re.I)
_AS_FOR_SCP = re.compile(r"(?:[^/]*@)?([^/:@]{2,}):(?!//)([^?#]+)")


def shared_name(project: Path, root: Path) -> str | None:
    """The project's name by its remote, such as `github.com/acme/shop/api` for the folder `api`.

    None if the repository has no remote on another host.
    """
    remotes = remote_urls(root)
    url = remotes.get("origin") or next(iter(remotes.values()), "")
    address = _WITH_SCHEME.fullmatch(url) or _AS_FOR_SCP.fullmatch(url)
    if not address:
        return None
    repository = f"{address[1]}/{address[2].strip('/').removesuffix('.git')}".lower()
    return "/".join([repository, *project.relative_to(root).parts])
