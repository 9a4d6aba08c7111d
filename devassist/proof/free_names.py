"""Whether a file that has a grammar uses a name, as against binding one that is spelt alike."""

from tree_sitter import Node

from ..project.outline import Block, outline_of
from ..project.outline.modules import family_of
from ..project.syntax_trees import descendants, source_of, syntax_tree

CALLS = ("call_expression", "method_invocation", "new_expression")
BINDING_FIELDS = ("name", "pattern", "parameter", "left")
BINDING_LISTS = ("parameters", "pattern")


def uses(path: str, text: str, block: Block) -> bool:
    """Whether the file calls the block's name, or reads it and has no variable of that name."""
    root = syntax_tree(path, text.encode("utf-8", "replace"))
    name = block.short_name.encode()
    found = [
        node
        for node in (descendants(root) if root else ())
        if "identifier" in node.type and node.text == name
    ]
    if any(_is_bound(node) for node in found):
        return False
    if family_of(path) == ".js":  # `path.join` is not the project's `join`.
        packages = {b.name for b in outline_of(path, text).blocks if b.source[:1].isalpha()}
        found = [node for node in found if _receiver(node) not in packages]
    if block.owner:  # Any object may have a field of that name, so only a call counts.
        return any(map(_is_called, found))
    return any(_is_called(n) or n.type in ("identifier", "type_identifier") for n in found)


def _receiver(node: Node) -> str | None:
    """What stands before the dot, if a name has one."""
    dot = node.prev_sibling
    return source_of(dot.prev_sibling) if dot and dot.type == "." else None


def _is_called(node: Node) -> bool:
    """Whether a name is the last part of what a call calls."""
    callee = node
    while callee.parent and callee.parent.end_byte == node.end_byte:
        callee = callee.parent
    following = callee.next_sibling
    return bool(callee.parent and callee.parent.type in CALLS) and source_of(following)[:1] == "("


def _is_bound(node: Node) -> bool:
    """Whether a name is a parameter's or a variable's, where that is declared."""
    if node.parent and node.parent.type == "expression_list":  # Go's `a, b := ...`.
        node = node.parent
    parent = node.parent
    if not parent or parent.type in CALLS or parent.type.startswith(("scoped", "binary")):
        return False
    if parent.type.endswith(("_specifier", "qualified_type")):
        return False
    is_in_field = any(node in parent.children_by_field_name(field) for field in BINDING_FIELDS)
    return is_in_field or parent.type.endswith(BINDING_LISTS)
