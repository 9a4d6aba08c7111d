"""Tests that stand in a source file: Rust's test items and doctests, and Vitest's in-source block."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tree_sitter import Node

from ..project.patch import Change, text_of
from ..project.syntax_trees import language_of, source_of, syntax_tree

MAY_HOLD_TESTS = re.compile(
    r"#\[(\w+::)*\w*test|\bcfg\(.*\btest\b|//[/!] *```|import\.meta\.vitest"
)
TEST_ATTRIBUTE = re.compile(r"#\[((\w+::)*(test|rstest|test_case)\b|cfg\((all\()?test\b)")
FENCE = re.compile(r"//[/!] *(```|~~~)")
TESTED_FENCE = re.compile(
    FENCE.pattern + r"([ ,]|rust|ignore|should_panic|no_run|compile_fail|edition\d+)*"
)
EXAMPLE = "(example)"
Place = tuple[str, ...]
"""The items around a test, outermost first, and then its own name."""


class Layout(NamedTuple):
    """Where a file's tests are, and where others could go. Both are in bytes."""

    tests: dict[Place, range]
    openings: dict[Place, int]
    """For each item that can hold a test or an example, the start of the line for a new one."""


def may_hold_tests(path: str, text: str) -> bool:
    """Whether a source file of one of these languages seems to have tests in it."""
    return language_of(path) not in (None, "go", "java") and bool(MAY_HOLD_TESTS.search(text))


def tests_in(path: str, content: bytes) -> dict[Place, bytes]:
    """The text of each outermost test, module of tests or example."""
    spans = _layout(path, content).tests
    return {place: content[span.start : span.stop] for place, span in spans.items()}


def with_tests(path: str, content: bytes, tests: Mapping[Place, bytes]) -> bytes:
    """The file with these tests in place of its own. One whose item is absent is left out."""
    layout = _layout(path, content)
    edits = [(span.start, span.stop, tests.get(at, b"")) for at, span in layout.tests.items()]
    for place, text in tests.items():
        owner = (*place[:-1], EXAMPLE) if is_example(place) else place[:-1]
        if place not in layout.tests and (start := layout.openings.get(owner)) is not None:
            is_mid_line = start and content[start - 1 : start] != b"\n"
            edits.append((start, start, b"\n" + text if is_mid_line else text))
    pieces, done = [], 0
    for start, stop, text in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [content[done:start], text]
        done = stop
    return b"".join([*pieces, content[done:]])


def without_tests(change: Change) -> Change:
    """An edit to a source file, with its tests taken out of both versions."""
    path, before, after = change
    if not (before and after and may_hold_tests(path, text_of(before))):
        return change
    old, new = (s._replace(content=with_tests(path, s.content, {})) for s in (before, after))
    return Change(path, old, new)


def is_example(place: Place) -> bool:
    """Whether the test is a block of code in a doc comment."""
    return place[-1].startswith(EXAMPLE)


def _layout(path: str, content: bytes) -> Layout:
    layout = Layout({}, {(): len(content), (EXAMPLE,): 0})
    if root := syntax_tree(path, content):
        _note_items(root, (), content, layout)
    return layout


def _note_items(body: Node, around: Place, content: bytes, layout: Layout) -> None:
    """Add the tests among a file's or a block's items to the layout."""
    seen: Counter[str] = Counter()
    inner_docs = [node for node in body.named_children if source_of(node).startswith("//!")]
    _note_examples(inner_docs, around, content, layout)
    for marks, item in _items(body, inner_docs):
        heading = _heading(item)
        seen[heading] += 1
        place = (*around, f"{heading} {seen[heading]}")
        is_vitest = item.type == "if_statement" and "import.meta.vitest" in heading
        if is_vitest or any(TEST_ATTRIBUTE.match(source_of(mark)) for mark in marks):
            layout.tests[place] = _lines_of((*marks, item)[0], item, content, with_gap=True)
            continue
        layout.openings[(*place, EXAMPLE)] = _lines_of(item, item, content).start
        _note_examples([n for n in marks if source_of(n).startswith("///")], place, content, layout)
        inside = item.child_by_field_name("body")
        if inside and inside.type == "declaration_list":
            closing = inside.children[-1]
            layout.openings[place] = _lines_of(closing, closing, content).start
            _note_items(inside, place, content, layout)


def _items(body: Node, passed_over: list[Node]) -> Iterator[tuple[list[Node], Node]]:
    """Each item, with the attributes and comments above it."""
    marks: list[Node] = []
    for node in body.named_children:
        if node in passed_over:
            marks = []
        elif node.type == "attribute_item" or "comment" in node.type:
            marks.append(node)
        else:
            yield marks, node
            marks = []


def _heading(item: Node) -> str:
    fields = ("name", "trait", "type" if item.type == "impl_item" else "condition", "argument")
    return " ".join([item.type, *(source_of(item.child_by_field_name(each)) for each in fields)])


def _note_examples(docs: list[Node], owner: Place, content: bytes, layout: Layout) -> None:
    fences = [line for line in docs if FENCE.match(source_of(line))]
    for number, (first, last) in enumerate(zip(fences[::2], fences[1::2], strict=False)):
        if TESTED_FENCE.fullmatch(source_of(first).strip()):
            layout.tests[(*owner, f"{EXAMPLE} {number}")] = _lines_of(first, last, content)
    if docs:
        layout.openings[(*owner, EXAMPLE)] = _lines_of(docs[-1], docs[-1], content).stop


def _lines_of(first: Node, last: Node, content: bytes, with_gap: bool = False) -> range:
    """From one node to another, widened to whole lines that hold nothing else."""
    start, stop = first.start_byte, last.end_byte
    before = content[:start].rstrip(b" \t\r\n" if with_gap else b" \t")
    if not before:
        start = 0
    elif (line_end := content.find(b"\n", len(before) - 1, start)) >= 0:
        start = line_end + 1  # `with_gap` takes in the blank lines above.
    if content[stop - 1 : stop] != b"\n" and (
        rest := re.match(rb"[ \t\r]*\n", content[stop:][:99])
    ):
        stop += rest.end()
    return range(start, stop)
