"""A run with the patch, held against the baseline."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from .baseline import Baseline, is_targeted
from .obstacles import Obstacles
from .outcomes import COMMAND, CaseResult, SuiteRun

VANISHED = "it was not run"


@dataclass
class Comparison:
    fixed: list[str] = field(default_factory=list)
    still_failing: dict[str, CaseResult] = field(default_factory=dict)
    broken: dict[str, CaseResult] = field(default_factory=dict)
    """They passed before."""
    new_failing: dict[str, CaseResult] = field(default_factory=dict)
    """The patch added them."""


def compare(
    baseline: Baseline, after: SuiteRun, obstacles: Obstacles, is_test_file: Callable[[str], bool]
) -> Comparison:
    before = baseline.run.results
    now = _under_old_names(before, after.results)
    required = set(baseline.required)
    covers = [case for case in before.values() if case.covers is not None]
    comparison = Comparison()
    for name, old in before.items():
        new = now.get(name) or CaseResult(name, "unreported", old.file, VANISHED)
        if name in required:
            if new.outcome == "passed" or (name not in now and _now_collects(old, after)):
                comparison.fixed.append(name)
            elif name in now or old.covers is None or not _uncovered(old, after):
                comparison.still_failing[name] = new
        elif old.outcome == "passed" and new.outcome != "passed" and name not in baseline.flaky:
            comparison.broken[name] = new
    for name, new in now.items():
        known = before.get(name)
        if known and known.outcome == "skipped" and new.outcome == "failed":
            comparison.broken[name] = new
        if known and known.outcome != "unreported":
            continue
        was_hidden = known or any(cover.hides(new) for cover in covers)
        if name == COMMAND:
            was_hidden = baseline.run.exit_code != 0
        # A file that never collected may hold skips of the user's own.
        users_skip = new.outcome == "skipped" and (not new.origin or is_test_file(new.origin))
        if new.outcome == "passed" or (was_hidden and (users_skip or obstacles.withheld_from(new))):
            continue
        if not was_hidden:
            failures = comparison.broken if name == COMMAND else comparison.new_failing
            failures[name] = new
        elif is_targeted(new, baseline.targets):
            comparison.still_failing[name] = new
    return comparison


def _uncovered(old: CaseResult, after: SuiteRun) -> list[CaseResult]:
    """What now stands where collecting failed, skips aside."""
    return [c for c in after.results.values() if old.hides(c) and c.outcome in ("passed", "failed")]


def _now_collects(old: CaseResult, after: SuiteRun) -> bool:
    return any(case.outcome == "passed" for case in _uncovered(old, after))


def _under_old_names(
    before: dict[str, CaseResult], after: dict[str, CaseResult]
) -> dict[str, CaseResult]:
    """A parameter's id may hold a time, or the very value that was fixed. They pair in order."""
    lost: defaultdict[str, list[str]] = defaultdict(list)
    gained: defaultdict[str, list[str]] = defaultdict(list)
    for names, others, groups in ((before, after, lost), (after, before, gained)):
        for name in names:
            if name not in others and "[" in name:
                groups[name.partition("[")[0]].append(name)
    renamed = dict(after)
    for function, old_names in lost.items():
        if len(gained[function]) >= len(old_names):
            for old, new in zip(old_names, gained[function], strict=False):
                renamed[old] = renamed.pop(new)
    return renamed
