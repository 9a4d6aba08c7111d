"""The report as Markdown, sized for a pull request's comment."""

from ..util.text import counted, one_line
from .contents import Report
from .figures import dollars, duration
from .markdown_escape import block, code, prose

# GitHub takes 65,536. The rest is for whatever a workflow puts around the report.
MAX_CHARACTERS = 60_000
DIFF_FRAME_CHARACTERS = 500
LISTED_TESTS, LISTED_SUSPECTS, LISTED_TURNS = 10, 10, 40
LISTED_FOLLOW_UPS, FOLLOW_UP_CHARACTERS = 10, 4000
MARKS = {"good": "✅", "doubtful": "⚠️", "bad": "❌"}


def as_markdown(report: Report) -> str:
    """Render the report as Markdown.

    Every other part has a bound, and the diff gets the room that they leave.
    """
    above = [*_headline(report), *_words(report)]
    below = [*_tests(report), *_verifiers(report), *_suspects(report)]
    below += [*_timeline(report), *_turns(report), _footer(report)]
    room = MAX_CHARACTERS - len("\n\n".join(above + below)) - DIFF_FRAME_CHARACTERS
    return "\n\n".join([*above, *_diff(report, room), *below]) + "\n"


def _headline(report: Report) -> list[str]:
    headline = report.headline
    words = f"{headline.meaning} {headline.delivery}".strip()
    if headline.patch_is_waiting:
        offer = (
            f"**{headline.warning}** To take it anyway,"
            if headline.warning
            else "To take the patch"
        )
        words += f" {offer} where the run was made: {code(f'devassist apply {report.run}')}"
    facts = " · ".join(f"{name} {code(value)}" for name, value in report.facts.items())
    return [f"## {MARKS[headline.tone]} DevAssist: {headline.title}", words, facts]


def _words(report: Report) -> list[str]:
    request, *later = report.conversation
    later = later[-2 * LISTED_FOLLOW_UPS :]
    sections = [
        (*request, 2000),
        *((title, text, FOLLOW_UP_CHARACTERS // len(later)) for title, text in later),
        (report.summary_title, report.summary, 8000 if report.patch else 20_000),
        ("Warnings", "\n".join(report.warnings), 2000),
    ]
    return [f"### {title}\n\n{prose(text, limit)}" for title, text, limit in sections if text]


def _diff(report: Report, room: int) -> list[str]:
    if not report.patch:
        return []
    added, removed = (sum(f.count(kind) for f in report.files) for kind in ("added", "removed"))
    size = f"{counted(len(report.files), 'file')}, +{added} -{removed}"
    shown = report.patch
    if len(shown) > room:
        shown = shown[:room].rpartition("\n")[0]
        size += f". Only the first {len(shown):,} of {len(report.patch):,} characters fit here."
    return ["### Patch", size, block(shown, room, "diff")]


def _tests(report: Report) -> list[str]:
    if not (suite := report.suite):
        return []
    rows = [f"| {stage} | {n.passed} | {n.failed} |" for stage, n in suite.stages.items()]
    table = "\n".join(["| | Passed | Failed |", "|---|--:|--:|", *rows]) if rows else ""
    parts = ["### Tests", table, suite.note]
    for group in suite.groups:
        items = [f"- {code(name)}" for name in group.names[:LISTED_TESTS]]
        if more := len(group.names) - len(items):
            items.append(f"- and {more} more")
        parts += [f"{group.title}:", "\n".join(items)]
    return [part for part in parts if part]


def _verifiers(report: Report) -> list[str]:
    lines = [
        f"{each.name}: {'passed' if each.passed else 'failed'}. {each.feedback}"
        for each in report.verifiers
    ]
    return ["### Verifiers", prose("\n".join(lines), 2000)] if lines else []


def _suspects(report: Report) -> list[str]:
    if not report.suspects:
        return []
    lines = [
        f"{line.rank:>2}. {excerpt.path}:{line.number}{' (patched)' if line.is_patched else ''}"
        f"  {one_line(line.text, 100)}"
        for excerpt, line in report.suspects.best(LISTED_SUSPECTS)
    ]
    return [_folded("Suspect lines", block("\n".join(lines), 2500))]


def _timeline(report: Report) -> list[str]:
    lines = [
        f"{entry.span.start:>6.1f} s  {f'turn {entry.turn}' if entry.turn else '':<8}"
        f"{entry.span.phase:<9}{duration(entry.span.seconds):>8}  "
        + one_line(f"{entry.step.name} {entry.step.subject}", 70)
        + (" (!)" if entry.step.has_failed else "")
        for entry in report.timeline.entries
    ]
    return [_folded("Timeline", block("\n".join(lines), 6000))] if lines else []


def _turns(report: Report) -> list[str]:
    rows = [
        f"| {turn.number} | {turn.input_tokens:,} | {turn.cached_tokens:,} | {turn.output_tokens:,}"
        f" | {turn.tokens:,} | {code(dollars(turn.cost_usd))} |"
        for turn in report.turns[:LISTED_TURNS]
    ]
    head = ["| Turn | Input | Cached | Output | Total | Cost |", "|--:|--:|--:|--:|--:|--:|"]
    return [_folded("Tokens and cost per turn", "\n".join(head + rows))] if rows else []


def _footer(report: Report) -> str:
    reason = f", reason {code(report.reason)}" if report.reason else ""
    command = code(f"devassist {report.command}")
    return f"{command} on {code(report.project)}, run {code(report.run)}{reason}"


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"
