"""What a patch takes out of the project, other than by editing, moving or renaming it."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from ..project.formats import new_parse_error
from ..project.outline import Block
from ..project.patch import Change, FileState, Patch, text_of
from ..project.snapshot import Snapshot
from ..project.syntax_errors import new_syntax_error
from ..project.syntax_trees import language_of
from ..util.text import counted
from . import python_source
from .changed_file import ChangedFile
from .references import References, file_name

ALIKE = 0.6
MOST_SEARCHED = 50  # Each name costs a search of the project.
WORD = re.compile(r"\w+")
ASSIGNMENT = re.compile(r"(?!.*,\s*$)\s*(?:\w+ )*(\w+) *:?=[^=]")
"""With a comma at its end, it would be an argument."""
COMMONPLACE = re.compile(r"self|cls|this|if|not|is|in|and|or|return|None|\d+")


@dataclass(frozen=True)
class Loss:
    """Something that a patch removes: a file, a definition, or some lines."""

    path: str
    name: str = ""
    """The definition that is gone, or that the lines were in."""
    lines: tuple[int, ...] = ()
    """Empty for a whole file."""
    text: str = ""
    """The lines' code, if they are less than a definition."""
    is_a_step: bool = False
    """The lines are a part of a function, whose other steps remain."""
    user: str = ""
    """A file that still uses it."""
    is_certain: bool = False
    """The user is known to fail without it."""

    def __str__(self) -> str:
        what = f"`{self.name}` of {self.path}" if self.name else self.path
        if self.text:
            what = f"{counted(len(self.lines), 'line')} from {what}"
        return f"{what}, which {self.user} still uses" if self.user else what


class Losses:
    """Finds what a patch removes, and can put it back to show whether the fix needs it gone.

    Lines dropped from a function that is also edited are part of the edit, unless `is_strict`.
    Imports and helpers may go with the lines that used them.
    """

    def __init__(
        self,
        code: Patch,
        snapshot: Snapshot,
        is_test_file: Callable[[str], bool],
        is_strict: bool = False,
    ) -> None:
        self._is_strict = is_strict
        self._references = References(code, snapshot, is_test_file)
        self._diffs = {change.path: ChangedFile(change) for change in code}
        diffs = self._diffs.values()
        self._added = _words(*(line for diff in diffs for line in diff.added))
        self._removed = _words(*(_removed_code(diff) for diff in diffs if diff.is_code))
        self._new_definitions = [each for diff in diffs for each in _new_definitions(diff)]
        self.found = [loss for diff in diffs if diff.change.before for loss in self._in_file(diff)]

    def put_back(self, losses: Collection[Loss]) -> Patch | None:
        """The patch with these things left in. None if a file would not parse that way."""
        changes = []
        for path, diff in self._diffs.items():
            own = [loss for loss in losses if loss.path == path]
            if not own:
                changes.append(diff.change)
            elif diff.change.after:
                text = diff.with_lines_back(_with_their_imports(diff, own))
                content = text.encode("utf-8", "replace")
                if _is_broken(diff, text) or new_parse_error(
                    path, diff.change.after.content, content
                ):
                    return None
                if text.split() != text_of(diff.change.before).split():
                    after = FileState(content, diff.change.after.mode)
                    changes.append(Change(path, diff.change.before, after))
        return tuple(changes)

    def _in_file(self, diff: ChangedFile) -> Iterator[Loss]:
        if diff.change.after is None:
            yield from self._deleted_file(diff)
        elif not diff.path.endswith(".py") or python_source.parse(text_of(diff.change.after)):
            yield from self._dropped_definitions(diff)
            yield from self._dropped_lines(diff)

    def _deleted_file(self, diff: ChangedFile) -> Iterator[Loss]:
        user, text = self._references.likely_user_of_file(diff.path), diff.old_code(diff.removed)
        name = file_name(diff.path)
        is_helper = diff.is_code and self._lost_a_user(name, text)
        if user or not (is_helper or self._is_added_elsewhere(text)):
            yield Loss(diff.path, user=user)

    def _dropped_definitions(self, diff: ChangedFile) -> Iterator[Loss]:
        gone = {block.name: block for block in diff.unbound}
        outermost = [block for block in gone.values() if block.owner not in gone]
        for number, block in enumerate(outermost):
            is_global = diff.is_parsed and not block.owner
            if number >= MOST_SEARCHED or block.name == "*":
                user = ""
            elif is_global:
                user = self._references.user_of_global(diff.path, block.name)
            else:
                user = self._references.likely_user_of(diff.path, block)
            if user or not self._may_go(diff, block):
                lines = {n for each in diff.unbound if each.name == block.name for n in each.lines}
                is_certain = is_global and bool(user)
                yield Loss(diff.path, block.name, (*lines,), user=user, is_certain=is_certain)

    def _may_go(self, diff: ChangedFile, block: Block) -> bool:
        """Whether a definition that nothing uses has moved, or went with its users."""
        name, text = block.short_name, diff.old_code(block.lines)
        if f'"{name}"' in "".join(diff.added) and "def __getattr__" in text_of(diff.change.after):
            return True  # It is looked up on demand now.
        if block.kind == "import":
            is_export = diff.path.endswith("__init__.py") and "__future__" not in text
            is_export |= _is_kept_on_purpose(name, diff)
            return not is_export or name == "*" or self._lost_a_user(name, text)
        if name.startswith("__") and block.owner and _has_new_heading(block.owner, diff):
            return True  # A decorator or a base class supplies it now, as `@dataclass` does.
        value = text.partition("=")[2].strip(" ;")
        if language_of(diff.path) and value.endswith(f".{name}") and value in "".join(diff.added):
            return True  # An alias, which is now spelt out.
        namesakes = "\n".join(
            each.old_code(other.lines)
            for each in self._diffs.values()
            for other in each.unbound
            if other.short_name == name and other.kind != "import"
        )
        return self._lost_a_user(name, namesakes) or any(
            new_name == name or _is_alike(text.replace(name, new_name), new_text)
            for new_name, new_text in self._new_definitions
        )

    def _dropped_lines(self, diff: ChangedFile) -> Iterator[Loss]:
        for block, lines, edits in diff.dropped_by_block():
            text = diff.old_code(lines)
            if block.kind == "import" or block.name == "__all__" or self._is_added_elsewhere(text):
                continue
            if block.kind in ("function", "statement", "text"):
                is_edit = not self._is_strict and (edits > 0 or _is_no_shorter(diff, block))
                if not (is_edit or _only_sets_unread_names(diff, lines)):
                    kept = _words(diff.old_code(n for n in block.lines[1:] if n not in lines))
                    yield Loss(diff.path, block.name, (*lines,), text, is_a_step=bool(kept))
            elif len(lines) > edits and not self._went_with_the_code(diff, text):
                yield Loss(diff.path, block.name, (*lines,), text)

    def _went_with_the_code(self, diff: ChangedFile, text: str) -> bool:
        """Whether each line of data starts with a name that the code drops, as a dependency's does."""
        keys = re.findall(r"(?m)^\W*(\w+)", text)
        return not diff.is_code and all(self._lost_a_user(key, "") for key in keys)

    def _lost_a_user(self, name: str, own_text: str) -> bool:
        """Whether the patch removes a mention of the name, outside the thing's own text."""
        return self._removed[name] - _words(own_text)[name] > self._added[name]

    def _is_added_elsewhere(self, text: str) -> bool:
        all_words = {*_words(text)}
        words = {word for word in all_words if not COMMONPLACE.fullmatch(word)} or all_words
        return len(words & self._added.keys()) >= ALIKE * len(words)


