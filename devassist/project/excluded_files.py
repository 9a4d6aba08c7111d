"""Files that are not the project's own work: version control, environments, caches, secrets."""

import os
import re
from pathlib import Path, PurePosixPath

VERSION_CONTROL = frozenset({".git", ".hg", ".svn", ".jj"})
CACHES = frozenset(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox"}
    | {".coverage", ".nyc_output", ".eslintcache", ".ds_store"}
)
NODE_MODULES = "node_modules"

_SECRET_NAME = re.compile(
    r"\.env(\.(?!example$|sample$|template$|dist$).+)?|.+\.env|\.envrc|\.netrc|\.pypirc|\.pgpass"
    r"|\.git-credentials|\.ssh|\.aws|\.gnupg|id_(rsa|dsa|ecdsa|ed25519)|.+\.(p12|pfx|jks|ppk)"
    r"|.+\.tfstate(\.backup)?"
)
# A key file, a service account's JSON, or a registry token; not code that mentions one.
_SECRET_CONTENT = re.compile(
    rb'(^|^\xef\xbb\xbf|"private_key": *")-----BEGIN [A-Z ]*PRIVATE KEY|^//\S+:_authToken=[^$]',
    re.MULTILINE,
)
_SOURCE_SUFFIXES = (".py", ".js", ".ts", ".go", ".rs", ".rb", ".java", ".c", ".h", ".md", ".rst")


def is_cache(name: str) -> bool:
    """Whether a file or folder of this name is a tool's cache."""
    return name.lower() in CACHES or name.endswith((".pyc", ".pyo"))


def is_secret_name(name: str) -> bool:
    """Whether a file or folder of this name is known to hold credentials."""
    return _SECRET_NAME.fullmatch(name.lower()) is not None


def holds_secret(name: str, start: bytes) -> bool:
    """Whether the start of a file shows a private key or a registry token."""
    if name.endswith(_SOURCE_SUFFIXES) or not (b"PRIVATE KEY" in start or b"_authToken" in start):
        return False
    return _SECRET_CONTENT.search(start) is not None


def is_python_environment(folder: str | Path) -> bool:
    """Whether a folder is a virtual or a conda environment."""
    return os.path.isfile(f"{folder}/pyvenv.cfg") or os.path.isdir(f"{folder}/conda-meta")


def why_unwritable(project: Path, path: str) -> str | None:
    """Why no patch may touch this path. Checked on the host, since the guest is not trusted."""
    parts = PurePosixPath(path).parts
    foreign = os.name == "nt" and re.search(r"[\\:]", path)
    if not parts or path.startswith("/") or ".." in parts or "\0" in path or foreign:
        return "is outside the project"
    current = project
    for part in parts:
        # Some file systems ignore letter case, trailing dots or zero-width marks.
        name = re.sub("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]", "", part).lower()
        current /= part
        if name.rstrip(". ") in VERSION_CONTROL or name == "git~1":
            return "belongs to version control"
        if name == NODE_MODULES or is_python_environment(current):
            return "is in an environment"
        if is_cache(name):
            return "is a cache"
        if is_secret_name(name) and not os.path.isdir(current):
            return "is for secrets"
        if os.path.islink(current):
            return "is reached through a link"
    return None
