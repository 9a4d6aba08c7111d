"""A Jupyter notebook as plain text: each cell's source under a heading, and no outputs.

Changes to that text are spliced into the notebook's own JSON, since nbformat's writer would lay
out the whole file anew.
"""

import difflib
import hashlib
import json
import re
import warnings
from typing import Any, NamedTuple

from ..util.errors import ToolError
from ..util.text import one_line
from . import json_layout, textfile

EMPTY = '{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n'
HEADING = re.compile(
    r"# ?%%+ *(?:\[? *(?:new )?(?:cell *(?P<number>\d*))?[:, ]*(?P<kind>code|markdown|raw)? *\]?) *"
)
HOW_TO_ADD = "start each cell with a line such as `# %% [code]` or `# %% [markdown]`"
# nbformat indexes what it has not checked, so a bad notebook can raise any of these.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, AssertionError, RecursionError)


class Cell(NamedTuple):
    """A cell as the text has it."""

    kind: str
    source: str
    number: int | None
    """Counted from 1. A heading that was written for a new cell need have none."""


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def as_cells(notebook: str) -> str:
    """A notebook's JSON as cells. One that does not open stays as it is, to be mended."""
    cells = _read(notebook)
    if cells is None:
        return notebook
    mark = _mark(cells)
    return "".join(f"{mark} [cell {c.number}: {c.kind}]\n{_plain(c.source)}\n" for c in cells)


def from_cells(path: str, text: str, notebook: str) -> str:
    """The JSON of a notebook, or of a new one, with the cells of `text`, which may also be JSON.

    Raises `ToolError` if the result would not open.
    """
    is_new = not notebook.strip()
    notebook = EMPTY if is_new else notebook
    old = _read(notebook)
    if old is None:
        return text
    if not text.lstrip("\ufeff \t\r\n").startswith("{"):
        if json.loads(notebook)["nbformat"] != 4:
            raise ToolError(f"{path} has a format older than 4, whose cells cannot be edited")
        text = _spliced(notebook, old, _parsed(_plain(text), old))
    if _read(text) is None or (_fault(text) and not _fault(notebook)):
        raise ToolError(
            f"{path} would not open as a notebook, so nothing was written: {_fault(text)}."
            f" Send cells, not JSON: {HOW_TO_ADD}."
        )
    return text


def _read(notebook: str) -> list[Cell] | None:
    import nbformat.reader

    try:
        with warnings.catch_warnings(action="ignore"):
            # Unlike `nbformat.reads`, this does not log what the schema finds.
            read: Any = nbformat.reader.reads
            convert: Any = nbformat.convert
            cells = convert(read(notebook.removeprefix("\ufeff")), 4).cells
        return [Cell(c.cell_type, "".join(c.source), n) for n, c in enumerate(cells, 1)]
    except (*MALFORMED, nbformat.ValidationError):
        return None


def _fault(notebook: str) -> str:
    """What nbformat's schema finds wrong; empty if nothing."""
    import nbformat.validator

    check: Any = nbformat.validator.iter_validate
    try:
        error = next(check(json.loads(notebook.removeprefix("\ufeff"))), None)
    except MALFORMED as malformed:
        return one_line(str(malformed), 200)
    return one_line(error.message, 200) if error else ""


def _plain(source: str) -> str:
    return textfile.LINE_END.sub("\n", source)


def _mark(cells: list[Cell]) -> str:
    """The start of a heading, long enough that no cell holds a line like one."""
    mark = "# %%"
    while any(f"{mark} [cell " in cell.source for cell in cells):
        mark += "%"
    return mark


def _parsed(text: str, old: list[Cell]) -> list[Cell]:
    """The cells of a text. A `# %%` line that a cell already holds is no heading."""
    held = {line for cell in old for line in _plain(cell.source).split("\n")}
    start_of_heading = f"{_mark(old)} [cell "
    parts: list[tuple[re.Match[str] | None, list[str]]] = [(None, [])]
    for line in text.removesuffix("\n").split("\n"):
        if line not in held and (heading := HEADING.fullmatch(line)):
            parts.append((heading, []))
        elif line not in held and start_of_heading in line:
            raise ToolError(f"a cell's heading must be alone on its line, unlike {line[:120]!r}")
        else:
            parts[-1][1].append(line)
    cells = []
    for heading, lines in parts:
        source = "\n".join(lines)
        if heading:
            number = int(heading["number"]) if heading["number"] else None
            cells.append(Cell(heading["kind"] or "code", source, number))
        elif source.strip() and old:
            raise ToolError(f"text comes before the first cell's heading; {HOW_TO_ADD}")
        elif source.strip():
            cells.append(Cell("code", source, None))
    return cells


