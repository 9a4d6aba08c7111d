"""What a job may ask of a worker. The sandbox, and where a key is sent, are the worker's to say."""

import dataclasses
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ...jobs.protocol import JobRequest
from ...settings.schema import ABOUT, flag_of
from ...util.budget_caps import CAPS
from ...util.errors import UsageError
from ..jobs import check_source
from .workflow import VERSION

JOB_MAY_SET = {
    *("model", "critic", "accept", "verify", "allow", "deny", "no_memory", "dry_run", "check"),
    *("effort", "test", "target", "gate", "setup", "protect", "exclude", "allow_test_edits"),
    *(name for name, about in ABOUT.items() if about.is_limit),
}
RUN_ID = re.compile(r"[\da-f-]{1,64}")
NETWORK_ADDRESS = re.compile(r"(?!file:)[^/]+:", re.IGNORECASE)


def check_job_options(names: Iterable[str]) -> None:
    """Raise `UsageError` for an option that only a worker may set."""
    for name in names:
        if name not in JOB_MAY_SET:
            raise UsageError(f"with --temporal, give {flag_of(name)} to `devassist worker`")


def admitted(job: dict[str, Any], own: Mapping[str, Any], root: Path | None) -> JobRequest:
    """The job's request, with the worker's `own` options. Raises `UsageError` to refuse it."""
    if job.get("version") != VERSION:
        raise UsageError("the job comes from a newer DevAssist; upgrade the worker")
    try:
        job_request = JobRequest(**job["order"])
        has_id = RUN_ID.fullmatch(job_request.run)
        if not (has_id and job_request.command == "fix" and set(job_request.ceilings) <= set(CAPS)):
            raise ValueError
        check_source(job_request.path, job_request.repo, job_request.ref)
        check_job_options(job_request.options)
        _check_place(job_request, root)
    except (TypeError, ValueError):
        raise UsageError("the job is not one that `devassist batch` sends") from None
    if "model" in own and job_request.options.get("model", own["model"]) != own["model"]:
        raise UsageError(f"the worker runs only --model {own['model']}")
    return dataclasses.replace(job_request, options={**job_request.options, **own})


def _check_place(job_request: JobRequest, root: Path | None) -> None:
    if not root or (job_request.repo and NETWORK_ADDRESS.match(job_request.repo)):
        return
    place = job_request.path or job_request.repo or ""
    if not (os.path.isabs(place) and Path(os.path.realpath(place)).is_relative_to(root)):
        raise UsageError(f"{place} is not a folder under the worker's --root")
