"""Advice for a project with no ruff of its own: the plain mistakes that a patch brings in."""

import json
import subprocess
from collections import Counter
from typing import Any

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from ..project.patch import FileState, Patch

# Mistakes only, not style. Ruff reads the text from us: no file or setting of the project's.
OPTIONS = "check --isolated --no-cache --select F --target-version py314 --output-format json"
MAX_FILES = 20


def new_lint_errors(patch: Patch) -> list[str]:
    """The new findings in a patch's Python files, each as `path:line: code message`."""
    errors = []
    for path, before, after in [c for c in patch if c.path.endswith(".py")][:MAX_FILES]:
        found = _findings(path, after)
        if not found:
            continue
        known = Counter(finding["message"] for finding in _findings(path, before))
        for finding in found:
            known[finding["message"]] -= 1
            if known[finding["message"]] < 0:
                row = finding["location"]["row"]
                errors.append(f"{path}:{row}: {finding['code']} {finding['message']}")
    return errors


def _findings(path: str, state: FileState | None) -> list[dict[str, Any]]:
    if state is None:
        return []
    name = "__init__.py" if path.endswith("__init__.py") else "module.py"
    command = [find_ruff_bin(), *OPTIONS.split(), "--stdin-filename", name]
    text = state.content.decode("utf-8-sig", "replace").encode()
    result = subprocess.run(command, input=text, capture_output=True, check=False)
    return list(json.loads(result.stdout or "[]"))
