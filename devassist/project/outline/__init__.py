"""A source file as blocks of lines: its imports, definitions and other outer statements.

Languages that have a grammar are parsed. Others are read by their indentation.
"""

import functools

from ..syntax_trees import syntax_tree
from .blocks import Block, Outline
from .by_grammar import parsed_outline
from .by_indentation import indented_outline

__all__ = ["Block", "Outline", "outline_of"]


@functools.lru_cache(maxsize=64)
def outline_of(path: str, text: str) -> Outline:
    """The outline of a source file in any language. It is shared, so do not change it."""
    content = text.encode("utf-8", "replace")
    root = syntax_tree(path, content)
    return parsed_outline(root, content) if root else indented_outline(text)
