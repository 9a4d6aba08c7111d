"""One changed file, compared line by line: which old lines were edited, and which were dropped."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable

from ..project.lines import Hunk, hunks
from ..project.outline import Block, Outline, outline_of
from ..project.outline.by_indentation import indent_of
from ..project.patch import Change, text_of
from . import python_source
from .protected_files import CODE
from .python_outline import python_outline

PLACEHOLDER = re.compile(r"\s*(pass|return( None| null)?;?|raise NotImplementedError.*)")
MOST_COMPARISONS = 100_000


class ChangedFile:
    """A file's two versions, with each new line matched to the old line that it stands for."""

    def __init__(self, change: Change) -> None:
        self.change, self.path = change, change.path
        self.is_code = bool(CODE.fullmatch(self.path))
        texts = [text_of(change.before), text_of(change.after)]
        rows = [_json_rows(text) for text in texts] if self.path.endswith(".json") else [""]
        self._is_json = all(rows)
        if self._is_json:
            texts = rows
        self._old_lines, self._new_lines = (text.split("\n") for text in texts)
        self.is_parsed = False
        """Both versions are Python that parses, so the outlines are exact."""
        self.old, self.new = self._outlines(texts)
        self._hunks = hunks(self._old_lines, self._new_lines)
        self.removed = {n for hunk in self._hunks for n in hunk.old if self.old.code[n].strip()}
        self.added = [self.new.code[number] for hunk in self._hunks for number in hunk.new]

        kept = {block.name for block in self.new.blocks}
        self.unbound = [block for block in self.old.blocks if block.name and block.name not in kept]
        """The old blocks whose names the file no longer binds."""
        self._unbound_lines = {number for block in self.unbound for number in block.lines}
        self._origins: dict[int, int] = {}
        for hunk in self._hunks:
            self._match(hunk)

    def dropped_by_block(self) -> Iterable[tuple[Block, list[int], int]]:
        """Each block that lost lines: which those are, and how many new lines it has."""
        innermost = {number: block for block in self.old.blocks for number in block.lines}
        whole_file = Block("value", "", range(len(self._old_lines)))
        edits = Counter(innermost.get(number, whole_file) for number in self._origins.values())
        dropped: dict[Block, list[int]] = {}
        for number in sorted(self.removed - self._unbound_lines - {*self._origins.values()}):
            dropped.setdefault(innermost.get(number, whole_file), []).append(number)
        return [(block, lines, edits[block]) for block, lines in dropped.items()]

    def old_code(self, lines: Iterable[int]) -> str:
        return "\n".join(self.old.code[number] for number in lines)

    def new_code(self, lines: Iterable[int]) -> str:
        return "\n".join(self.new.code[number] for number in lines)

    def with_lines_back(self, numbers: Collection[int]) -> str:
        """The new text, with these old lines back where they stood."""
        lines = list(self._new_lines)
        for hunk in reversed(self._hunks):
            waiting = [number for number in hunk.old if number in numbers]
            if waiting and self.is_code:  # With the brackets and blank lines between them.
                bare = {n for n in hunk.old if not re.search(r"\w", self._old_lines[n])}
                waiting = sorted({*waiting, *bare} - {*self._origins.values()})
            merged = []
            for number in hunk.new:
                while waiting and self._stood_before(waiting[0], number):
                    merged.append(self._old_lines[waiting.pop(0)])
                merged.append(self._new_lines[number])
            merged += [self._old_lines[number] for number in waiting]
            lines[hunk.new.start : hunk.new.stop] = merged
        text = "\n".join(lines)
        return re.sub(r"(?<![{\[])\n(?![}\]])", ",\n", text) if self._is_json else text

    def _stood_before(self, old: int, new: int) -> bool:
        if new in self._origins and self._origins[new] in self.removed:
            return old < self._origins[new]
        line = self.new.code[new]
        return bool(line.strip()) and indent_of(line) <= indent_of(self._old_lines[old])

    def _outlines(self, texts: list[str]) -> list[Outline]:
        if not self.is_code:
            return [Outline([], text.split("\n")) for text in texts]
        if self.path.endswith(".py"):
            old, new = (python_source.parse(text) for text in texts)
            if old and new:
                self.is_parsed = True
                return [python_outline(texts[0], old), python_outline(texts[1], new)]
        return [outline_of(self.path, text) for text in texts]

    def _match(self, hunk: Hunk) -> None:
        """Give each new line the likest old line that is free, or else the line above the hunk."""
        free = {
            number: _tokens(self.old.code[number])
            for number in hunk.old
            if number in self.removed and number not in self._unbound_lines
        }
        is_small = len(free) * len(hunk.new) <= MOST_COMPARISONS
        origin = hunk.old.start - 1
        for number in hunk.new:
            line = self.new.code[number]
            if not line.strip() or (self.is_code and PLACEHOLDER.fullmatch(line)):
                continue
            if free:
                tokens = _tokens(line)
                candidates = list(free) if is_small else [next(iter(free))]
                origin = max(
                    candidates, key=lambda n: len(free[n] & tokens) / len(free[n] | tokens)
                )
                del free[origin]
            self._origins[number] = origin


def _tokens(line: str) -> set[str]:
    return set(re.findall(r"\w+|\S", line))


def _json_rows(text: str) -> str:
    """JSON with one value to a line and no commas, however it was laid out. Empty if it is none."""
    try:
        return json.dumps(json.loads(text), indent=0, separators=("", ": "), ensure_ascii=False)
    except (ValueError, RecursionError):
        return ""
