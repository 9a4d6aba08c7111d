"""One job is one workflow, with one activity.

Servers keep its history, so a later release must replay it: see `tests/formats`.
"""

from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy

VERSION = 1
WORKFLOW, ACTIVITY = "devassist.fix", "devassist.attempt"
ATTEMPTS = 3
LOST_AFTER = timedelta(seconds=20)
LONGEST_ATTEMPT = timedelta(days=1)


def attempts_for(order: dict[str, Any]) -> int:
    """A second attempt would spend the job's share again, so then the batch must lend a new one."""
    return 1 if order.get("ceilings") else ATTEMPTS


@workflow.defn(name=WORKFLOW, sandboxed=False)
class FixWorkflow:
    @workflow.run
    async def run(self, job: dict[str, Any]) -> dict[str, Any]:
        outcome: dict[str, Any] = await workflow.execute_activity(
            ACTIVITY,
            job,
            start_to_close_timeout=LONGEST_ATTEMPT,
            heartbeat_timeout=LOST_AFTER,
            retry_policy=RetryPolicy(maximum_attempts=attempts_for(job["order"])),
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        return outcome
