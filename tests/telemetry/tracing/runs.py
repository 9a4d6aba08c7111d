"""Events as the loop emits them. Every text that could hold code says SECRET."""

from devassist.events.codec import event_from
from devassist.telemetry.setup import telemetry

BEGAN = 1_800_000_000


def event(kind, /, **fields):
    return {"type": kind, **fields}


def model(role="planner", cost=0.25):
    who = {"model": "gemini:small", "role": role}
    usage = {"input_tokens": 100, "output_tokens": 10, "cache_read_tokens": 60}
    calls = [{"id": "1", "name": "edit_file", "arguments": '{"new": "SECRET call"}'}]
    reply = {"text": "SECRET reply", "calls": calls, "raw": "SECRET raw"}
    return [
        event("model_started", **who),
        event("model_call", **who, **reply, usage=usage, cost_usd=cost),
    ]


def tool(name, *inside, decision="allowed"):
    call = {"id": "1", "name": name, "arguments": "SECRET arguments"}
    outcome = {"result": "SECRET result", "is_error": decision != "allowed", "decision": decision}
    return [event("tool_started", **call), *inside, event("tool_call", **call, **outcome)]


def verifier(name, *inside, passed=True):
    return [
        event("verifier_started", name=name),
        *inside,
        event("verifier_run", name=name, passed=passed, feedback="SECRET feedback"),
    ]


def verdict(status):
    return event("verification", status=status, reason="", explanation="SECRET explanation")


START = event("run_started", run="r1", command="fix", request="SECRET request")
END = event(
    "loop_complete",
    result={"status": "fixed", "reason": "", "summary": "SECRET summary", "patch": "SECRET patch"},
)
WHOLE_RUN = [
    START,
    event("known_fix", run="r0", changes=[]),
    *verifier("tests", passed=False),
    verdict("not_fixed"),
    event("briefing", text="SECRET briefing"),
    event("model_started", model="ollama:tiny:1b", role="planner"),
    event("model_retry", cause="SECRET retry", seconds=1),
    event("model_failed", model="ollama:tiny:1b", cause="SECRET failure", kind="overflow"),
    event("climb", left="ollama:tiny:1b", cause="SECRET climb", model="gemini:small"),
    *model(),
    event(
        "checkpoint",
        number=0,
        phase="act",
        kept=0,
        messages=[],
        changes=[],
        fields={"news": "SECRET state"},
        unused_replies=0,
    ),
    *tool("delegate", *model("worker"), *tool("search_code"), *model("worker", cost=None)),
    *tool("SECRET_name", decision="unknown"),
    *verifier("tests"),
    *verifier("model_critic", *model("critic")),
    verdict("fixed"),
    END,
]


def timed(events):
    """As typed events, a second apart."""
    return [
        event_from({"time": float(BEGAN + number), **each}) for number, each in enumerate(events)
    ]


def play(events):
    """The warnings."""
    warnings = []
    with telemetry(warnings.append) as listener:
        for each in timed(events) if listener else ():
            listener(each)
    return warnings
