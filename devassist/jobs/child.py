"""Carrying out an order, inside its process."""

import base64
import dataclasses
import time
from collections.abc import Callable

from ..events.bus import Event
from ..journal.run_record import RunRecord
from ..project.patch import unified_diff
from ..result import Status
from ..session.start import execute
from ..session.status import FAILURES, result_of_failure
from ..settings.schema import lowered_to
from ..settings.sources import settings_for_any_project
from .checkout import check_out, scratch_of
from .protocol import Intent, Order, Outcome, digest_of

SHORTEST_RUN = 0.1  # Long enough to be a limit, which an order past its deadline then meets.


def carry_out(order: Order, is_approved: Callable[[Intent], bool]) -> Outcome:
    began = time.monotonic()
    if order.deadline:
        left = max(round(order.deadline - time.time(), 1), SHORTEST_RUN)
        order = dataclasses.replace(order, ceilings=order.ceilings | {"max_seconds": left})
    try:
        if order.repo is None:
            return _execute(order, began, is_approved)
        seconds = lowered_to(order.ceilings, settings_for_any_project(order.options)).max_seconds
        with scratch_of(order.run) as scratch:
            folder, commit = check_out(order.repo, order.ref, scratch, began + seconds)
            # The checkout is thrown away, so the patch in the result is all that there is.
            options = order.options | {"dry_run": True}
            there = dataclasses.replace(order, path=str(folder), options=options)
            outcome = _execute(there, began, is_approved)
        return dataclasses.replace(outcome, commit=commit, patch_base64=_exact_patch(outcome))
    except FAILURES as error:
        return Outcome(result=result_of_failure(error))


def _execute(order: Order, began: float, is_approved: Callable[[Intent], bool]) -> Outcome:
    limits: dict[str, float] = {}
    unsettled = {"tokens": 0, "cost_usd": 0}

    def listen(event: Event) -> None:
        if event["type"] == "run_started":
            limits.update(event["settings"])
        elif event["type"] == "loop_complete":
            unsettled.update(event["unsettled"])
        elif event["type"] == "applying" and not is_approved(_intent(order, event)):
            raise KeyboardInterrupt

    result = execute(
        order.command,
        order.path or ".",
        order.request,
        order.options,
        [listen],
        began=began,
        ceilings=order.ceilings,
        run_id=order.run,
    )
    usage, cap = result.usage, result.reason
    limit_was_ours = cap in order.ceilings and limits.get(cap) == order.ceilings[cap]
    return Outcome(
        result=result,
        charged={
            "max_cost": (usage.cost_usd or 0) + unsettled["cost_usd"],
            "max_tokens": usage.input_tokens + usage.output_tokens + unsettled["tokens"],
            "max_tool_calls": usage.tool_calls,
        },
        met_ceiling=result.status is Status.LIMIT and limit_was_ours,
    )


def _intent(order: Order, applying: Event) -> Intent:
    _, patch = RunRecord(order.run).load_patch()
    digests = {path: digest_of(after.content if after else None) for path, _, after in patch}
    return Intent(applying["result"], digests)


def _exact_patch(outcome: Outcome) -> str | None:
    """Only where the result's text has lost bytes that are not UTF-8."""
    if not (outcome.result.run and "\ufffd" in outcome.result.patch):
        return None
    _, patch = RunRecord(outcome.result.run).load_patch()
    return base64.b64encode(unified_diff(patch, "")).decode()
