"""A run with the patch, held against the baseline."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from ..project.patch import Patch
from .baseline import Baseline, is_targeted
from .obstacles import Obstacles
from .outcomes import COMMAND, CaseResult, SuiteRun
from .reports import command_result

VANISHED = "it was not run"
WORSE = {
    ("passed", "failed"),
    ("passed", "skipped"),
    ("passed", "unreported"),
    ("skipped", "failed"),
}


@dataclass
class Comparison:
    fixed: list[str] = field(default_factory=list)
    still_failing: dict[str, CaseResult] = field(default_factory=dict)
    broken: dict[str, CaseResult] = field(default_factory=dict)
    """They passed before."""
    new_failing: dict[str, CaseResult] = field(default_factory=dict)
    """The patch added them."""
    blocked: dict[str, str] = field(default_factory=dict)
    """Those that ran for the first time, and lack something."""


def compare(
    baseline: Baseline,
    after: SuiteRun,
    patch: Patch,
    obstacles: Obstacles,
    is_test_file: Callable[[str], bool],
) -> Comparison:
    before = baseline.run.results
    now = _under_old_names(before, after.results)
    found = _compare_known(baseline, after, now)
    covers = [case for case in before.values() if case.covers is not None]
    changed = {change.path for change in patch}
    adds_tests = any(map(is_test_file, changed))
    for name, new in now.items():
        known = before.get(name)
        if new.outcome == "passed" or (known and known.outcome != "unreported"):
            continue
        is_added = new.file in changed if new.file else adds_tests and name != COMMAND
        if is_added and not known and not any(cover.hides(new) for cover in covers):
            found.new_failing[name] = new
        elif new.outcome == "skipped" and (not new.origin or is_test_file(new.origin)):
            continue  # The user's own skip, in a part that the baseline never reached.
        elif need := _need_of(new, patch, obstacles):
            found.blocked[name] = need
        elif baseline.run.exit_code == 0:
            found.broken[name] = new
        elif name == COMMAND or is_targeted(new, baseline.targets):
            found.still_failing[name] = new
    # In `pytest; ./check`, a failure that does not count must not hide the last step's.
    is_explained = found.broken or found.new_failing or found.still_failing or baseline.flaky
    newly_exits_badly = after.exit_code and not baseline.run.exit_code
    if baseline.suite.is_custom and newly_exits_badly and not is_explained:
        failed_before = set(baseline.run.with_outcome("failed"))
        if failed_before.issuperset(after.with_outcome("failed")):
            found.broken[COMMAND] = command_result(after)
    return found


def _compare_known(baseline: Baseline, after: SuiteRun, now: dict[str, CaseResult]) -> Comparison:
    found, required = Comparison(), set(baseline.required)
    for name, old in baseline.run.results.items():
        new = now.get(name) or CaseResult(name, "unreported", old.file, VANISHED)
        if name in required and old.covers is not None and name not in now:
            # Collecting no longer fails. The tests that it uncovers are judged each by itself.
            ran = {case.outcome for case in after.results.values() if old.hides(case)}
            is_loaded = name in after.collected or old.file in after.support_files
            if "passed" in ran or (is_loaded and "failed" not in ran):
                found.fixed.append(name)
            elif "failed" not in ran:
                found.still_failing[name] = new
        elif name in required and new.outcome == "passed":
            found.fixed.append(name)
        elif name in required:
            found.still_failing[name] = new
        elif name not in baseline.flaky and (old.outcome, new.outcome) in WORSE:
            found.broken[name] = new
    return found


def _need_of(case: CaseResult, patch: Patch, obstacles: Obstacles) -> str | None:
    """What blocks the test, unless it is a module that the patch itself brought in."""
    if not (need := obstacles.withheld_from(case)):
        return None
    module = (obstacles.missing_dependency(case) or "").encode()
    is_the_patchs = module and any(
        after and module in after.content and not (before and module in before.content)
        for _, before, after in patch
    )
    return None if is_the_patchs else need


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
