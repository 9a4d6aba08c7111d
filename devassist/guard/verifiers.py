"""Checks on a final answer. A rejection comes with feedback for another attempt."""

import functools
import inspect
import json
import re
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ..result import VerifierOutcome
from ..util.text import clip
from ..util.timeouts import call_within

MAX_FEEDBACK_CHARACTERS = 4000


@dataclass(frozen=True)
class Candidate:
    """A final answer, as a verifier is shown it."""

    answer: str
    """The answer, as text."""
    changed: Sequence[str] = ()
    """The files that the patch touches."""
    context: Any = None
    """In a DevAssist run, its `ToolContext`; under a `Guard`, its `GuardContext`."""
    patch: str = ""
    """The patch, as a unified diff."""
    output: Any = None
    """Under a `Guard`, what the agent returned. `answer` is that as text."""


@dataclass(frozen=True)
class Verifier:
    """A named check on a final answer."""

    name: str
    check: Callable[[Candidate], bool | str | Awaitable[bool | str]]
    """The function, which gives True to accept. To reject, it gives False, or text that says what is wrong."""


class VerificationFailed(Exception):
    """A verifier rejected the answer, in strict mode. `result` is the run's, if there was a run."""

    def __init__(self, outcomes: Sequence[VerifierOutcome], result: Any = None) -> None:
        super().__init__(feedback_of(outcomes))
        self.outcomes, self.result = outcomes, result


def verify(
    verifiers: Iterable[Verifier],
    candidate: Candidate,
    *,
    timeout: float = 120,
    strict: bool = False,
) -> list[VerifierOutcome]:
    """Run verifiers, sync or async, within `timeout` seconds in all, and return their outcomes.

    One that raises or hangs has not accepted. With `strict`, a rejection raises
    `VerificationFailed`.
    """
    deadline = time.monotonic() + timeout
    outcomes = [_outcome(verifier, candidate, deadline) for verifier in verifiers]
    if strict and not all(outcome.passed for outcome in outcomes):
        raise VerificationFailed(outcomes)
    return outcomes


def feedback_of(outcomes: Iterable[VerifierOutcome]) -> str:
    """The rejections as text, one a line. It is empty if all passed."""
    return "\n".join(f"{each.name}: {each.feedback}" for each in outcomes if not each.passed)


async def outcome_of_async(
    verifier: Verifier, candidate: Candidate, timeout: float
) -> VerifierOutcome:
    """Run one verifier, an async one in the caller's loop, to which its clients may be tied."""
    import asyncio

    deadline = time.monotonic() + timeout
    if not inspect.iscoroutinefunction(verifier.check):
        return await asyncio.to_thread(_outcome, verifier, candidate, deadline)
    try:
        async with asyncio.timeout(timeout) as timer:
            return _read(verifier, await verifier.check(candidate))
    except Exception as error:
        # A loop's timer may fire early, and the caller tells a time cap by the clock.
        while timer.expired() and time.monotonic() < deadline:
            await asyncio.sleep(0)
        return _read(verifier, _failure(error))


def _outcome(verifier: Verifier, candidate: Candidate, deadline: float) -> VerifierOutcome:
    try:
        check = functools.partial(verifier.check, candidate)
        return _read(verifier, call_within(check, lambda: deadline - time.monotonic()))
    except (Exception, SystemExit) as error:
        return _read(verifier, _failure(error))


def _failure(error: BaseException) -> str:
    if isinstance(error, TimeoutError) and not str(error):
        return "the check timed out"
    return f"the check raised {type(error).__name__}: {error}"


def _read(verifier: Verifier, answer: object) -> VerifierOutcome:
    if answer is True:
        return VerifierOutcome(verifier.name, True)
    if not isinstance(answer, str | bool):  # A list of problems must not pass for a yes.
        answer = f"the check gave {type(answer).__name__} ({answer!r}), not True, False or text"
    feedback = clip(str(answer or "the answer was not accepted"), MAX_FEEDBACK_CHARACTERS)
    return VerifierOutcome(verifier.name, False, feedback)


def matches_regex(pattern: str) -> Verifier:
    """A verifier that accepts an answer in which the pattern matches anywhere."""
    search = re.compile(pattern).search
    feedback = f"the answer must match the regular expression {pattern}"
    return Verifier("matches_regex", lambda candidate: bool(search(candidate.answer)) or feedback)


def _is_json_object(candidate: Candidate) -> bool | str:
    wanted = "the answer must be one JSON object, with no other text and no code fence"
    try:
        value = json.loads(candidate.answer)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError) as error:
        return f"{wanted} ({error})"
    return isinstance(value, dict) or wanted


is_json_object = Verifier("is_json_object", _is_json_object)
"""Accepts an answer that is one JSON object and nothing else."""
non_empty = Verifier("non_empty", lambda each: bool(each.answer.strip()) or "the answer is empty")
"""Accepts an answer that is not blank."""
