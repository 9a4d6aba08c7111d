"""The planner `offline`: a fixed way of driving the tools, with no language model."""

import contextlib
import json
import re

from devassist import Planner, PlannerView, ToolCall, UsageError
from devassist_builtin.arithmetic import NotArithmetic, evaluate

from .repair import last_repair_was_complete

SET_A_MODEL = "export GEMINI_API_KEY, OPENAI_API_KEY or ANTHROPIC_API_KEY, or pass --model"
ASKING = re.compile(r"^(please )?(calculate|compute|evaluate|work out|what is|what's):?", re.I)


def create_planner(command: str, request: str | None) -> Planner:
    """The planner for a `fix`, or for a task that is plain arithmetic."""
    if command == "fix":
        return Repairer(has_request=bool(request))
    if command == "run":
        expression = ASKING.sub("", request or "").strip().rstrip("?=. ")
        with contextlib.suppress(NotArithmetic):
            with contextlib.suppress(ArithmeticError):  # The tool will say what is wrong.
                evaluate(expression)
            return Calculator(expression)
    needs = "this task" if command == "run" else command
    raise UsageError(f"{needs} needs a language model; {SET_A_MODEL}")


class Repairer:
    """Searches for a small fix, and for the next best each time that one is refused."""

    def __init__(self, has_request: bool) -> None:
        self._has_request = has_request

    def next_calls(self, view: PlannerView) -> list[ToolCall]:
        """Search, then finish or give up by what the search found."""
        if "find_small_fix" in view.state.get("devassist.unsuited_tools", ()):
            reason = (
                "The offline model cannot help: it repairs only Python, and this project has none."
                f" A language model is needed; {SET_A_MODEL}."
            )
            return [_call("give_up", reason=reason)]
        if not {"find_small_fix", "edit_file"} <= {*view.tools}:
            reason = "The offline model needs find_small_fix and edit_file, which this run denies."
            return [_call("give_up", reason=reason)]
        called = [result.answers.name for result in view.results if result.answers]
        if "find_small_fix" not in called:
            return [_call("locate_fault"), _call("find_small_fix")]
        if called[-1] == "finish":  # The claim was refused, or the run would be over.
            return [_call("find_small_fix", next_best=True)]
        found, has_failed = view.results[-1].text.partition("\n\n")[0], view.results[-1].is_error
        if last_repair_was_complete(view.state) and not has_failed:
            return [_call("finish", summary=found)]
        if "finish" in called:
            found = "The final check refused what the search found, and it has no other fix."
        cannot = "cannot read the request, and " if self._has_request else ""
        limits = (
            f"The offline model {cannot}only tries small edits to Python; for more, {SET_A_MODEL}."
        )
        return [_call("give_up", reason=f"{found}\n{limits}")]


class Calculator:
    """Works out one expression."""

    def __init__(self, expression: str) -> None:
        self._expression = expression

    def next_calls(self, view: PlannerView) -> list[ToolCall]:
        """Calculate, then finish with the answer."""
        results = [r for r in view.results if r.answers and r.answers.name == "calculate"]
        if not results:
            return [
                _call("create_todos", descriptions=[f"Work out {self._expression}"]),
                _call("calculate", expression=self._expression),
            ]
        answer = results[-1].text.partition("\n\n")[0]
        if results[-1].is_error:
            return [_call("give_up", reason=answer.replace("Error:", "The", 1) + ".")]
        return [
            _call("mark_complete", index=1, completion_notes=answer),
            _call("finish", summary=f"`{self._expression}` = {answer}"),
        ]


def _call(name: str, /, **arguments: object) -> ToolCall:
    return ToolCall("", name, json.dumps(arguments))
