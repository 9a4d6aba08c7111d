"""The built-in tools, one a file. A tool's docstring is sent to the model as its description."""

import dataclasses
import importlib

from devassist import Tool, hookimpl

NAMES = (
    "get_files_info",
    "get_file_content",
    "search_code",
    "git_history",
    "write_file",
    "edit_file",
    "run_python_file",
    "run_command",
    "run_tests",
    "create_todos",
    "mark_complete",
    "delegate",
    "calculate",
    "finish",
    "give_up",
)


@hookimpl
def devassist_tools() -> list[Tool]:
    """Offer the tools in `NAMES`, in that order."""
    tools = (getattr(importlib.import_module(f"{__name__}.{name}"), name) for name in NAMES)
    # They fail for something in this run's sandbox, which is no news to another run.
    return [dataclasses.replace(tool, shares_breaker=False) for tool in tools]
