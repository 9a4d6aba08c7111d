"""Installing the copy of the project in a sandbox whose image holds only its dependencies."""

import re
from collections.abc import Callable

from ...project.snapshot import Snapshot
from ...util.text import clip
from ..workspace import Workspace

PREPARE = "sh -eu /opt/devassist/prepare.sh"
COMPILED = (".so", ".pyd", ".dylib", ".dll", ".o", ".obj", ".a")
EXTENSION_MODULE = re.compile(r"\.(cpython-[^./]+|abi3)\.so$|\.pyd$")


def install_project(
    workspace: Workspace, snapshot: Snapshot, timeout: float, warn: Callable[[str], None]
) -> None:
    """Install the project's copy in its sandbox.

    A failure only warns: the bug to fix may be what breaks the build.
    """
    for path in snapshot.paths:
        if path.endswith(COMPILED) and _was_built_on_the_host(path, snapshot):
            workspace.sandbox.remove(path)
    result = workspace.prepare(PREPARE, timeout=timeout)
    if result.exit_code:
        said = "it timed out" if result.timed_out else clip(result.output.strip(), 1500)
        warn(f"The project does not install in the sandbox, so it is tested as it lies:\n{said}")


def _was_built_on_the_host(path: str, snapshot: Snapshot) -> bool:
    if snapshot.is_ignored(path):
        return True
    return not (snapshot.root / ".git").exists() and bool(EXTENSION_MODULE.search(path))
