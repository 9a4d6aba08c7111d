"""Reading the jobs file. A bad line is a job too, which fails with its cause."""

import collections
import dataclasses
import hashlib
import json
import os
import re
from codecs import BOM_UTF8
from dataclasses import dataclass
from pathlib import Path

from ..session.start import MAX_REQUEST_CHARACTERS
from ..util.errors import UsageError
from ..util.text import one_line

MOST_MEGABYTES = 64
MOST_JOBS = 100_000
FIELDS = ("path", "repo", "ref", "request", "test")
PREVIEWS = ("dry_run", "check")
EXAMPLE = '{"path": "./project"}'
REMOTE = re.compile(r"[^/]+:")  # As git tells an address from a path.
HOLDS_A_SECRET = re.compile(r"https?://[^/]*@|[a-z+]+://[^/@]*:[^/]*@", re.IGNORECASE)
REF = re.compile(r"\w[^\s~^:?*\[\\]*")


@dataclass(frozen=True, kw_only=True, slots=True)
class BatchJob:
    """One line of the jobs file."""

    line: int
    id: str = ""
    """From what it asks for, so that it is known again when lines have moved."""
    mode: str = "apply"
    """Or one of `PREVIEWS`. A result of one mode is no answer to another."""
    path: str | None = None
    repo: str | None = None
    ref: str | None = None
    request: str | None = None
    test: str | None = None
    fault: str | None = None

    def overlaps(self, other: "BatchJob") -> bool:
        """Whether one job's folder is, or holds, the other's."""
        if not (self.path and other.path):
            return False
        shorter, longer = sorted((self.path + os.sep, other.path + os.sep), key=len)
        return longer.startswith(shorter)


def read_jobs(name: str, usual_test: str | None, mode: str = "apply") -> list[BatchJob]:
    """Read the jobs of a file.

    Relative paths start at the file's folder; for `-` or a pipe, at the current one.
    """
    base = Path(name).absolute().parent if is_stored(name) else Path.cwd()
    jobs: list[BatchJob] = []
    copies: collections.Counter[str] = collections.Counter()
    for number, row in enumerate(_content_of(name).splitlines(), 1):
        if not row.decode("utf-8-sig", "replace").strip():
            continue
        if len(jobs) == MOST_JOBS:
            raise UsageError(f"{name} holds over {MOST_JOBS:,} jobs; split it")
        try:
            job = _job(number, {"test": usual_test} | _fields_in(row), base)
        except UsageError as error:
            job = BatchJob(line=number, fault=f"line {number}: {error}")
        asked = json.dumps([job.fault, *(getattr(job, field) for field in FIELDS)])
        copies[asked] += 1
        job_id = digest(f"{asked}{copies[asked]}") + (f"-{mode}" if mode in PREVIEWS else "")
        jobs.append(dataclasses.replace(job, id=job_id, mode=mode))
    if not jobs:
        raise UsageError(f"{name} holds no jobs; write one a line, such as {EXAMPLE}")
    return jobs


def is_stored(name: str) -> bool:
    """Whether the name is a regular file's, and not a stream's."""
    return name not in ("-", "/dev/stdin") and os.path.isfile(name)


def digest(text: str) -> str:
    """A short hash, to name something by."""
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def _content_of(name: str) -> bytes:
    most = MOST_MEGABYTES * 1024**2
    try:
        with open(0 if name == "-" else name, "rb", closefd=name != "-") as file:
            content = file.read(most + 1)
    except OSError as error:
        raise UsageError(f"{name}: {error.strerror}") from None
    if len(content) > most:
        raise UsageError(f"{name} is over {MOST_MEGABYTES} MB; split it")
    if b"\0" in content:
        raise UsageError(f"{name} is not UTF-8; save it as UTF-8")
    if re.match(rb"\s*\[\s*{", content.removeprefix(BOM_UTF8)) and content.rstrip().endswith(b"]"):
        raise UsageError(f"{name} is a JSON array; write one job a line, as jq -c '.[]' does")
    return content


def _fields_in(row: bytes) -> dict[str, str | None]:
    try:  # As pairs, since a dict would hide a field that is given twice.
        pairs = json.loads(row.decode("utf-8-sig").strip(), object_pairs_hook=tuple)
    except UnicodeDecodeError:
        raise UsageError("it is not UTF-8; save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        advice = "write a backslash twice" if "escape" in error.msg else f"write a job as {EXAMPLE}"
        raise UsageError(f"it is not JSON at column {error.colno}; {advice}") from None
    except (ValueError, RecursionError):
        raise UsageError(f"it is not JSON that can be read; write a job as {EXAMPLE}") from None
    if not isinstance(pairs, tuple):
        raise UsageError(f"a job is one JSON object, such as {EXAMPLE}")
    fields: dict[str, str | None] = {}
    for key, value in pairs:
        if (name := key.strip().lower()) not in FIELDS:
            raise UsageError(f"a job has no field {one_line(key, 40)!r}, only {', '.join(FIELDS)}")
        if name in fields:
            raise UsageError(f"{name} is given twice")
        if not isinstance(value, str | None) or re.search("[\0\ud800-\udfff]", value or ""):
            raise UsageError(f"{name} must be text")
        if len(value or "") > MAX_REQUEST_CHARACTERS:
            raise UsageError(f"{name} is over {MAX_REQUEST_CHARACTERS:,} characters")
        fields[name] = (value or "").strip()
    return {name: value for name, value in fields.items() if value}


def _job(line: int, fields: dict[str, str | None], base: Path) -> BatchJob:
    def placed(path: str) -> str:
        return os.path.realpath(base / os.path.expanduser(path))

    path, repo = fields.get("path"), fields.get("repo")
    check_source(path, repo, fields.get("ref"))
    return BatchJob(
        line=line,
        path=path and placed(path),
        repo=repo and (repo if REMOTE.match(repo) else placed(repo)),
        ref=fields.get("ref"),
        request=fields.get("request"),
        test=fields.get("test"),
    )


def check_source(path: str | None, repo: str | None, ref: str | None) -> None:
    """Raise `UsageError` unless these name one folder, or one commit of a repository."""
    if bool(path) == bool(repo):
        raise UsageError("give either path or repo")
    if ref and not repo:
        raise UsageError("ref goes with repo; a path is fixed as it is")
    if ref and not REF.fullmatch(ref):
        raise UsageError("ref must be a branch, a tag or a commit")
    if repo and HOLDS_A_SECRET.match(repo):
        raise UsageError("repo must not hold a name or password; use git's credential helper")