def _origins(old: list[Cell], new: list[Cell]) -> dict[int, int]:
    """The index in `old` of each cell of `new` that was there before.

    What a cell holds outranks its number, since a writer may have counted them again.
    """
    sources = [_plain(cell.source).strip() for cell in old]
    origins: dict[int, int] = {}

    def likeness(now: int, then: int) -> float:
        words = sources[then].split(), new[now].source.split()
        has_number = new[now].number == then + 1
        return difflib.SequenceMatcher(None, *words).ratio() + 0.5 * has_number

    same = [
        (cell.number == then + 1, now, then)
        for now, cell in enumerate(new)
        for then, source in enumerate(sources)
        if cell.source.strip() == source
    ]

    def pair(scored: list[tuple[float, int, int]]) -> None:
        for _, now, then in sorted(scored, key=lambda each: -each[0]):
            if now not in origins and then not in origins.values():
                origins[now] = then

    pair([*same])
    left = sorted({*range(len(old))} - {*origins.values()})
    scored = [(likeness(n, t), n, t) for n in range(len(new)) if n not in origins for t in left]
    pair([each for each in scored if each[0] >= 0.5])
    return origins


class _Style(NamedTuple):
    """How a notebook's JSON is written."""

    step: str
    """One indent. It is empty if the whole file is on one line."""
    is_ascii: bool

    def margin(self, depth: int) -> str:
        return "\n" + self.step * depth if self.step else ""

    def dumps(self, value: object, depth: int = 0) -> str:
        text = json.dumps(
            value, indent=self.step or None, ensure_ascii=self.is_ascii, sort_keys=True
        )
        return text.replace("\n", self.margin(depth))


def _spliced(notebook: str, old: list[Cell], new: list[Cell]) -> str:
    indent = re.match(r"\s*\{\s*\n([ \t]+)", notebook)
    is_ascii = notebook.isascii() and bool(re.search(r"\\u(?!00[0-7])", notebook))
    style = _Style(indent[1] if indent else "", is_ascii)
    has_ids = json.loads(notebook).get("nbformat_minor", 0) >= 5
    place = json_layout.member(notebook, "cells")
    own, origins = json_layout.items(notebook[place]), _origins(old, new)
    written: list[str] = []
    for index, cell in enumerate(new):
        then = origins.get(index)
        if then is None or (index + 1 < len(new) and index + 1 not in origins):
            # Blank lines before a heading that was just written only set it apart.
            source = "" if then is None else _plain(old[then].source)
            ending = source[len(source.rstrip("\n")) :]
            cell = cell._replace(source=cell.source.rstrip("\n") + ending)
        if then is not None and old[then].kind == cell.kind:
            written.append(_with_source(own[then], old[then].source, cell.source, style))
            continue
        # Not a random id, so that a replay writes the same file.
        seed = ascii((notebook[place], index, cell)).encode()
        kept = {"id": hashlib.sha256(seed).hexdigest()[:8]} if has_ids else {}
        if then is not None:
            kept |= {k: v for k, v in json.loads(own[then]).items() if k in ("id", "metadata")}
        written.append(style.dumps(_new_cell(cell) | kept, depth=2))
    cells = json_layout.with_items(notebook[place], written, style.margin(1), style.step)
    return notebook[: place.start] + cells + notebook[place.stop :]


def _new_cell(cell: Cell) -> dict[str, Any]:
    import nbformat.v4

    made = dict(getattr(nbformat.v4, f"new_{cell.kind}_cell")())
    del made["id"]
    return made | {"source": textfile.lines_of(cell.source)}


def _with_source(cell: str, old: str, new: str, style: _Style) -> str:
    """A cell's JSON with another source. Lines that stay keep their spelling."""
    if new == _plain(old):
        return cell
    new = textfile.in_the_style_of(old, new)
    place = json_layout.member(cell, "source")
    if cell[place].startswith("["):
        spelt = {json.loads(item): item for item in json_layout.items(cell[place])}
        lines = [spelt.get(line) or style.dumps(line) for line in textfile.lines_of(new)]
        source = json_layout.with_items(cell[place], lines, style.margin(3), style.step)
    else:
        source = style.dumps(new)
    return cell[: place.start] + source + cell[place.stop :]
