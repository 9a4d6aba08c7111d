"""Where a file defines each of its names."""

from ..project.outline import outline_of
from ..proof.python_outline import python_outline
from ..proof.python_source import parse


def symbols_in(path: str, text: str) -> list[tuple[str, range]]:
    """Each definition's dotted name, or a test's title, with its lines counted from 1."""
    tree = parse(text) if path.endswith((".py", ".pyi", ".ipynb")) else None
    outline = python_outline(text, tree) if tree else outline_of(path, text)
    return [
        (block.name or block.title, range(block.lines.start + 1, block.lines.stop + 1))
        for block in outline.blocks
        if (block.name or block.title) and block.kind not in ("import", "export")
    ]
