"""`devassist report`: finding the run, and putting its report where it was asked for."""

import os
import sys
from pathlib import Path

from ...journal.patch_state import KeptPatch
from ...journal.run_record import RunRecord, find_run, runs_of
from ...report.contents import report_of
from ...report.journal import Journal
from ...report.markdown import as_markdown
from ...report.page import as_page
from ...util.errors import UsageError
from ...util.text import harmless
from ..result_display import show_usage_error
from ..terminal import console

MARKDOWN, HTML = (".md", ".markdown"), (".html", ".htm")


def write_report(run: str | None, output: str | None) -> int:
    """Gives 0 once the report is written, however the run ended."""
    try:
        record = find_run(run) if run else _latest()
        report = report_of(Journal.of(record), KeptPatch.find(record))
        if output is None:
            _print(as_markdown(report))
            return 0
        suffix = Path(output).suffix.lower()
        if os.path.isfile(output) and os.path.getsize(output) and suffix not in MARKDOWN + HTML:
            raise UsageError(f"--output: {output} exists, and is not named as a report is")
        _save(output, as_markdown(report) if suffix in MARKDOWN else as_page(report))
    except UsageError as error:
        return show_usage_error(str(error), as_json=False)
    console(stderr=True).print(harmless(f"Wrote the report of run {report.run} to {output}"))
    return 0


def _latest() -> RunRecord:
    if record := next(runs_of(Path.cwd()), None):
        return record
    raise UsageError("no run was made in this folder; give a run's id")


def _print(text: str) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or the flush at exit fails again.
        raise UsageError(f"cannot write the report: {error.strerror}") from None


def _save(output: str, text: str) -> None:
    try:
        with open(os.path.expanduser(output), "w", encoding="utf-8", newline="") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"--output: cannot write {output!r}: {error.strerror}") from None
