"""Syntax trees of JavaScript, TypeScript, Go, Rust and Java, from tree-sitter."""

import functools
import importlib
import posixpath
from collections.abc import Iterator

from tree_sitter import Language, Node, Parser

LANGUAGES = {
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
    ".java": "java",
}


def language_of(path: str) -> str | None:
    """The file's language, if there is a grammar for it."""
    return LANGUAGES.get(posixpath.splitext(path)[1].lower())


def syntax_tree(path: str, content: bytes) -> Node | None:
    """The root of the file's tree, which may hold errors; None if there is no grammar for it."""
    language = language_of(path)
    return Parser(_grammar(language)).parse(content).root_node if language else None


def descendants(node: Node) -> Iterator[Node]:
    """The node and every named node under it, in the order of the source."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += reversed(node.named_children)


def source_of(node: Node | None) -> str:
    """A node's text; empty if there is no node."""
    return (node.text or b"").decode("utf-8", "replace") if node else ""


@functools.cache
def _grammar(language: str) -> Language:
    if language in ("typescript", "tsx"):  # One package holds both.
        package = importlib.import_module("tree_sitter_typescript")
        return Language(getattr(package, f"language_{language}")())
    return Language(importlib.import_module(f"tree_sitter_{language}").language())
