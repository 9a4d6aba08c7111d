"""The search's result. Its first paragraph is the summary that a person sees."""

from .fixes import Fix
from .repair import Repair, RepairStep
from .suspect_text import by_place

WEAK = (
    "\nThe evidence is weak: {doubt}. Do not finish on it unless the code shows it to be right;"
    " otherwise undo it and fix the cause."
)
NAMED_OTHERS = 3
NAMED_SUSPECTS = 3


def describe_repair(repair: Repair) -> str:
    """The text that `find_small_fix` returns."""
    edits = " Also changed ".join(map(_step, repair.written))
    warning = WEAK.format(doubt=repair.doubt) if repair.doubt else ""
    if repair.is_complete:
        state = "edit is" if len(repair.written) == 1 else "edits are"
        facts = f"The {state} written and the tests pass. Edits tried: {repair.tried}."
        return f"Changed {edits}\n\n{facts}{warning}"
    if repair.written:
        return f"Some tests still fail. Changed {edits}\n\nThis is written, and breaks no test.{warning}"
    if not repair.location.suspects:
        return f"No small edit was tried: {repair.location.why_none}."
    return f"{_defeat(repair)}\n\nThe files are as they were."


def _defeat(repair: Repair) -> str:
    untried = f"; time ran out with {repair.untried} to go" if repair.untried else ""
    top = [place[0] for place in by_place(repair.location.suspects)[:NAMED_SUSPECTS]]
    top += [each for each in repair.location.suspects if each not in top]
    suspects = f"Top suspects: {', '.join(map(str, top[:NAMED_SUSPECTS]))}."
    if repair.unconfirmed:
        return f"Time ran out before the tests could confirm changing {_edit(repair.unconfirmed)}. {suspects}"
    return f"No small edit makes the tests pass ({repair.tried} tried{untried}). {suspects}"


def _step(step: RepairStep) -> str:
    text = f"{_edit(step.fix)}."
    if step.fix.is_revert:
        text += " This takes back part of your recent change."
    if not step.rivals:
        return text
    count = "1 other edit also passes"
    if len(step.rivals) > 1:
        count = f"{len(step.rivals)} other edits also pass"
    return f"{text} {count} the tests, so review it: {_some(step.rivals, step.fix)}."


def _some(fixes: list[Fix], beside: Fix) -> str:
    """The first few fixes in words. The place of the edit that they are `beside` is left out."""
    more = f"; and {len(fixes) - NAMED_OTHERS} more" if len(fixes) > NAMED_OTHERS else ""
    known = (beside.path, beside.line)
    named = (f.summary if (f.path, f.line) == known else _edit(f) for f in fixes[:NAMED_OTHERS])
    return "; ".join(named) + more


def _edit(fix: Fix) -> str:
    return f"{fix.summary} in {fix.path}:{fix.line} ({fix.name})"
