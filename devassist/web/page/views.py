"""The parts of the page that are HTML."""

import hashlib
import time
from typing import Any

import jinja2

from ...events.describe import counts_in_words
from ...jobs.launcher import Standing
from ...jobs.service import Gateway
from ...journal.patch_state import KeptPatch, PatchState
from ...journal.reader import events_among
from ...journal.run_record import RunRecord
from ...report.answer import rendered
from ...report.diff import files_of, within_limit
from ...report.headline import MEANINGS, STALE, meaning_of, was_delivered_since
from ...report.journal import Journal
from ...report.page import pieces
from ...report.suite import suite_of
from ...result import Counts, Status
from ...util.errors import UsageError
from ...util.text import clip, counted, harmless, one_line, some_of
from ..api import PREFIX
from ..errors import Refusal
from .advice import advice_for
from .progress import PHASES, SHOWN_EVENTS, progress_of

MAX_DIFF_LINES = 4000
REST_AFTER_A_WALK = 10
"""The page asks every second, so a walk over a project stands for this many times its length."""
STATUSES = MEANINGS | {
    "running": ("busy", ""),
    "killed": ("bad", "The run's process died before the run ended."),
    "unreadable": ("bad", "The run's journal is damaged, or from a newer DevAssist."),
}


class Views:
    """A view has a stamp. Given the one that the browser shows, an unchanged view is None."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._walks: dict[str, tuple[float, list[str]]] = {}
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
        filters = (ago, clip, counted, counts, one_line, pieces, rendered, some_of, tone)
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
        run, standing, size, kept, state = self._gateway.records.look(record)
        is_accepted = run.status in (Status.FIXED, Status.DONE)
        changed = self._changes_since_proof(kept, size) if kept and is_accepted else []
        stamp = _digest(ascii([run.run, size, run.status, standing, state, changed]))
        if stamp == shown:
            return None
        journal = _journal_of(record)
        progress, result = progress_of(journal), journal.result
        fits = not state or state.fate == "applied" or not state.clashes
        is_proven = run.status == Status.FIXED and bool(kept) and fits and not changed
        is_stale = run.status == Status.FIXED and bool(kept) and not is_proven
        meaning = meaning_of(journal) if result else STATUSES.get(run.status, ("", ""))[1]
        files = files_of(result.text("patch"), result.texts("changed"))
        return self._render(
            "run",
            stamp=stamp,
            run=run.model_copy(update={"proven": is_proven}),
            state=state or PatchState("waiting"),
            changed=changed,
            fits=fits,
            shade="doubtful" if is_stale else tone(run.status),
            meaning=STALE if is_stale else meaning,
            advice=advice_for(run, result.text("reason"), progress.model != "offline"),
            is_outdated=was_delivered_since(journal, state),
            suite=suite_of(journal) if result else None,
            labels={"Before": "Tests before" if run.patch else "Tests", "After": "With the patch"},
            progress=progress,
            phases=PHASES,
            shown_files=within_limit(files, MAX_DIFF_LINES),
            patch_url=f"{PREFIX}/runs/{run.run}/patch",
            is_elsewhere=standing is Standing.ELSEWHERE,
            is_stopping=standing is Standing.STOPPING,
        )

    def _changes_since_proof(self, kept: KeptPatch, journal_size: int) -> list[str]:
        key, began = f"{kept.record.id} {journal_size}", time.monotonic()
        self._walks = {k: walk for k, walk in self._walks.copy().items() if walk[0] > began}
        if walk := self._walks.get(key):
            return walk[1]
        changed = kept.changes_since_proof()
        self._walks[key] = began + REST_AFTER_A_WALK * (time.monotonic() - began), changed
        return changed

    def past_runs(self, most: int, chosen: str, shown: str = "") -> str | None:
        runs = [look.run for look in self._gateway.records.latest(most + 1)]
        html = self._render(
            "past_runs", runs=runs[:most], has_older=len(runs) > most, chosen=chosen
        )
        stamp = _digest(html)
        return None if stamp == shown else f'<nav data-stamp="{stamp}">{html}</nav>'

    def _render(self, name: str, **values: Any) -> str:
        values["root_name"] = self._gateway.root.folder.name
        return harmless(self._templates.get_template(f"{name}.html").render(values))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _journal_of(record: RunRecord) -> Journal:
    try:
        return Journal(record.id, events_among(record, SHOWN_EVENTS))
    except UsageError:  # The run's status says what is wrong with it.
        return Journal(record.id, [{"type": "run_started", "version": 1}])


def counts(tests: Counts) -> str:
    return counts_in_words(tests.passed, tests.failed, tests.skipped)


def tone(status: str) -> str:
    return STATUSES.get(status, ("doubtful", ""))[0]


def ago(moment: float | None) -> str:
    """Not a time of day, since the browser may be in another zone."""
    seconds = time.time() - (moment or time.time())
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"
