"""The report as one HTML page, which runs no script and makes no request."""

import base64
import hashlib
import itertools
import re
from importlib import resources

import jinja2

from ..util.text import clip, counted, one_line
from .answer import rendered
from .contents import Report
from .diff import within_limit
from .figures import dollars, duration

MAX_DIFF_LINES = 5000
WORST_RANK_OF_SHADE = (1, 3, 6, 12)
_CODE = re.compile(r"^```[\w+-]*((?:\n(?!```).*)*)\n```$\n?|`([^`\n]+)`", re.MULTILINE)


def as_page(report: Report) -> str:
    """Render the report as an HTML page that holds its own style."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    filters = (clip, counted, dollars, duration, one_line, pieces, rendered, shade, share)
    environment.filters |= {function.__name__: function for function in filters}
    style = style_sheet("page.css") + style_sheet("answer.css")
    return environment.get_template("page.html").render(
        report=report,
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        shown_files=within_limit(report.files, MAX_DIFF_LINES),
    )


def style_sheet(name: str) -> str:
    """The text of one of the report's CSS files."""
    return (resources.files(__package__) / "templates" / name).read_text("utf-8")


def pieces(text: str) -> list[tuple[str, str]]:
    """Split text at its Markdown code, into pieces of the kinds "plain", "span" and "block".

    Outside an answer, code is the only Markdown that is honoured.
    """
    parts = zip(_CODE.split(text), itertools.cycle(("plain", "block", "span")))
    return [(kind, part[1:] if kind == "block" else part) for part, kind in parts if part]


def shade(rank: int) -> int:
    """The shade for a suspect line of this rank, where 1 is the darkest."""
    return 1 + sum(rank > worst for worst in WORST_RANK_OF_SHADE)


def share(part: float, whole: float) -> str:
    """A bar's length as a percentage.

    Bars are SVG, sized by attributes, since the page's policy forbids `style=`.
    """
    return f"{100 * min(1, part / whole) if whole else 0:.2f}%"
