"""Showing a batch as it happens: a bar and a line for each job, and perhaps rows on stdout."""

import collections
import json
import os
from typing import Self

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.text import Text

from ..batch.batch_run import BatchSummary
from ..batch.files import writing
from ..batch.results_file import Row
from ..result import Status, exit_code_of
from ..util.text import counted, harmless, one_line, some_of
from .result_display import colour_of, label_of, spending
from .terminal import console, warn

MOST_WARNINGS = 20


class BatchDisplay:
    """Shows a batch's progress on stderr. With `prints_rows`, each result goes to stdout too."""

    def __init__(self, model: str | None, *, prints_rows: bool, quiet: bool) -> None:
        self._prints_rows, self._quiet = prints_rows, quiet
        self._console = console(stderr=True)
        self._bar = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}"),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            disable=quiet or not self._console.is_terminal,
        )
        self._task = self._bar.add_task("")
        self._skipped: collections.Counter[str] = collections.Counter()
        self._ended: collections.Counter[str] = collections.Counter()
        self._model = model
        self._models: set[str] = set()
        self._warnings: set[str] = set()
        self._count, self._cost, self._any_skipped_failed = 0, 0.0, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def skipped(self, row: Row) -> None:
        """Note a job that finished in an earlier run of the batch."""
        self._skipped[row["status"]] += 1
        if _exit_code(row):
            self._any_skipped_failed = True
        self._print_row(row)

    def starting(self, count: int) -> None:
        """Say what is skipped, and start the bar for `count` jobs."""
        if self._skipped:
            which = "failed" if self._any_skipped_failed else "all"
            self._say(
                f"Skipping {counted(self._skipped.total(), 'job')} that finished earlier"
                f" ({_tally(self._skipped)}). To repeat: --again {which}"
            )
        if count:
            self._name_model(self._model)
        self._count = count
        self._bar.update(self._task, total=count)
        self._bar.start()

    def inherited(self, count: int, strays: list[str]) -> None:
        """Tell of an earlier run's workflows: those collected, and strays that match no job."""
        if strays:
            warn(
                f"Workflows of an earlier run match no job now, and may still change their projects: {some_of(strays)}."
            )
        if count:
            self._say(
                f"Collecting {counted(count, 'workflow')} of an earlier run, under that run's flags"
                " and budget."
            )

    def ended(self, row: Row, *, was_started: bool) -> None:
        """Show a job's result, and advance the bar."""
        self._ended[row["status"]] += 1
        self._cost += row["usage"]["cost_usd"] or 0
        self._name_model(row["model"])
        for warning in filter(self._is_news, row["warnings"]):
            warn(f"line {row['line']}: {warning}")
        if was_started and not self._quiet:
            self._console.print(self._line(row))
        spent = f", ${self._cost:.4f}" if self._cost else ""
        self._bar.update(self._task, advance=1, description=_tally(self._ended) + spent)
        self._print_row(row)

    def stopping(self) -> None:
        self._say("Stopping the jobs that are running.")

    def _line(self, row: Row) -> Text:
        job, code = row["job"], _exit_code(row)
        place = "@".join(filter(None, (job["path"], job["repo"], job["ref"])))
        files = ", ".join(row["changed"])
        if row["patch"] and not row["applied"]:
            files += " (not applied)"
        said = row["summary"] if code else files
        return Text.assemble(
            (f"{self._ended.total():>{len(str(self._count))}}/{self._count} ", "dim"),
            (f"{label_of(row['status']):<11} ", colour_of(code)),
            f"line {row['line']}: {harmless(place)}  " if place else "",
            (one_line(said, 200), "dim" if place else ""),
        )

    def _name_model(self, ladder: str | None) -> None:
        if ladder and ladder not in self._models:
            self._models.update([ladder, *ladder.split(",")])
            self._say(f"model    {ladder}")

    def _is_news(self, warning: str) -> bool:
        if warning in self._warnings or len(self._warnings) >= MOST_WARNINGS:
            return False
        self._warnings.add(warning)
        return True

    def _say(self, text: str) -> None:
        if not self._quiet:
            self._console.print(harmless(text))

    def _print_row(self, row: Row) -> None:
        if self._prints_rows and os.isatty(1) and not self._bar.disable:
            self._console.print(json.dumps(row))  # Above the bar.
        elif self._prints_rows:
            with writing("stdout"), open(1, "w", closefd=False) as stdout:
                stdout.write(json.dumps(row) + "\n")


def show_summary(summary: BatchSummary, output: str | None) -> None:
    """Print the batch's last lines: its statuses, its spending and where its results are."""
    out, facts = console(stderr=True), [_tally(summary.statuses), *spending(summary.usage)]
    label = (counted(summary.jobs, "job"), f"bold {colour_of(summary.exit_code)}")
    out.print(Text.assemble("\n", label, "  ", " | ".join(facts)))
    if left := summary.unfinished - summary.statuses.get(Status.USAGE_ERROR, 0):
        out.print(f"{counted(left, 'job')} did not finish, and will be tried by the next run.")
    if output:
        out.print(harmless(f"Results: {output}"))


def _exit_code(row: Row) -> int:
    return exit_code_of(Status(row["status"]), row["reason"])


def _tally(statuses: dict[str, int]) -> str:
    return ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in statuses.items())
