"""Runs `devassist fix`, then writes the step's outputs, summary and annotations."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import Any

from ...result import EXIT_CODES, Result, Status
from ...session.status import ending_of_failure
from ...util.errors import EnvironmentProblem, UsageError
from ...util.text import harmless, some_of
from .annotations import annotate_result
from .inputs import fix_arguments
from .workflow_commands import commands_stopped, log

MAX_SUMMARY_BYTES = 1024**2  # GitHub refuses a larger one whole.


def run_step() -> int:
    """Run the action's step, and return its exit code."""
    folder = Path(tempfile.mkdtemp(prefix="devassist-", dir=os.environ["RUNNER_TEMP"]))
    patch_file, report_file = folder / "fix.patch", folder / "report.md"
    result_file = folder / "result.json"
    with commands_stopped():
        result, exit_code = _fix(patch_file)
        is_blocked = (result["status"], result["reason"]) == ("unverified", "tests_blocked")
        if is_blocked and not result["changed"]:
            exit_code = 0  # `allow-blocked` decides.
        exit_code = exit_code or _fail_if_blocked(result)
        log(harmless(f"{result['patch']}\n{result['status']}: {result['summary']}"))
        _write_report(result, report_file)
    result_file.write_text(json.dumps(result), "utf-8")
    annotate_result(result, exit_code)
    _append("GITHUB_STEP_SUMMARY", _summary(result, report_file))
    # No output holds a model's or a project's words: a workflow may paste it into a script.
    outputs = {
        "status": result["status"],
        "reason": result["reason"],
        "exit-code": exit_code,
        "applied": json.dumps(result["applied"]),
        "patch-file": patch_file if result["patch"] and patch_file.exists() else "",
        "report-file": report_file,
        "result-file": result_file,
    }
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))
    return exit_code


def _fix(patch_file: Path) -> tuple[dict[str, Any], int]:
    try:
        output, exit_code = _devassist("fix", *fix_arguments(patch_file))
        try:
            return json.loads(output), exit_code
        except ValueError:
            problem = f"devassist exited with {exit_code} and gave no result; see the log"
            raise EnvironmentProblem(problem, "no_result") from None
    except (UsageError, EnvironmentProblem) as error:
        status, reason, summary = ending_of_failure(error)
        result = Result(status=status, reason=reason, summary=summary)
        return result.to_dict(), result.exit_code


def _fail_if_blocked(result: dict[str, Any]) -> int:
    """The exit code for blocked tests, which are then named in the summary; 0 if allowed or none.

    A green step is read as "the tests pass", which a blocked test did not.
    """
    blocked = (result["tests"] or {}).get("blocked")
    if not blocked or os.environ.get("INPUT_ALLOW_BLOCKED", "").strip().lower() == "true":
        return 0
    result["summary"] += f"\n\nBlocked: {some_of(blocked)}. Unblock them, or set allow-blocked."
    return EXIT_CODES[Status.ENVIRONMENT_ERROR]


def _devassist(*arguments: str) -> tuple[bytes, int]:
    command = [sys.executable, "-I", "-m", "devassist", *arguments]
    # The runner keeps no order between two streams, so stderr could slip out of the fence.
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=sys.stdout
    ) as process:
        for cancel in (signal.SIGINT, signal.SIGTERM):  # The runner signals this process only.
            signal.signal(cancel, lambda *_: process.terminate())
        return process.communicate()[0], process.returncode


def _write_report(result: dict[str, Any], report_file: Path) -> None:
    if result["run"]:
        _devassist("report", result["run"], "--output", str(report_file))
    if not report_file.exists():  # A run that never began has no record.
        as_code = textwrap.indent(harmless(result["summary"]), "    ")
        report_file.write_text(f"{_heading(result)}{as_code}\n", "utf-8")


def _summary(result: dict[str, Any], report_file: Path) -> str:
    if report_file.stat().st_size > MAX_SUMMARY_BYTES:
        return f"{_heading(result)}The report is too long to show here; see the artifact.\n"
    return report_file.read_text("utf-8")


def _heading(result: dict[str, Any]) -> str:
    return f"## DevAssist: {result['status'].replace('_', ' ')}\n\n"


def _append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)
