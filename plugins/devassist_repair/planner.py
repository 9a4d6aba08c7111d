"""`offline`: no language model, only a fixed way of driving the tools."""

import contextlib
import json
import re

from devassist import Model, ModelConfig, ModelRequest, Provider, Reply, ToolCall, UsageError
from devassist_builtin.arithmetic import NotArithmetic, evaluate

from .repair_text import FIXED

SET_A_MODEL = "export GEMINI_API_KEY, OPENAI_API_KEY or ANTHROPIC_API_KEY, or pass --model"
ASKING = re.compile(r"^(please )?(calculate|compute|evaluate|work out|what is|what's):?", re.I)


def _calls(*calls: tuple[str, dict[str, object]]) -> Reply:
    return Reply(calls=tuple(ToolCall("", name, json.dumps(values)) for name, values in calls))


def _results(request: ModelRequest) -> dict[str, str]:
    """Each tool's latest result, up to the first blank line."""
    return {m.answers.name: m.text.partition("\n\n")[0] for m in request.messages if m.answers}


class Repairer:
    def __init__(self, has_request: bool) -> None:
        self._has_request = has_request

    def complete(self, request: ModelRequest) -> Reply:
        results = _results(request)
        if not {"find_small_fix", "edit_file"} <= {tool.name for tool in request.tools}:
            reason = "The offline model needs find_small_fix and edit_file, which this run denies."
            return _calls(("give_up", {"reason": reason}))
        if "find_small_fix" not in results:
            return _calls(("locate_fault", {}), ("find_small_fix", {}))
        found = results["find_small_fix"]
        answered = [message.answers.name for message in request.messages if message.answers]
        if answered[-1] == "finish":  # The claim was refused, or the run would be over.
            return _calls(("find_small_fix", {"next_best": True}))
        if found.startswith(FIXED):
            return _calls(("finish", {"summary": found}))
        if "finish" in results:
            found = "The final check refused what the search found, and it has no other fix."
        cannot = "cannot read the request, and " * self._has_request
        limits = (
            f"The offline model {cannot}only tries small edits to Python; for more, {SET_A_MODEL}."
        )
        return _calls(("give_up", {"reason": f"{found}\n{limits}"}))


class Calculator:
    def __init__(self, expression: str) -> None:
        self._expression = expression

    def complete(self, request: ModelRequest) -> Reply:
        answer = _results(request).get("calculate")
        if answer is None:
            return _calls(
                ("create_todos", {"descriptions": [f"Work out {self._expression}"]}),
                ("calculate", {"expression": self._expression}),
            )
        if answer.startswith("Error:"):
            return _calls(("give_up", {"reason": answer.replace("Error:", "The", 1) + "."}))
        return _calls(
            ("mark_complete", {"index": 1, "completion_notes": answer}),
            ("finish", {"summary": f"`{self._expression}` = {answer}"}),
        )


def create(config: ModelConfig) -> Model:
    if config.name:
        raise UsageError("--model offline takes no name")
    if config.command == "fix":
        return Repairer(has_request=bool(config.request))
    if config.command == "run":
        expression = ASKING.sub("", config.request or "").strip().rstrip("?=. ")
        with contextlib.suppress(NotArithmetic):
            with contextlib.suppress(ArithmeticError):  # The tool will say what is wrong.
                evaluate(expression)
            return Calculator(expression)
    needs = "this task" if config.command == "run" else config.command
    raise UsageError(f"{needs} needs a language model; {SET_A_MODEL}")


PROVIDER = Provider(name="offline", create=create, reads_text=False, is_free=True)
