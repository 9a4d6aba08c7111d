"""What an event says about its span, without content.

The names under `gen_ai.` are the GenAI conventions', whose constants in the SDK are private.
"""

import os
from collections.abc import Mapping

from ..events import types
from ..result import Counts, Result
from ..util.text import well_formed

Attributes = dict[str, str | bool | int | float]
StepEvent = types.ModelEvent | types.ToolEvent | types.VerifierStarted | types.VerifierEnded

MAX_LABEL_CHARACTERS = 200
PROVIDER_NAMES = {"gemini": "gcp.gemini"}
SUCCESSES = ("fixed", "clean", "done")
PHOENIX_KIND = "openinference.span.kind"
"""The attribute that gives a kind to the spans that the GenAI conventions have no operation for."""


def of_run(event: types.SegmentStarted | types.GuardStarted) -> Attributes:
    """The attributes of `agent_run` at its start."""
    values: dict[str, object] = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "devassist",
        "gen_ai.conversation.id": event.run,
        "devassist.command": event.command,
        "devassist.resumed": isinstance(event, types.RunResumed),
    }
    if isinstance(event, types.SegmentStarted):
        values["devassist.models"] = event.model
        values["devassist.project"] = os.path.basename(event.project) or None
    return _known(values)


def of_result(result: Result | types.GuardEnding) -> Attributes:
    """The attributes of `agent_run` at its end."""
    usage = vars(result.usage) if isinstance(result, Result) else result.usage
    # Not `gen_ai.usage`: a backend that adds up a trace would count every token twice.
    found = _known({f"devassist.usage.{name}": amount for name, amount in usage.items()})
    found |= _of_status(result.status, result.reason)
    if isinstance(result, Result):
        found |= of_tests(result.tests.after if result.tests else None) | _known(
            {
                "devassist.files_changed": len(result.changed),
                "devassist.sandbox": result.sandbox,
                "devassist.iterations": result.iterations,
                "devassist.applied": result.applied,
                "devassist.confidence": result.confidence.level if result.confidence else None,
            }
        )
    return found


def of_attempt(number: int, known_fix: str | None) -> Attributes:
    """The attributes of `agent_attempt` at its start."""
    return _known(
        {PHOENIX_KIND: "CHAIN", "devassist.attempt": number, "devassist.known_fix": known_fix}
    )


def of_verdict(event: types.Verified) -> Attributes:
    """The attributes of `agent_attempt` at its end."""
    files = {"devassist.files_changed": None if event.changed is None else len(event.changed)}
    return _of_status(event.status, event.reason) | of_tests(event.tests) | _known(files)


def of_tests(counts: Counts | types.SuiteCounted | None) -> Attributes:
    """The attributes for the counts of a test run."""
    if counts is None:
        return {}
    return {"devassist.tests.passed": counts.passed, "devassist.tests.failed": counts.failed}


def of_step(event: StepEvent) -> tuple[str, tuple[str, str], Attributes]:
    """The name of a call's span, the id and name of the call, and the span's attributes."""
    if isinstance(event, types.ModelEvent):
        return "llm_call", (event.id, event.model), _of_model(event)
    if isinstance(event, types.ToolEvent):
        return "tool_call", (event.id, event.name), _of_tool(event)
    values: dict[str, object] = {PHOENIX_KIND: "EVALUATOR", "devassist.verifier.name": event.name}
    if isinstance(event, types.VerifierEnded):
        values["devassist.verifier.passed"] = event.passed
        values["error.type"] = None if event.passed else "rejected"
    return "verifier_run", ("", event.name), _known(values)


def _of_status(status: str, reason: str) -> Attributes:
    error = None if status in SUCCESSES else status
    return _known({"devassist.status": status, "devassist.reason": reason, "error.type": error})


def _of_model(event: types.ModelEvent) -> Attributes:
    provider, colon, model = event.model.partition(":")
    if not colon:  # Another agent's model, which may have no vendor before its name.
        provider, model = "offline" if event.model == "offline" else "", event.model
    values: dict[str, object] = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": PROVIDER_NAMES.get(provider, provider) or None,
        "gen_ai.request.model": model or None,
        "devassist.role": event.role,
    }
    if isinstance(event, types.ModelFailed):
        values["error.type"] = event.kind
    elif isinstance(event, types.ModelReplied):
        values |= {"devassist.cost_usd": event.cost_usd, "devassist.cut_off": event.cut_off}
        if usage := event.usage:
            values |= {
                "gen_ai.usage.input_tokens": usage.input_tokens,
                "gen_ai.usage.output_tokens": usage.output_tokens,
                "gen_ai.usage.cache_read.input_tokens": usage.cache_read_tokens,
                "gen_ai.usage.cache_write.input_tokens": usage.cache_write_tokens,
            }
    return _known(values)


def _of_tool(event: types.ToolEvent) -> Attributes:
    values: dict[str, object] = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": event.name,
        "gen_ai.tool.call.id": event.id or None,
    }
    if isinstance(event, types.ToolEnded):
        values |= {"devassist.tool.scope": event.scope, "devassist.tool.decision": event.decision}
        if event.decision == "unknown":  # A name that no tool has is whatever the model wrote.
            values["gen_ai.tool.name"] = "unknown"
        if event.is_error:
            values["error.type"] = "tool_error" if event.decision == "allowed" else event.decision
    return _known(values)


def _known(values: Mapping[str, object]) -> Attributes:
    return {
        name: well_formed(value[:MAX_LABEL_CHARACTERS]) if isinstance(value, str) else value
        for name, value in values.items()
        if isinstance(value, str | int | float)
    }
