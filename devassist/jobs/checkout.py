"""A throwaway checkout of one commit. Nothing that the repository names is run."""

import contextlib
import functools
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from ..util.errors import EnvironmentProblem
from ..util.text import one_line

PROTOCOLS = "file:git:http:https:ssh"
RUN_NOTHING = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "maintenance.auto=false")
ABBREVIATED_COMMIT = re.compile(r"[0-9a-f]{4,39}", re.IGNORECASE)
# Those by which a hook that started us would point git at its own repository.
PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


@contextlib.contextmanager
def scratch_of(run_id: str) -> Iterator[Path]:
    """The parent and the run's process both remove it, since either may be killed."""
    folder = Path(tempfile.gettempdir(), f"devassist-{run_id}")
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def check_out(repo: str, ref: str | None, scratch: Path, deadline: float) -> tuple[Path, str]:
    """The folder, and the commit that `ref` stood for. `deadline` is by the monotonic clock."""
    name = re.findall(r"\w[\w.-]*", repo.removesuffix("/").removesuffix(".git")) or ["project"]
    folder = (scratch / name[-1][:100]).resolve()
    git = functools.partial(_git, folder, deadline)
    scratch.mkdir(mode=0o700)
    (folder / ".git/info").mkdir(parents=True)
    # This outranks the repository's own attributes, which could pick one of the user's filters.
    (folder / ".git/info/attributes").write_text("* -filter\n")
    git("init", "--template=")
    git("remote", "add", "--", "origin", repo)
    if ref and ABBREVIATED_COMMIT.fullmatch(ref):  # A server looks up only names and whole ids.
        git("fetch", "--update-head-ok", "origin", "refs/*:refs/*")
    else:  # With its parent, which offline repair compares it to.
        git("fetch", "--depth=2", "--no-tags", "--", "origin", ref or "HEAD")
        ref = "FETCH_HEAD"
    commit = git("rev-parse", "--verify", f"{ref}^{{commit}}")
    git("checkout", "--detach", commit)
    return folder, commit


def _git(folder: Path, deadline: float, *arguments: str) -> str:
    if not (git := shutil.which("git")):
        raise EnvironmentProblem("A job with a repo needs git, which is not on PATH.", "no_git")
    env = {name: value for name, value in os.environ.items() if name not in PLACES}
    env |= {"GIT_ALLOW_PROTOCOL": PROTOCOLS, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    with subprocess.Popen(
        [git, *(word for setting in RUN_NOTHING for word in ("-c", setting)), *arguments],
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        process_group=0,
    ) as process:
        try:
            output, complaint = process.communicate(timeout=deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            raise _failure("the job's time ran out") from None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)  # With the helper that does the fetching.
    if process.returncode:
        raise _failure(
            "no such commit" if arguments[0] == "rev-parse" else one_line(complaint, 300)
        )
    return output.strip()


def _failure(cause: str) -> EnvironmentProblem:
    return EnvironmentProblem(f"Cannot check the repository out: {cause}", "checkout_failed")
