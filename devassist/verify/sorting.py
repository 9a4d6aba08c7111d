"""Sorting a patch into code, added tests, and changes to the user's tests, which are dropped."""

import re
from dataclasses import dataclass, field

from ..project.lines import Hunk, hunks, split_lines, with_hunks
from ..project.patch import Change, FileState, Patch
from . import python_source
from .protection import CODE, Protection, tool_settings

ADDS_A_CHECK = re.compile(rb"(?im)test|assert|expect|check|\bit\(|import|require|include|^\s*\[ ")
SILENCES = re.compile(rb"(?m)\.(skip|only|todo)\b|\bexit\W+0|^\s*return;|^\s*#\s*(define|if)")
DOCTEST_END = re.compile(rb"^\s*$|\"\"\"|'''")


@dataclass
class SortedPatch:
    code: list[Change] = field(default_factory=list)
    added_tests: list[Change] = field(default_factory=list)
    """On the original code."""
    whole: list[Change] = field(default_factory=list)
    """Code and added tests: what may reach the project."""
    dropped: list[str] = field(default_factory=list)


def sort_patch(patch: Patch, protection: Protection, tests_may_change: bool) -> SortedPatch:
    result = SortedPatch()
    for change in patch:
        code, tests, whole = _sort_change(change, protection)
        if tests_may_change:
            is_test = protection.is_test_file(change.path)
            code, tests, whole = change.after, change.after if is_test else tests, change.after
        for state, part in (
            (code, result.code),
            (tests, result.added_tests),
            (whole, result.whole),
        ):
            if state != change.before:
                part.append(change._replace(after=state))
        if whole != change.after:
            result.dropped.append(change.path)
    return result


def _sort_change(
    change: Change, protection: Protection
) -> tuple[FileState | None, FileState | None, FileState | None]:
    """The file with only its code changed, with only its tests added, and with both."""
    path, before, after = change
    old, new = (state.content if state else b"" for state in (before, after))
    if protection.is_locked(path) or tool_settings(path, old) != tool_settings(path, new):
        return before, before, before
    if protection.holds_only_tests(path):
        kept = after if not before or (after and _only_adds_tests(path, old, new)) else before
        return before, kept, kept
    if not (before and protection.mixes_code_and_tests(path)):
        return after, before, after
    if not after or _redefines_a_test(new):
        return before, before, before
    old_lines, new_lines = split_lines(old), split_lines(new)
    old_tests, new_tests = _test_spans(old_lines), _test_spans(new_lines)
    allowed = [h for h in hunks(old_lines, new_lines) if not _touches(h, old_tests, new_lines)]
    added = [h for h in allowed if not h.old and _lies_in(h, new_tests, new_lines)]

    def version(chosen: list[Hunk], mode: int) -> FileState:
        return FileState(b"".join(with_hunks(old_lines, new_lines, chosen)), mode)

    code = [hunk for hunk in allowed if hunk not in added]
    return version(code, after.mode), version(added, before.mode), version(allowed, after.mode)


def _only_adds_tests(path: str, old: bytes, new: bytes) -> bool:
    if path.endswith(".py"):
        old_tree, new_tree = python_source.parse(_text(old)), python_source.parse(_text(new))
        if old_tree and new_tree:
            return python_source.only_adds(old_tree, new_tree)
    old_lines, new_lines = split_lines(old.rstrip() + b"\n"), split_lines(new.rstrip() + b"\n")
    changes = hunks(old_lines, new_lines)
    added = [b"".join(new_lines[n] for n in hunk.new) for hunk in changes]
    return (
        CODE.fullmatch(path) is not None
        and not any(hunk.old for hunk in changes)
        and all(ADDS_A_CHECK.search(text) and not SILENCES.search(text) for text in added)
    )


def _text(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace")


def _redefines_a_test(content: bytes) -> bool:
    names = [node.name for node in python_source.test_functions(_text(content))]
    return len(set(names)) < len(names)


def _test_spans(lines: list[bytes]) -> list[range]:
    """The lines of test functions, doctests and Rust's test module."""
    spans = [
        range(min(part.lineno for part in (node, *node.decorator_list)) - 1, node.end_lineno or 0)
        for node in python_source.test_functions(_text(b"".join(lines)))
    ]
    for start, line in enumerate(lines):
        if line.lstrip().startswith(b">>> "):
            ends = (n for n in range(start, len(lines)) if DOCTEST_END.search(lines[n]))
            end = next(ends, len(lines) - 1)
            spans.append(range(start, end + bool(lines[end].strip(b" \t\r\n\"'"))))
        elif line.startswith(b"#[cfg(test)]"):
            spans.append(range(start, len(lines)))
    return spans


def _touches(hunk: Hunk, spans: list[range], new_lines: list[bytes]) -> bool:
    if hunk.old:
        return any(number in span for span in spans for number in hunk.old)
    is_new_example = new_lines[hunk.new.start].lstrip().startswith(b">>> ")
    return not is_new_example and any(span.start < hunk.old.start < span.stop for span in spans)


def _lies_in(hunk: Hunk, spans: list[range], new_lines: list[bytes]) -> bool:
    filled = [number for number in hunk.new if new_lines[number].strip()]
    return bool(filled) and all(any(number in span for span in spans) for number in filled)
