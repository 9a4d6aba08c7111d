"""`devassist report`: finding the run, and putting its report where it was asked for."""

import os
from pathlib import Path

import click

from ...journal.index import find_run, runs_of
from ...journal.patch_state import KeptPatch
from ...journal.reader import Journal
from ...journal.run_record import RunRecord
from ...report.contents import report_of
from ...report.markdown import as_markdown
from ...report.page import as_page
from ...util.errors import UsageError
from ...util.text import harmless
from ..flags import LATEST, optional
from ..result_display import show_usage_error
from ..terminal import console, write_stdout

MARKDOWN, HTML = (".md", ".markdown"), (".html", ".htm")


@click.command(epilog=LATEST)
@optional("run")
@click.option(
    "--output", metavar="FILE", help="HTML, or Markdown if it ends in .md. Default: stdout."
)
def report(run: str | None, output: str | None) -> int:
    """Write a run up for a reviewer."""
    return write_report(run, output)


def write_report(run: str | None, output: str | None) -> int:
    """Write the report. Returns 0 once it is written, however the run ended."""
    try:
        record = find_run(run) if run else _latest()
        report = report_of(Journal.read(record), KeptPatch.find(record))
        if output is None:
            write_stdout(as_markdown(report))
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


def _save(output: str, text: str) -> None:
    try:
        with open(os.path.expanduser(output), "w", encoding="utf-8", newline="") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"--output: cannot write {output!r}: {error.strerror}") from None
