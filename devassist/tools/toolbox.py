"""The tools that one run offers, and calling them."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from devassist_sandbox import FileError, SandboxError

from ..errors import EnvironmentProblem, ToolError, UsageError
from ..models.protocol import ToolCall, ToolSpec
from ..text import clip, well_formed
from .context import ToolContext
from .definition import Tool

MAX_RESULT_CHARACTERS = 20_000


class ToolResult(NamedTuple):
    text: str
    is_error: bool = False


def failure(message: str) -> ToolResult:
    return ToolResult(f"Error: {clip(well_formed(message), MAX_RESULT_CHARACTERS)}", True)


class Toolbox:
    def __init__(self, tools: Mapping[str, Tool], command: str) -> None:
        self._known = tools
        self.offered = {
            name: tool
            for name, tool in tools.items()
            if command in tool.commands and not (command == "ask" and tool.scope == "write")
        }
        self.specs = [ToolSpec(t.name, t.description, t.schema) for t in self.offered.values()]

    def call(self, call: ToolCall, context: ToolContext) -> ToolResult:
        """Whatever goes wrong with the call goes back to the model. A dead sandbox cannot."""
        from .validation import checked_arguments

        tool = self.offered.get(call.name)
        if tool is None:
            problem = "is not allowed in this run" if call.name in self._known else "is no tool"
            return failure(f"{call.name[:80]!r} {problem}. Use one of: {', '.join(self.offered)}.")
        try:
            value = tool.function(context, **checked_arguments(tool, call.arguments))
        except (ToolError, FileError) as error:
            return failure(str(error))
        except (SandboxError, EnvironmentProblem, UsageError):
            raise
        except (Exception, SystemExit) as error:
            return failure(f"{tool.name} raised {type(error).__name__}: {error}. Try another way.")
        text = value if isinstance(value, str) else json.dumps(value, default=str)
        return ToolResult(clip(well_formed(text), MAX_RESULT_CHARACTERS))