def _words(*texts: str) -> Counter[str]:
    return Counter(word for text in texts for word in WORD.findall(text))


def _removed_code(diff: ChangedFile) -> str:
    """The code that a file loses, without `__all__`: to be listed there is not to be used."""
    listed = {n for block in diff.old.blocks if block.name == "__all__" for n in block.lines}
    return diff.old_code(diff.removed - listed)


def _new_definitions(diff: ChangedFile) -> Iterator[tuple[str, str]]:
    """The name and the code of each definition that a file gains."""
    old = {block.name for block in diff.old.blocks}
    for block in diff.new.blocks:
        if block.name and block.name not in old:
            yield block.short_name, diff.new_code(block.lines)


def _is_kept_on_purpose(name: str, diff: ChangedFile) -> bool:
    """Whether an import was marked as unused, which says that it is there for its effect."""
    marked = rf"(?m)^.*import .*\b{re.escape(name)}\b.*# *noqa(: *F401|\s*$)"
    return bool(re.search(marked, text_of(diff.change.before)))


def _has_new_heading(class_name: str, diff: ChangedFile) -> bool:
    heading = re.compile(rf"(?m)(?:^ *@.*\n)*^ *class {re.escape(class_name)}\b.*")
    old, new = (heading.findall(text_of(side)) for side in (diff.change.before, diff.change.after))
    return bool(old and new) and len(new[0]) > len(old[0])


def _is_no_shorter(diff: ChangedFile, old: Block) -> bool:
    """Whether a definition has as many words as it had, however the lines were matched."""
    # Overloads count together, or a long one would cover for the loss of a short one.
    before = diff.old_code(
        n for each in diff.old.blocks if each.name == old.name for n in each.lines
    )
    after = diff.new_code(
        n for each in diff.new.blocks if each.name == old.name for n in each.lines
    )
    return bool(old.name) and _words(after).total() >= _words(before).total()


def _only_sets_unread_names(diff: ChangedFile, lines: list[int]) -> bool:
    remaining = _words(*diff.new.code)
    assignments = (ASSIGNMENT.match(diff.old.code[number]) for number in lines)
    return all(found and found[1] not in remaining for found in assignments)


def _is_broken(diff: ChangedFile, text: str) -> bool:
    """Whether source with lines put back is malformed, so that a failure would show nothing."""
    if diff.is_parsed:
        return not python_source.parse(text)
    new = text_of(diff.change.after)
    if new_syntax_error(diff.path, new, text):
        return True
    return diff.is_code and any(
        text.count(opening) - text.count(closing) != new.count(opening) - new.count(closing)
        for opening, closing in ("()", "{}")
    )


def _with_their_imports(diff: ChangedFile, losses: list[Loss]) -> set[int]:
    """The lines of the losses, and of the dropped imports and helpers that they need."""
    lines = {number for loss in losses for number in loss.lines}
    needed = _words(diff.old_code(lines))
    return lines.union(*(block.lines for block in diff.unbound if block.name in needed))


def _is_alike(old: str, new: str) -> bool:
    matcher = difflib.SequenceMatcher(None, old.split(), new.split())
    return matcher.quick_ratio() >= ALIKE and matcher.ratio() >= ALIKE
