"""The parts of the page that are HTML."""

import hashlib
import time
from typing import Any

import jinja2

from ...journal.history import events_among
from ...journal.store import RunRecord
from ...recorded.resuming import CUT_SHORT
from ...report.diff import files_of, within_limit
from ...report.page import pieces
from ...report.verdict import MEANINGS
from ...text import clip, counted, harmless, one_line
from ..api import PREFIX
from ..gateway import Gateway
from ..launcher import Standing
from ..refusal import Refusal
from .progress import PHASES, SHOWN_EVENTS, counts, progress_of

MAX_DIFF_LINES = 4000
STATUSES = MEANINGS | {
    "running": ("busy", ""),
    "killed": ("bad", "The run's process died before the run ended."),
    "unreadable": ("bad", "The run's journal is damaged, or from a newer DevAssist."),
}


class Views:
    """A view has a stamp. Given the one that the browser shows, an unchanged view is None."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        of_reports = jinja2.PackageLoader("devassist.report")
        self._templates = jinja2.Environment(
            loader=jinja2.ChoiceLoader(
                [jinja2.PackageLoader(__package__), jinja2.PrefixLoader({"report": of_reports})]
            ),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        filters = (ago, clip, counted, counts, one_line, pieces, tone)
        self._templates.filters |= {function.__name__: function for function in filters}

    def heading(self) -> str:
        return self._render("heading", gateway=self._gateway)

    def run(self, run_id: str, shown: str = "") -> str | None:
        try:
            return self._run(self._gateway.records.find(run_id), shown)
        except (Refusal, OSError):
            stamp = "missing" if run_id else "welcome"
            return None if stamp == shown else self._render("welcome", stamp=stamp)

    def _run(self, record: RunRecord, shown: str) -> str | None:
        run, standing, size = self._gateway.records.look(record)
        if (stamp := f"{run.run} {size} {run.status} {standing.name}") == shown:
            return None
        progress = progress_of(events_among(record, SHOWN_EVENTS))
        files = files_of(progress.result.text("patch"), progress.result.texts("changed"))
        return self._render(
            "run",
            stamp=stamp,
            run=run,
            meaning=STATUSES.get(run.status, ("", ""))[1],
            progress=progress,
            phases=PHASES,
            shown_files=within_limit(files, MAX_DIFF_LINES),
            patch_url=f"{PREFIX}/runs/{run.run}/patch",
            is_elsewhere=standing is Standing.ELSEWHERE,
            is_stopping=standing is Standing.STOPPING,
            can_resume=run.status in ("killed", *CUT_SHORT) and run.patch != "applied",
        )

    def past_runs(self, most: int, chosen: str, shown: str = "") -> str | None:
        runs = self._gateway.records.latest(most + 1)
        html = self._render(
            "past_runs", runs=runs[:most], has_older=len(runs) > most, chosen=chosen
        )
        stamp = hashlib.sha256(html.encode()).hexdigest()[:16]
        return None if stamp == shown else f'<nav data-stamp="{stamp}">{html}</nav>'

    def _render(self, name: str, **values: Any) -> str:
        values["root_name"] = self._gateway.root.folder.name
        return harmless(self._templates.get_template(f"{name}.html").render(values))


def tone(status: str) -> str:
    return STATUSES.get(status, ("doubtful", ""))[0]


def ago(moment: float | None) -> str:
    """Not a time of day, since the browser may be in another zone."""
    seconds = time.time() - (moment or time.time())
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"
