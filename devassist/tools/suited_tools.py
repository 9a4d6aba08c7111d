"""Which tools are of no use in a project, for want of the files that they work on."""

import fnmatch
from collections.abc import Collection, Iterable

from ..retrieval.files import is_source
from .definition import Tool

UNSUITED_TOOLS = "devassist.unsuited_tools"
"""The key of their names in the run's state, so that a resumed run offers what it did before."""
REPOSITORY = ".git"
"""Among the paths, and in `for_files`, it stands for a repository with a history."""


def unsuited_tools(tools: Iterable[Tool], paths: Collection[str]) -> list[str]:
    """The names of the tools whose `for_files` match none of the project's files.

    A folder with no source code yet may become a project of any kind, so it may get any file.
    """
    is_blank = not any(map(is_source, paths))

    def is_met(pattern: str) -> bool:
        return pattern in paths if pattern == REPOSITORY else is_blank or _has_match(paths, pattern)

    return [tool.name for tool in tools if tool.for_files and not any(map(is_met, tool.for_files))]


def _has_match(paths: Iterable[str], pattern: str) -> bool:
    return any(fnmatch.fnmatchcase(f"/{path}", f"*/{pattern}") for path in paths)
