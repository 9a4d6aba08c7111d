"""Splitting a patch into code, added tests, and changes to the user's tests."""

import ast
import functools
import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..project.lines import Hunk, hunks, split_lines, with_hunks
from ..project.patch import Change, FileState, Patch
from ..project.syntax_trees import language_of
from . import additions, inline_tests, python_source
from .protected_files import CODE, Protection
from .tree_additions import only_adds_to_tree

ADDS_A_CHECK = re.compile(rb"(?im)test|assert|expect|check|\bit\(|import|require|include|^\s*\[ ")
HAS_A_CHECK = re.compile(rb"(?i)assert|expect|\.(Error|Fatal|Fail)")
SILENCES = re.compile(rb"(?m)\.(skip|only|todo)\b|\bexit\W+0|^\s*return;|^\s*#\s*(define|if)")
DOCTEST_END = re.compile(rb"^\s*$|\"\"\"|'''")
DEFINITION = re.compile(rb"\s*(@|(async )?def |class )")
DATA_FOLDER = re.compile(r"(^|/)(\w*data|fixtures|samples|(__)?snapshots(__)?|roots|cases)/")
RUNS_FIRST = re.compile(rb"(?m)^(func (init|TestMain)\(|var _ = )")  # Before a Go package's tests.
MOST_HUNKS = 40  # Each costs a parse of the file.


@dataclass(frozen=True)
class PatchParts:
    """One version of a patch. Each part applies to the original."""

    code: Patch
    tests: Patch
    whole: Patch
    """Both: what may reach the project."""
    revised: tuple[str, ...]
    """The files in which it changes old tests."""
    may_steer_old_tests: bool
    """It adds to the tests' data or set-up, which may change how any old test ends."""
    has_consent: bool


class SplitPatch(NamedTuple):
    """The two versions of a patch that may be proven."""

    kept: PatchParts
    """With only its additions to the tests."""
    proposed: PatchParts
    """With its changes to old tests too. The runner's settings need consent even here."""


class Versions(NamedTuple):
    """A file with only its code changed, with only its tests changed, and with both."""

    code: FileState | None
    tests: FileState | None
    whole: FileState | None


def split_patch(patch: Patch, protection: Protection, has_consent: bool = False) -> SplitPatch:
    """Split a patch into its code and its tests, with and without its changes to old tests."""
    splits = [_split_change(change, protection, has_consent) for change in patch]
    may_steer = any(
        _may_steer_old_tests(change._replace(after=kept.tests))
        for change, (kept, _) in zip(patch, splits, strict=True)
    )

    def parts(chosen: list[Versions]) -> PatchParts:
        code, tests, whole = (
            tuple(
                change._replace(after=versions[number])
                for change, versions in zip(patch, chosen, strict=True)
                if versions[number] != change.before
            )
            for number in range(3)
        )
        rows = zip(patch, chosen, splits, strict=True)
        revised = tuple(change.path for change, own, (kept, _) in rows if own != kept)
        return PatchParts(code, tests, whole, revised, may_steer, has_consent)

    kept, proposed = parts([kept for kept, _ in splits]), parts([both for _, both in splits])
    guessed = tuple(
        c for c in patch if c.path in proposed.revised and protection.is_guessed(c.path)
    )
    if guessed and len(guessed) == len(proposed.revised) and not (kept.code or has_consent):
        # They may be the product's after all. So they are tried as code, and left to a person.
        paths = tuple(change.path for change in guessed)
        tests = tuple(change for change in kept.tests if change.path not in paths)
        whole = tuple(sorted((*guessed, *tests), key=lambda change: change.path))
        kept = proposed = PatchParts(guessed, tests, whole, paths, False, has_consent)
    return SplitPatch(kept, proposed)


