"""What a workflow that was cut short still tells of its job."""

from typing import Any

from temporalio.api.common.v1 import Payloads
from temporalio.client import WorkflowHandle
from temporalio.converter import DataConverter

from ...jobs.protocol import PendingApply


async def remains_of(handle: WorkflowHandle[Any, Any]) -> tuple[Any, PendingApply | None]:
    """The answer that its worker gave, and the pending apply that one stored, if any."""
    described = (await handle.describe()).raw_description
    answers, heartbeats = [], [each.heartbeat_details for each in described.pending_activities]
    async for event in handle.fetch_history_events():
        answers.append(event.activity_task_completed_event_attributes.result)
        timeout = event.activity_task_timed_out_event_attributes.failure.timeout_failure_info
        heartbeats.append(timeout.last_heartbeat_details)
    pending_apply = _first_in(heartbeats)
    return _first_in(answers), pending_apply and PendingApply(**pending_apply)


def _first_in(fields: list[Payloads]) -> Any:
    payloads = [payload for field in fields for payload in field.payloads]
    return next(iter(DataConverter.default.payload_converter.from_payloads(payloads)), None)
