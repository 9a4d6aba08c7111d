"""What an event says about its span, without content. Any field may be missing.

The names under `gen_ai.` are the GenAI conventions', whose constants in the SDK are private.
"""

import os
from collections.abc import Mapping
from typing import Any

from ..events.bus import Event
from ..util.text import well_formed

Attributes = dict[str, str | bool | int | float]

MAX_LABEL_CHARACTERS = 200
PROVIDER_NAMES = {"gemini": "gcp.gemini"}
SUCCESSES = ("fixed", "clean", "done")
PHOENIX_KIND = "openinference.span.kind"
"""For the spans that the GenAI conventions have no operation for."""


def of_run(event: Event) -> Attributes:
    return _known(
        {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": "devassist",
            "gen_ai.conversation.id": event.get("run"),
            "devassist.command": event.get("command"),
            "devassist.models": event.get("model"),
            "devassist.project": os.path.basename(event.get("project") or "") or None,
            "devassist.resumed": event["type"] == "run_resumed",
        }
    )


def of_result(result: Mapping[str, Any]) -> Attributes:
    # Not `gen_ai.usage`: a backend that adds up a trace would count every token twice.
    usage = {f"devassist.usage.{name}": n for name, n in part(result, "usage").items()}
    tests = {"tests": part(part(result, "tests"), "after")}
    return of_verdict({**result, **tests}) | _known(
        {
            "devassist.sandbox": result.get("sandbox"),
            "devassist.iterations": result.get("iterations"),
            "devassist.applied": result.get("applied"),
            "devassist.confidence": part(result, "confidence").get("level"),
            **usage,
        }
    )


def of_attempt(number: int, event: Event) -> Attributes:
    known_fix = event.get("run") if event["type"] == "known_fix" else None
    return _known(
        {PHOENIX_KIND: "CHAIN", "devassist.attempt": number, "devassist.known_fix": known_fix}
    )


def of_verdict(verdict: Mapping[str, Any]) -> Attributes:
    status, changed = verdict.get("status"), verdict.get("changed")
    return of_tests(part(verdict, "tests")) | _known(
        {
            "devassist.status": status,
            "devassist.reason": verdict.get("reason"),
            "devassist.files_changed": None if changed is None else len(changed),
            "error.type": None if status in SUCCESSES else status,
        }
    )


def of_tests(counts: Mapping[str, Any]) -> Attributes:
    return _known({f"devassist.tests.{name}": counts.get(name) for name in ("passed", "failed")})


def of_model(event: Event) -> Attributes:
    spec = event.get("model") or ""
    provider, colon, model = spec.partition(":")
    if not colon:  # Another agent's model, which may have no vendor before its name.
        provider, model = spec if spec == "offline" else "", spec
    usage = part(event, "usage")
    has_failed = event["type"] == "model_failed"
    return _known(
        {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": PROVIDER_NAMES.get(provider, provider) or None,
            "gen_ai.request.model": model or None,
            "gen_ai.usage.input_tokens": usage.get("input_tokens"),
            "gen_ai.usage.output_tokens": usage.get("output_tokens"),
            "gen_ai.usage.cache_read.input_tokens": usage.get("cache_read_tokens"),
            "gen_ai.usage.cache_write.input_tokens": usage.get("cache_write_tokens"),
            "devassist.role": event.get("role"),
            "devassist.cost_usd": event.get("cost_usd"),
            "devassist.cut_off": event.get("cut_off"),
            "error.type": (event.get("kind") or "provider") if has_failed else None,
        }
    )


def of_tool(event: Event) -> Attributes:
    decision = event.get("decision")
    error = "tool_error" if decision in (None, "allowed") else decision
    # A name that no tool has is whatever the model wrote.
    is_made_up = decision == "unknown"
    return _known(
        {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": "unknown" if is_made_up else event.get("name"),
            "gen_ai.tool.call.id": event.get("id") or None,
            "devassist.tool.scope": event.get("scope"),
            "devassist.tool.decision": decision,
            "error.type": error if event.get("is_error") else None,
        }
    )


def of_verifier(event: Event) -> Attributes:
    passed = event.get("passed")
    return _known(
        {
            PHOENIX_KIND: "EVALUATOR",
            "devassist.verifier.name": event.get("name"),
            "devassist.verifier.passed": passed,
            "error.type": "rejected" if passed is False else None,
        }
    )


def part(fields: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    value = fields.get(name)
    return value if isinstance(value, Mapping) else {}


def _known(values: Mapping[str, object]) -> Attributes:
    return {
        name: well_formed(value[:MAX_LABEL_CHARACTERS]) if isinstance(value, str) else value
        for name, value in values.items()
        if isinstance(value, str | int | float)
    }
