"""Reading git's objects and index on the host, with no hook, filter, monitor or fetch."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

SECONDS = 5
USER_CONFIG = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")


def tracked_objects(root: Path, project: Path) -> dict[str, str]:
    """The name of each tracked file's object, by its path in the project; none without git."""
    try:
        rows = run_git(root, project, "ls-files", "--stage", "-z").split(b"\0")[:-1]
    except (OSError, subprocess.SubprocessError):
        return {}
    pairs = (os.fsdecode(row).split("\t", 1) for row in rows)
    return {path: about.split()[1] for about, path in pairs}


def core_settings(root: Path) -> dict[str, str]:
    """Git's `core.*` settings, by lower-case name. With no repository they are the user's."""
    try:
        rows = run_git(root, root, "config", "-z", "--get-regexp", r"^core\.").split(b"\0")[:-1]
    except (OSError, subprocess.SubprocessError):
        return {}
    pairs = (os.fsdecode(row).partition("\n") for row in rows)
    return {name.removeprefix("core."): value for name, _, value in pairs}


def is_object(content: bytes, name: str) -> bool:
    """Whether git's object of this name holds this content."""
    digest = hashlib.sha1 if len(name) == 40 else hashlib.sha256
    forms = {content, content.replace(b"\r\n", b"\n")}
    return any(digest(b"blob %d\0%s" % (len(form), form)).hexdigest() == name for form in forms)


def run_git(root: Path, project: Path, *arguments: str, given: str = "") -> bytes:
    folders = (f for f in os.get_exec_path() if not Path(f).resolve().is_relative_to(root))
    if not (git := shutil.which("git", path=os.pathsep.join(filter(os.path.isabs, folders)))):
        raise FileNotFoundError("git")
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {name: os.environ[name] for name in USER_CONFIG if name in os.environ}
    env |= {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
    # Named outright, or git would take a folder of the project that looks like one for its own.
    places = f"--git-dir={root / '.git'}", f"--work-tree={root}"
    return subprocess.run(
        [git, "--no-pager", *places, "-c", "core.fsmonitor=false", *arguments],
        cwd=project,
        env=env,
        input=given.encode(),
        capture_output=True,
        timeout=SECONDS,
        check=True,
    ).stdout
