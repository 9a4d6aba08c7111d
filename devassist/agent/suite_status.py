"""What the first message says of the tests: only what is true of this run."""

from ..proof.checks import Checks
from ..proof.gates import Gates
from ..runners.outcomes import describe_failures
from ..util.text import clip, counted, some_of

FAILURE_CHARACTERS = 6000
PROPOSE = "Find how the project runs all its tests, and pass that to `run_tests` as `command`."
REPRODUCE = (
    "add a test, or an assertion to an old one, that fails on the code as it is and passes with"
    " your fix. Without it the fix is not accepted."
)
MAY_PROPOSE = (
    "If an old test expects the bug, change it too: the patch then waits for the user to read it."
    " A change to an old test that the fix does not need is dropped."
)
NO_SILENCING = "Their settings are protected. To silence a complaint, or to delete working code, mends nothing."
MAY_CHANGE = "The user allows changes to old tests in this run. Make only those that the fix needs."


def for_a_fix(checks: Checks, gates: Gates, tests_may_change: bool) -> str:
    """The briefing's words on the tests for `fix`: how they stand, and which must pass."""
    task = _task(checks, is_a_gate_the_bug=bool(gates.asked_for(gates.red(0))))
    return "\n".join([*_state(checks), *task, MAY_CHANGE if tests_may_change else MAY_PROPOSE])


def of_the_gates(gates: Gates, is_a_repair: bool) -> str:
    """The briefing's words on the named gates: how they stand, and which must pass."""
    runs, red = gates.on_the_original(0), gates.red(0)
    asked = gates.asked_for(red) if is_a_repair else []
    lines = []
    for gate in gates.named:
        if gate in asked:
            lines += [
                f"{gate} fails, and must pass:",
                clip(red[gate].output, FAILURE_CHARACTERS // len(asked)),
            ]
        elif gate in red:
            unless = " Unless that is the reported bug, leave it." if is_a_repair else ""
            lines.append(f"{gate} fails already, and may gain no new complaint.{unless}")
            lines.append(clip(red[gate].output, FAILURE_CHARACTERS // 4 // len(red)))
        else:
            lines.append(
                f"{gate} passes, and must still." if gate in runs else f"{gate} may get no worse."
            )
    return "\n".join(filter(None, [*lines, NO_SILENCING])) if lines else ""


def for_a_task(checks: Checks) -> str:
    """The briefing's words on the tests for `run`: how they stand, and which fail already."""
    lines = _state(checks)
    if not checks.problem() and (failures := checks.start().failures()):
        lines += ["These fail already:", describe_failures(failures, FAILURE_CHARACTERS // 3)]
    return "\n".join(lines)


def _state(checks: Checks) -> list[str]:
    baseline = checks.start()
    command, known = clip(baseline.suite.command, 600), baseline.known()
    if problem := checks.problem():
        if checks.may_be_replaced():
            return [f"`{command}` was our guess, and is not the bug. {problem} {PROPOSE}"]
        return [str(problem)]
    counts = ", ".join(
        f"{n} {kind}" for kind, n in known.counts().items() if n or kind != "skipped"
    )
    if baseline.is_whole:
        lines = [f"`{command}`: {counts}."]
    else:
        total = f" of its {counted(len(known.results), 'test')}" if known.results else ""
        lines = [f"`{command}` is slow, so give `run_tests` a selection. So far{total}: {counts}."]
    if reach := checks.narrow_reach():
        advice = PROPOSE if checks.may_be_replaced() else "`run_tests` can reach the others."
        lines.append(f"It misses {len(reach.missed)} of {reach.total} test files. {advice}")
    return lines


def _task(checks: Checks, is_a_gate_the_bug: bool) -> list[str]:
    if checks.problem():
        return []
    baseline, plan = checks.start(), checks.plan
    required, asked = checks.required(), plan.asked_for(baseline.failures())
    lines = []
    if others := sorted({*baseline.known().with_outcome("failed")} - {c.id for c in required}):
        lines.append(f"These old failures are not your task: {some_of(others)}.")
    if asked:
        lines += ["These must pass:", describe_failures(asked, FAILURE_CHARACTERS)]
    elif required and is_a_gate_the_bug:
        lines.append(f"These old failures are not your task: {some_of([c.id for c in required])}.")
    elif required:
        lines += [
            "These fail already. If they are the reported bug, all must pass. If not, they are not"
            f" your task: leave them, and {REPRODUCE}",
            describe_failures(required, FAILURE_CHARACTERS * 2 // 3),
        ]
    elif not is_a_gate_the_bug:
        lines.append(f"No test is known to show the bug, so {REPRODUCE}")
    return lines
