import os
import subprocess
import sys
from pathlib import Path

BUGGY = "def mean(values):\n    return sum(values) / (len(values) + 1)\n"
FIXED = BUGGY.replace("(len(values) + 1)", "len(values)")
PASSING_TEST = "from stats import mean\n\n\ndef test_zeros():\n    assert mean([0, 0]) == 0\n"
TESTS = PASSING_TEST + "\n\ndef test_mean():\n    assert mean([2, 4]) == 3\n"


def lay_out(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def tree(root):
    """Every file, link and folder, with bytes and modes."""
    return {
        str(path.relative_to(root)): (
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
            path.lstat().st_mode,
        )
        for path in root.rglob("*")
    }


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    done = subprocess.run(
        [*command, *map(str, arguments)], cwd=folder, check=True, capture_output=True
    )
    return done.stdout.decode()


def commit_all(folder):
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start")
    return folder


def make_venv(folder, python=sys.executable):
    """An environment with nothing in it. Returns its site-packages."""
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    return next(Path(folder).glob("lib/python*/site-packages"))
