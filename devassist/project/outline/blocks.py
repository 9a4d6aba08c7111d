"""The parts of an outline."""

from typing import Literal, NamedTuple

Kind = Literal["import", "export", "function", "class", "value", "text", "statement"]


class Block(NamedTuple):
    """One outer statement of a file. A class holds the blocks of its members."""

    kind: Kind
    name: str
    """Dotted, as in `Cart.total`. Empty if it binds none."""
    lines: range
    """Counted from 0."""
    preamble: int = 0
    """How many lines of attributes or decorators come before the one with the name."""
    title: str = ""
    """What a call such as `it("adds", ...)` is called, after the titles of those around it."""
    source: str = ""
    """The module that an import or an export takes from."""
    is_test: bool = False
    """It exists only under test, though it may lie in a source file, as Rust's tests do."""

    @property
    def owner(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


class Outline(NamedTuple):
    """A file's blocks, outer ones first, and its lines with comments and docstrings blanked."""

    blocks: list[Block]
    code: list[str]
