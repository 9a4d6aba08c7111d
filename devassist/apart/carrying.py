"""Carrying out an order, inside its process."""

import contextlib
import dataclasses
import time

from ..ending import FAILURES, result_of_failure
from ..errors import UsageError
from ..events import Event
from ..journal.history import History
from ..journal.store import RunRecord
from ..recorded.resuming import finished_but_for_its_last_event
from ..result import Result, Status
from ..runner import execute
from .checkout import checked_out
from .order import Order, Outcome
from .process import SECONDS_TO_STOP


def carry_out(order: Order) -> Outcome:
    try:
        for run_id in order.earlier:
            if result := _applied_by(RunRecord(run_id)):
                return Outcome(result=result)
        if order.repo is None:
            return _execute(order, order.path or ".")
        with checked_out(order.repo, order.ref) as (folder, commit):
            # The checkout is thrown away, so the patch in the result is all that there is.
            dry = dataclasses.replace(order, options=order.options | {"dry_run": True})
            return dataclasses.replace(_execute(dry, str(folder)), commit=commit)
    except FAILURES as error:
        return Outcome(result=result_of_failure(error))


def _applied_by(record: RunRecord) -> Result | None:
    """A run whose parent died is stopping, but finishes a patch that is on its way in."""
    patience = time.monotonic() + SECONDS_TO_STOP
    while record.is_going() and time.monotonic() < patience:
        time.sleep(0.1)
    with contextlib.suppress(UsageError):  # It never began, or not on this machine.
        history = History(record)
        if history.applying:
            return history.result or finished_but_for_its_last_event(history)
    return None


def _execute(order: Order, path: str) -> Outcome:
    ceilings = dict(order.ceilings)
    if order.deadline:
        left = max(round(order.deadline - time.time(), 1), 0.1)
        ceilings["max_seconds"] = min(left, ceilings.get("max_seconds", left))
    seen: dict[str, Event] = {"run_started": {}, "loop_complete": {}}

    def listen(event: Event) -> None:
        if event["type"] in seen:
            seen[event["type"]] = event

    result = execute(
        order.command,
        path,
        order.request,
        order.options,
        [listen],
        ceilings=ceilings,
        run_id=order.run,
    )
    usage, unsettled = result.usage, seen["loop_complete"].get("unsettled", {})
    cap = seen["run_started"].get("settings", {}).get(result.reason)
    return Outcome(
        result=result,
        charged={
            "max_cost": (usage.cost_usd or 0) + unsettled.get("cost_usd", 0),
            "max_tokens": usage.input_tokens + usage.output_tokens + unsettled.get("tokens", 0),
            "max_tool_calls": usage.tool_calls,
        },
        met_ceiling=result.status is Status.LIMIT and cap == ceilings.get(result.reason, -1),
    )