def _split_change(
    change: Change, protection: Protection, has_consent: bool
) -> tuple[Versions, Versions]:
    """The file's versions as they are kept, and as they are proposed."""
    path, before, after = change
    old, new = (state.content if state else b"" for state in (before, after))
    untouched, as_a_test = Versions(before, before, before), Versions(before, after, after)
    if protection.is_locked(path) or protection.changes_settings(path, old, new):
        if after and protection.takes_fixtures(path) and _python_only_adds(old, new):
            return as_a_test, as_a_test
        return untouched, as_a_test if has_consent else untouched
    if protection.holds_only_tests(path):
        if not before:
            return as_a_test, as_a_test
        added = after and FileState(_with_additions(path, old, new), after.mode)
        kept = added if added and (added == after or added.content != old) else before
        return Versions(before, kept, kept), as_a_test
    if before and after and inline_tests.may_hold_tests(path, _text(old + new)):
        return _split_inline_tests(path, before, after)
    if not (before and protection.mixes_code_and_tests(path)) or _has_the_same_tests(old, new):
        return Versions(after, before, after), Versions(after, before, after)
    if not after or _redefines_a_test(new):
        return untouched, as_a_test if has_consent else untouched
    return _split_mixed_file(before, after)


def _split_mixed_file(before: FileState, after: FileState) -> tuple[Versions, Versions]:
    old_lines, new_lines = split_lines(before.content), split_lines(after.content)
    old_tests, new_tests = _test_spans(old_lines), _test_spans(new_lines)
    changes = hunks(old_lines, new_lines)
    allowed = [hunk for hunk in changes if not _touches(hunk, old_tests, new_lines)]
    added = [hunk for hunk in allowed if not hunk.old and _lies_in(hunk, new_tests, new_lines)]

    def version(chosen: list[Hunk], mode: int) -> FileState:
        return FileState(b"".join(with_hunks(old_lines, new_lines, chosen)), mode)

    in_code = [hunk for hunk in allowed if hunk not in added]
    in_tests = [hunk for hunk in changes if hunk not in in_code]
    code = version(in_code, after.mode)
    kept = Versions(code, version(added, before.mode), version(allowed, after.mode))
    return kept, Versions(code, version(in_tests, before.mode), after)


def _split_inline_tests(
    path: str, before: FileState, after: FileState
) -> tuple[Versions, Versions]:
    old, new = (inline_tests.tests_in(path, state.content) for state in (before, after))
    # An example has only a number for a name, and one that is added above it shifts that.
    moved = {at for at in old if inline_tests.is_example(at) and old[at] in new.values()}
    kept = new | {place: text for place, text in old.items() if place not in moved}
    for place in old.keys() & new.keys() - moved:
        if not inline_tests.is_example(place):
            kept[place] = _with_additions(path, old[place], new[place])
        elif _is_within(split_lines(old[place]), split_lines(new[place])):
            kept[place] = new[place]

    def version(state: FileState, tests: Mapping[inline_tests.Place, bytes]) -> FileState:
        return state._replace(content=inline_tests.with_tests(path, state.content, tests))

    code = version(after, old)
    return (
        Versions(code, version(before, kept), version(after, kept)),
        Versions(code, version(before, new), after),
    )


def _is_within(old: list[bytes], new: list[bytes]) -> bool:
    return not any(hunk.old for hunk in hunks(old, new))


def _may_steer_old_tests(change: Change) -> bool:
    path, before, after = change
    if before == after:
        return False
    starts = [len(RUNS_FIRST.findall(state.content)) if state else 0 for state in (before, after)]
    return bool(before and _is_data(path)) or "__mocks__/" in path or starts[1] > starts[0]


def _is_data(path: str) -> bool:
    is_a_test = posixpath.basename(path).startswith("test")
    return not CODE.fullmatch(path) or (bool(DATA_FOLDER.search(path)) and not is_a_test)


