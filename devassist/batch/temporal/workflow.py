"""One job is one workflow, with one activity.

Servers keep its history, so a later release must replay it: see `tests/formats`.
"""

from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy

VERSION = 1
WORKFLOW, ACTIVITY = "devassist.fix", "devassist.attempt"
ATTEMPTS = 4  # Three may run the job. The last only looks whether its patch went in.
LOST_AFTER = timedelta(seconds=20)
LONGEST_ATTEMPT = timedelta(days=1)


def workflow_id(run_id: str) -> str:
    """The id of a run's workflow."""
    return f"devassist-{run_id}"


@workflow.defn(name=WORKFLOW, sandboxed=False)
class FixWorkflow:
    """The workflow of one job. It retries the activity when a worker is lost."""

    @workflow.run
    async def run(self, job: dict[str, Any]) -> dict[str, Any]:
        """Return the activity's answer."""
        job_result: dict[str, Any] = await workflow.execute_activity(
            ACTIVITY,
            job,
            start_to_close_timeout=LONGEST_ATTEMPT,
            heartbeat_timeout=LOST_AFTER,
            retry_policy=RetryPolicy(maximum_attempts=ATTEMPTS),
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        return job_result
