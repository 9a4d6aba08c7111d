"""A second model's review of a patch, against the request and the acceptance criteria."""

import json
import re
from collections.abc import Sequence

from ..messages import Message, ProviderError, Reply, ToolSpec
from ..models.client import ModelClient
from ..project.patch import unified_diff
from ..proof.verdict import Verdict
from ..result import Confidence
from ..util.text import clip, one_line, some_of, well_formed
from .review import Review

FENCED = re.compile(r"```(?:json)?\s*\n(.*?)```", re.DOTALL)
DIFF_CHARACTERS = 60_000
CONTEXT_LINES = 20
ATTEMPTS = 2
SUBMIT = ToolSpec(
    "submit_review",
    "Give your verdict on the patch.",
    {
        "type": "object",
        "properties": {
            "approved": {"type": "boolean"},
            "reason": {"type": "string", "description": "If rejected, what to change"},
        },
        "required": ["approved", "reason"],
    },
)
AGAIN = '\n\nCall submit_review, or reply with only {"approved": true or false, "reason": "..."}.'


def review_by_model(
    client: ModelClient,
    system: str,
    verdict: Verdict,
    *,
    request: str | None,
    criteria: Sequence[str],
    summary: str,
) -> Review:
    """Ask a model to approve or reject the patch.

    Raises `ProviderError` if the model gives no verdict, since silence is no approval.
    """
    diff = unified_diff(verdict.patch, context=CONTEXT_LINES).decode("utf-8", "replace")
    if len(diff) > DIFF_CHARACTERS:
        diff = unified_diff(verdict.patch).decode("utf-8", "replace")
    if len(diff) > DIFF_CHARACTERS:
        too_long = f"The diff is over {DIFF_CHARACTERS:,} characters, too long to be reviewed."
        return Review((f"{too_long} Make a smaller change.",), Confidence(level="low"))
    sections = {
        "Request": request or "Make the failing tests pass by repairing the bug.",
        "Criteria, each of which must hold": "\n".join(f"- {each}" for each in criteria),
        "Tests that it makes pass": some_of(verdict.tests.fixed, 20) if verdict.tests else "",
        "Its author's summary": clip(summary, 2000),
        "Patch": diff,
    }
    question = well_formed("\n\n".join(f"# {k}\n{text}" for k, text in sections.items() if text))
    spec = client.rung.spec
    for attempt in range(ATTEMPTS):
        message = Message(role="user", text=question + AGAIN if attempt else question)
        if answer := _answer_in(client.next_reply(system, [message], [SUBMIT])):
            approved, reason = answer[0], one_line(answer[1], 1000) or "it gave no reason"
            if approved:
                return Review((), Confidence(level="high", reasons=[f"{spec} approves: {reason}"]))
            objection = f"{spec} rejects the patch: {reason}"
            return Review((objection,), Confidence(level="low", reasons=[objection]))
    raise ProviderError(f"the critic, {spec}, gave no verdict")


def _answer_in(reply: Reply) -> tuple[bool, str] | None:
    """Read from a reply whether it approves, and why.

    Small models write the object as text. Of several verdicts, a rejection counts.
    """
    written = FENCED.findall(reply.text) or [reply.text]
    answers = []
    for text in [call.arguments for call in reply.calls if call.name == SUBMIT.name] + written:
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            continue
        if isinstance(value, dict) and isinstance(value.get("approved"), bool):
            answers.append((value["approved"], str(value.get("reason") or "")))
    return None if reply.cut_off else min(answers, default=None)