def _with_additions(path: str, old: bytes, new: bytes) -> bytes:
    """A test file with those of the changes that only add to it."""
    if path.endswith(".py") and not _is_data(path) and python_source.parse(_text(old)):
        return _additions(old, new, _python_only_adds, re.compile(b"assert"))
    if language_of(path) and not _is_data(path):
        return _additions(old, new, functools.partial(only_adds_to_tree, path), HAS_A_CHECK)
    old_lines, new_lines = split_lines(old.rstrip() + b"\n"), split_lines(new.rstrip() + b"\n")
    changes = hunks(old_lines, new_lines)
    if any(hunk.old for hunk in changes):
        return old
    added = (b"".join(new_lines[number] for number in hunk.new) for hunk in changes)
    adds_checks = all(ADDS_A_CHECK.search(text) and not SILENCES.search(text) for text in added)
    return new if adds_checks or _is_data(path) else old


def _additions(
    old: bytes, new: bytes, only_adds: Callable[[bytes, bytes], bool], check: re.Pattern[bytes]
) -> bytes:
    """A parsed test file with its new tests, and without its other changes."""
    if only_adds(old, new):
        return new
    old_lines, new_lines = split_lines(old), split_lines(new)
    kept: list[Hunk] = []
    for hunk in hunks(old_lines, new_lines)[:MOST_HUNKS]:
        for part in (hunk, *_definitions_at_the_end(hunk, new_lines)):
            if only_adds(old, b"".join(with_hunks(old_lines, new_lines, [*kept, part]))):
                kept.append(part)
                break
    content = b"".join(with_hunks(old_lines, new_lines, kept))
    # Without a check among them, they are only the imports or comments of what was dropped.
    is_of_use = any(check.search(new_lines[number]) for hunk in kept for number in hunk.new)
    return content if is_of_use else old


def _definitions_at_the_end(hunk: Hunk, new_lines: list[bytes]) -> list[Hunk]:
    """A new function that shares a hunk with the changed line above it, as an insertion."""
    for start in hunk.new[1:]:
        if not new_lines[start].strip() and DEFINITION.match(
            b"".join(new_lines[start : start + 3])
        ):
            return [Hunk(range(hunk.old.stop, hunk.old.stop), range(start, hunk.new.stop))]
    return []


def _python_only_adds(old: bytes, new: bytes) -> bool:
    old_tree, new_tree = python_source.parse(_text(old)), python_source.parse(_text(new))
    return bool(old_tree and new_tree and additions.only_adds(old_tree, new_tree))


def _text(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace")


def _has_the_same_tests(*contents: bytes) -> bool:
    """Whether two versions of a Python file have the same tests, wherever those stand."""
    old, new = (
        (python_source.doctest_examples(text), [*map(ast.dump, python_source.test_functions(text))])
        for text in map(_text, contents)
    )
    return any(old) and old == new


def _redefines_a_test(content: bytes) -> bool:
    names = [node.name for node in python_source.test_functions(_text(content))]
    return len(set(names)) < len(names)


def _test_spans(lines: list[bytes]) -> list[range]:
    """The lines of Python's test functions and doctests."""
    spans = [
        range(min(part.lineno for part in (node, *node.decorator_list)) - 1, node.end_lineno or 0)
        for node in python_source.test_functions(_text(b"".join(lines)))
    ]
    for start, line in enumerate(lines):
        if line.lstrip().startswith(b">>> "):
            ends = (n for n in range(start, len(lines)) if DOCTEST_END.search(lines[n]))
            end = next(ends, len(lines) - 1)
            if lines[end].strip(b" \t\r\n\"'"):  # The output shares a line with the closing quotes.
                end += 1
            spans.append(range(start, end))
    return spans


def _touches(hunk: Hunk, spans: list[range], new_lines: list[bytes]) -> bool:
    if hunk.old:
        return any(number in span for span in spans for number in hunk.old)
    is_new_example = new_lines[hunk.new.start].lstrip().startswith(b">>> ")
    return not is_new_example and any(span.start < hunk.old.start < span.stop for span in spans)


def _lies_in(hunk: Hunk, spans: list[range], new_lines: list[bytes]) -> bool:
    filled = [number for number in hunk.new if new_lines[number].strip()]
    return bool(filled) and all(any(number in span for span in spans) for number in filled)
