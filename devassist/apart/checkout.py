"""A throwaway checkout of one commit. Nothing that the repository names is run."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..errors import EnvironmentProblem
from ..text import one_line

SECONDS = 600
PROTOCOLS = "file:git:http:https:ssh"
ABBREVIATED_COMMIT = re.compile(r"[0-9a-f]{4,39}", re.IGNORECASE)
# Those by which a hook that started us would point git at its own repository.
PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


@contextlib.contextmanager
def checked_out(repo: str, ref: str | None) -> Iterator[tuple[Path, str]]:
    """The folder, and the commit that `ref` stood for."""
    with tempfile.TemporaryDirectory(prefix="devassist-") as temporary:
        name = re.findall(r"\w[\w.-]*", repo.removesuffix("/").removesuffix(".git")) or ["project"]
        folder = Path(temporary, name[-1][:100]).resolve()
        (folder / ".git/info").mkdir(parents=True)
        # This outranks the repository's own attributes, which could pick one of the user's filters.
        (folder / ".git/info/attributes").write_text("* -filter\n")
        _git(folder, "init", "--template=")
        _git(folder, "remote", "add", "--", "origin", repo)
        _git(folder, "checkout", "--detach", commit := _fetched(folder, ref or "HEAD"))
        yield folder, commit


def _fetched(folder: Path, ref: str) -> str:
    if ABBREVIATED_COMMIT.fullmatch(ref):  # A server looks up only names and whole ids.
        _git(folder, "fetch", "--update-head-ok", "origin", "refs/*:refs/*")
    else:  # With its parent, which offline repair compares it to.
        _git(folder, "fetch", "--depth=2", "--no-tags", "--", "origin", ref)
        ref = "FETCH_HEAD"
    return _git(folder, "rev-parse", "--verify", f"{ref}^{{commit}}")


def _git(folder: Path, *arguments: str) -> str:
    if not (git := shutil.which("git")):
        raise EnvironmentProblem("A job with a repo needs git, which is not on PATH.", "no_git")
    env = {name: value for name, value in os.environ.items() if name not in PLACES}
    env |= {"GIT_ALLOW_PROTOCOL": PROTOCOLS, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    quiet = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "maintenance.auto=false")
    try:
        done = subprocess.run(
            [git, *(word for setting in quiet for word in ("-c", setting)), *arguments],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        cause = f"it took over {SECONDS} s"
    else:
        if not done.returncode:
            return done.stdout.strip()
        cause = "no such commit" if arguments[0] == "rev-parse" else one_line(done.stderr, 300)
    raise EnvironmentProblem(f"Cannot check the repository out: {cause}", "checkout_failed")
