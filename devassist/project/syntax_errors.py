"""Telling that an edit broke a file's syntax, in the languages that have a grammar."""

from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from .syntax_trees import syntax_tree


def new_syntax_error(path: str, before: str, after: str) -> str:
    """The first place where `after` does not parse and `before` did; empty if there is none.

    Grammars lag their languages, so this is for telling, and no ground for a refusal.
    """
    errors = list(_errors(path, after))
    old = Counter(line for _, _, line in _errors(path, before)) if errors else Counter()
    for number, problem, line in errors:
        old[line] -= 1
        if old[line] < 0:
            return f"line {number}: {problem} `{line[:120]}`"
    return ""


def _errors(path: str, text: str) -> Iterator[tuple[int, str, str]]:
    """Each error's line number, its description and its line."""
    root = syntax_tree(path, f"{text}\n".encode("utf-8", "replace"))
    lines = f"{text}\n".split("\n")
    waiting: list[Node] = [root] if root and root.has_error else []
    while waiting:
        node = waiting.pop()
        inner = [child for child in node.children if child.has_error]
        waiting += reversed(inner)
        if node.is_missing or (node.is_error and not inner):
            row = node.start_point[0]
            problem = f"`{node.type}` is missing in" if node.is_missing else "cannot parse from"
            yield row + 1, problem, lines[row].strip()
