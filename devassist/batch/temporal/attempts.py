"""A job's attempts. What a lost one spent is unknown, so each has its own part of the share."""

import dataclasses
import math

from ...jobs.protocol import Amounts, JobRequest

PARTS = (2 / 3, 2 / 9, 1 / 9)
DIGITS = 6  # Of a dollar, as in a share.


def for_attempt(number: int, job_request: JobRequest) -> JobRequest | None:
    """The request for one attempt; None if none is left, or nothing to pay for it with."""
    before, after = allowed_before(number, job_request), allowed_before(number + 1, job_request)
    ceilings = {name: round(after[name] - before[name], DIGITS) for name in job_request.ceilings}
    if number > len(PARTS) or not all(ceilings.values()):
        return None
    run = job_request.run if number == 1 else f"{job_request.run}-{number}"
    return dataclasses.replace(job_request, run=run, ceilings=ceilings)


def allowed_before(number: int, job_request: JobRequest) -> Amounts:
    """The part of a job's share that the attempts before this one were allowed."""
    part = sum(PARTS[: number - 1])
    return {
        name: min(
            share, round(share * part, DIGITS) if name == "max_cost" else math.ceil(share * part)
        )
        for name, share in job_request.ceilings.items()
    }
