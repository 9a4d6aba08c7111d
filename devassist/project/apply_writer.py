"""A script that writes a patch: it stages every file, then swaps them in by renaming."""

import contextlib
import marshal
import os
import shutil
import stat
import sys

State = tuple[bytes, int] | None


class Changed(Exception):
    """A file is neither as the patch found it nor as it leaves it."""


def content_of(path: str) -> bytes | None:
    """A file's bytes, or None if it is missing. Raises `Changed` if it is no regular file."""
    try:
        if not stat.S_ISREG(os.lstat(path).st_mode):
            raise Changed(path)
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None
    except NotADirectoryError:
        raise Changed(path) from None


class Swap:
    """One file's change, with a copy of the old file to go back to."""

    def __init__(self, path: str, before: State, after: State, number: int) -> None:
        self.path, self.before, self.after = path, before, after
        stem = os.path.join(os.path.dirname(path), f".devassist-{os.getpid()}-{number}")
        self.new, self.old = f"{stem}.new", f"{stem}.old"
        self.made_folders: list[str] = []
        self.done = False

    def is_needed(self) -> bool:
        """Whether the file is still to be changed. Raises `Changed` if someone else did."""
        content = content_of(self.path)
        if content == (self.before and self.before[0]):
            return True
        if content == (self.after and self.after[0]):
            return False
        raise Changed(self.path)

    def stage(self) -> None:
        """Write the new file, and a copy of the old one, beside it."""
        self.make_folder(os.path.dirname(self.path))
        if self.before:
            shutil.copy2(self.path, self.old)
            copy_owner(self.path, self.old)
        if self.after:
            with open(self.new, "xb") as file:
                file.write(self.after[0])
                file.flush()
                os.fsync(file.fileno())
            copy_owner(self.path if self.before else os.path.dirname(self.path), self.new)
            if self.before:
                shutil.copystat(self.path, self.new)
                os.utime(self.new)
            if not self.before or self.before[1] != self.after[1]:
                os.chmod(self.new, self.after[1] & 0o777)

    def make_folder(self, folder: str) -> None:
        """Make a folder and those above it, and note them for the clean-up."""
        if not os.path.isdir(folder):
            self.make_folder(os.path.dirname(folder))
            os.mkdir(folder)
            self.made_folders.append(folder)
            copy_owner(os.path.dirname(folder), folder)

    def commit(self) -> None:
        """Put the staged file in place, or delete the old one."""
        if self.is_needed():  # Again, since staging takes time.
            if self.after:
                os.replace(self.new, self.path)
            else:
                os.unlink(self.path)
            self.done = True

    def roll_back(self) -> None:
        """Take a commit back."""
        if self.done and self.before:
            os.replace(self.old, self.path)
        elif self.done:
            os.unlink(self.path)

    def clean_up(self) -> None:
        """Remove the staged files, and the new folders that stayed empty."""
        for path in (self.new, self.old):
            with contextlib.suppress(OSError):
                os.unlink(path)
        for folder in reversed(self.made_folders):
            with contextlib.suppress(OSError):
                os.rmdir(folder)  # Goes only if the rollback left it empty.


def copy_owner(source: str, target: str) -> None:
    """Give the target the source's owner, if we may."""
    if sys.platform != "win32":
        status = os.stat(source)
        with contextlib.suppress(OSError):
            os.chown(target, status.st_uid, status.st_gid)


def write(project: str, changes: list[tuple[str, State, State]]) -> str:
    """Make all of the changes or none. Returns `applied`, `conflict PATH` or `failed CAUSE`."""
    swaps = [
        Swap(os.path.join(project, path), before, after, number)
        for number, (path, before, after) in enumerate(changes)
    ]
    try:
        needed = [swap for swap in swaps if swap.is_needed()]
        for step in (Swap.stage, Swap.commit):
            for swap in needed:
                step(swap)
        answer = "applied"
    except Changed as changed:
        answer = f"conflict {os.path.relpath(changed.args[0], project)}"
    except OSError as error:
        answer = f"failed {error.strerror} in {os.path.dirname(error.filename or project + '/')}"
    for swap in reversed(swaps):
        if answer != "applied":
            swap.roll_back()
        swap.clean_up()
    return answer


if __name__ == "__main__":
    sys.stdout.buffer.write(os.fsencode(write(*marshal.loads(sys.stdin.buffer.read()))))
