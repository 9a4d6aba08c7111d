"""The tool that reads a file."""

import difflib
import re
from typing import Annotated

from devassist import ToolContext, ToolError, tool

from ._editing.line_numbers import numbered

PAGE_CHARACTERS = 16_000
MOST_CHARACTERS = 19_500
"""A read may run over its page by this much to reach its end. A result holds 20,000."""
LONG_LINE = 2000
COMMENT = re.compile(r"\s*(//|/\*|\*|#(?! %%))")
ON_NOTEBOOKS = (
    "[a notebook, without its outputs. Edit it as shown; a line `# %% [code]` or"
    " `# %% [markdown]` starts a new cell]"
)


@tool(scope="read")
def get_file_content(
    ctx: ToolContext,
    file_path: str,
    start_line: int = 1,
    end_line: int | None = None,
    symbol: Annotated[str, "Only this definition, such as Cart.total"] = "",
) -> str:
    """Read a file, or some of its lines. The line numbers shown are no part of it."""
    text = ctx.sandbox.read_source(file_path)
    if not text:
        return "[empty]"
    lines = text.removesuffix("\n").split("\n")
    start, end = max(start_line, 1), min(end_line or len(lines), len(lines))
    if symbol.strip():
        places = _places_of(symbol, ctx.symbols(file_path), file_path)
        numbers = sorted({n for place in places for n in _with_comments(place, lines)})
        numbers = [number for number in numbers if number >= start] or numbers
    else:
        numbers = list(range(start, (end if end > 0 else len(lines)) + 1))
    if not numbers:
        raise ToolError(f"start_line must be at most end_line; {file_path} has {len(lines)} lines")
    is_cells = file_path.lower().endswith(".ipynb") and text.startswith("# %%")
    page = _page(lines, numbers)
    return f"{ON_NOTEBOOKS}\n{page}" if is_cells else page


def _places_of(symbol: str, symbols: list[tuple[str, range]], path: str) -> list[range]:
    """The lines of each definition that has this name, in full or as its last parts."""
    name = re.sub(r"^(\w+ )+|\(.*", "", symbol.strip()).replace("::", ".")
    endings = f".{name}", f" > {symbol}"
    exact = [lines for each, lines in symbols if each in (symbol, name)]
    if places := exact or [lines for each, lines in symbols if each.endswith(endings)]:
        return places
    names = list(dict.fromkeys(each for each, _ in symbols))
    closest = ", ".join(difflib.get_close_matches(name, names, 20, 0))
    hint = f"It defines {closest}" if closest else "Read it with no symbol"
    raise ToolError(f"{path} does not define {symbol}. {hint}.")


def _with_comments(place: range, lines: list[str]) -> range:
    start = place.start
    while start > 1 and COMMENT.match(lines[start - 2]):
        start -= 1
    return range(start, min(place.stop, len(lines) + 1))


def _page(lines: list[str], numbers: list[int]) -> str:
    """As many of these lines as fit, under a heading that says which and how to go on."""
    shown = _fitting(lines, numbers, MOST_CHARACTERS, MOST_CHARACTERS)
    is_clipped = len(shown) < len(numbers) or len(lines[numbers[0] - 1]) > MOST_CHARACTERS
    if is_clipped:
        width = LONG_LINE if numbers[1:] else PAGE_CHARACTERS
        shown = _fitting(lines, numbers, MOST_CHARACTERS, width)
        if len(shown) < len(numbers):
            shown = _fitting(lines, numbers, PAGE_CHARACTERS, width)
    extent = f"lines {numbers[0]}-{numbers[len(shown) - 1]} of {len(lines)}"
    if len(shown) < len(numbers):
        heading = [f"[partial: {extent}; go on with start_line={numbers[len(shown)]}]"]
    elif is_clipped:
        how = "read one alone for more" if numbers[1:] else "search_code finds text in the rest"
        heading = [f"[partial: {extent}, with long lines cut; {how}]"]
    else:
        heading = [f"[{extent}]"] if len(numbers) < len(lines) else []
    return "\n".join([*heading, *shown])


def _fitting(lines: list[str], numbers: list[int], room: int, width: int) -> list[str]:
    shown: list[str] = []
    for index, number in enumerate(numbers):
        line = lines[number - 1]
        if len(line) > width:
            line = f"{line[:width]}[... {len(line) - width} characters cut]"
        gap = "   ⋮\n" if index and number > numbers[index - 1] + 1 else ""
        entry = gap + numbered(number, line)
        room -= len(entry) + 1
        if room < 0 and shown:
            break
        shown.append(entry)
    return shown
