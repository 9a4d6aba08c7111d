"""The search's result. Its first paragraph is the summary that a person sees."""

from .repair import Fix, Repair
from .suspect_text import by_place

NAMED_OTHERS = 3
NAMED_SUSPECTS = 3


def describe_repair(repair: Repair) -> str:
    if repair.written:
        return _success(repair.written, repair.others, repair.tried)
    if not repair.location.suspects:
        return f"No small edit was tried: {repair.location.why_none}."
    untried = f"; time ran out with {repair.untried} to go" if repair.untried else ""
    places = by_place(repair.location.suspects)[:NAMED_SUSPECTS]
    top = [place[0] for place in places]
    top += [each for each in repair.location.suspects if each not in top]
    return (
        f"No small edit makes the tests pass ({repair.tried} tried{untried}). "
        f"Top suspects: {', '.join(map(str, top[:NAMED_SUSPECTS]))}."
        "\n\nThe files are as they were."
    )


def _success(fix: Fix, others: list[Fix], tried: int) -> str:
    summary = f"Changed {_edit(fix)}."
    if others:
        count = "1 other edit also passes"
        if len(others) > 1:
            count = f"{len(others)} other edits also pass"
        named = "; ".join(map(_edit, others[:NAMED_OTHERS]))
        more = f"; and {len(others) - NAMED_OTHERS} more" if len(others) > NAMED_OTHERS else ""
        summary += f" {count} the tests, so review it: {named}{more}."
    return f"{summary}\n\nThe edit is written and the tests pass with it. Edits tried: {tried}."


def _edit(fix: Fix) -> str:
    return f"{fix.summary} in {fix.path}:{fix.line} ({fix.name})"
