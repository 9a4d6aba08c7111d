"""A throwaway checkout of one commit. Nothing that the repository names is run."""

import contextlib
import functools
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from ..util.errors import EnvironmentProblem
from ..util.git import GitError, GitMissing, GitTimedOut, run_git
from ..util.text import one_line

ABBREVIATED_COMMIT = re.compile(r"[0-9a-f]{4,39}", re.IGNORECASE)


@contextlib.contextmanager
def scratch_of(run_id: str) -> Iterator[Path]:
    """A run's temporary folder. Its parent and its process both remove it: either may be killed."""
    folder = Path(tempfile.gettempdir(), f"devassist-{run_id}")
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def check_out(repo: str, ref: str | None, scratch: Path, deadline: float) -> tuple[Path, str]:
    """Fetch one commit into `scratch`. Returns its folder, and the commit that `ref` stood for.

    `deadline` is by the monotonic clock.
    """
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
    try:
        seconds = deadline - time.monotonic()
        output = run_git(folder, folder, *arguments, seconds=seconds, may_fetch=True)
    except GitMissing:
        problem = "A job with a repo needs git, which is not on PATH."
        raise EnvironmentProblem(problem, "no_git") from None
    except GitTimedOut:
        raise _failure("the job's time ran out") from None
    except GitError as error:
        cause = "no such commit" if arguments[0] == "rev-parse" else one_line(str(error), 300)
        raise _failure(cause) from None
    return output.decode("utf-8", "replace").strip()


def _failure(cause: str) -> EnvironmentProblem:
    return EnvironmentProblem(f"Cannot check the repository out: {cause}", "checkout_failed")
