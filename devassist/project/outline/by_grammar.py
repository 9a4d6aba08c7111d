"""The outline of a file of JavaScript, TypeScript, Go, Rust or Java, from its syntax tree.

The grammars' names for their nodes do not clash, so one set of tables serves them all.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from ..syntax_trees import descendants, source_of
from .blocks import Block, Kind, Outline
from .imports import imports_in


def _types(names: str) -> frozenset[str]:
    return frozenset(names.split())


CLOSURES = _types("arrow_function function_expression generator_function func_literal")
FUNCTIONS = CLOSURES | _types("""
    function_declaration generator_function_declaration function_signature method_definition
    method_signature abstract_method_signature method_declaration method_elem function_item
    function_signature_item macro_definition constructor_declaration
    compact_constructor_declaration annotation_type_element_declaration
""")
CLASSES = _types("""
    class class_declaration abstract_class_declaration interface_declaration enum_declaration
    record_declaration annotation_type_declaration internal_module module object type_spec
    struct_item enum_item union_item trait_item impl_item mod_item
""")
VALUES = _types("""
    variable_declarator assignment_expression pair field_definition public_field_definition
    property_signature type_alias_declaration enum_assignment property_identifier const_spec
    var_spec type_alias field_declaration const_item static_item type_item associated_type
    enum_variant enum_constant constant_declaration
""")
LISTS = _types("""
    lexical_declaration variable_declaration type_declaration const_declaration var_declaration
    var_spec_list field_declaration_list enum_body_declarations ambient_declaration
    foreign_mod_item declaration_list ERROR
""")
"""Nodes that only hold declarations."""
PREAMBLES = _types("attribute_item decorator")
TITLE_SEPARATOR = " > "
DEEPEST = 20
_COMMENT_START = re.compile(rb"/[/*]")
_TEST_ATTRIBUTE = re.compile(r"#\[(\w+::)*(\w*test\w*|bench)\b|#\[cfg\((all\()?test\b")


class _Place(NamedTuple):
    """What a node lies in."""

    owner: str = ""
    title: str = ""
    is_test: bool = False
    depth: int = 0


def parsed_outline(root: Node, content: bytes) -> Outline:
    """The outline of the file that has this tree and these bytes."""
    return Outline(list(_members(root, _Place())), _without_comments(root, content).split("\n"))


def _without_comments(root: Node, content: bytes) -> str:
    parts, done = [], 0
    for found in _COMMENT_START.finditer(content):
        node = root.descendant_for_byte_range(*found.span()) if found.start() >= done else None
        if node and node.parent and node.parent.type.endswith("comment"):
            node = node.parent
        if node and node.type.endswith("comment"):
            parts += [content[done : node.start_byte], b"\n" * (node.text or b"").count(b"\n")]
            done = node.end_byte
    return b"".join([*parts, content[done:]]).decode("utf-8", "replace")


def _members(parent: Node, place: _Place) -> Iterator[Block]:
    if place.depth > DEEPEST:
        return
    place = place._replace(depth=place.depth + 1)
    preamble: list[Node] = []
    for node in parent.named_children:
        if node.type in PREAMBLES:
            preamble.append(node)
        elif not node.type.endswith("comment"):
            is_test = place.is_test or any(_TEST_ATTRIBUTE.match(source_of(p)) for p in preamble)
            lines = range([*preamble, node][0].start_point[0], _last_row(node) + 1)
            yield from _blocks(node, lines, place._replace(is_test=is_test))
            preamble = []


def _blocks(node: Node, lines: range, place: _Place) -> Iterator[Block]:
    """The blocks of one statement or member, which takes up `lines`."""
    if imported := imports_in(node):
        for kind, name, source in imported:
            name = place.owner + name if name else ""
            yield Block(kind, name, lines, source=source, is_test=place.is_test)
        return
    if node.type in ("export_statement", "expression_statement") and node.named_children:
        node = _field(node, "declaration", "value") or node.named_children[0]
    if node.type in LISTS:
        for block in _members(node, place):
            is_only = node.named_child_count == 1 and block.lines == _rows(node.named_children[0])
            yield block._replace(lines=lines) if is_only else block
    elif node.type in FUNCTIONS or node.type in CLASSES or node.type in VALUES:
        yield from _definitions(node, lines, place)
    else:
        yield from _statement(node, lines, place)


def _definitions(node: Node, lines: range, place: _Place) -> Iterator[Block]:
    value = _unwrapped(_field(node, "value", "right")) if node.type in VALUES else None
    thing = value if value and (value.type in FUNCTIONS or value.type in CLASSES) else node
    kind: Kind = "value"
    if thing.type in FUNCTIONS or (value and _callbacks(value)):
        kind = "function"
    elif thing.type in CLASSES:
        kind = "class"
    body = _body_of(thing) if kind == "class" else None
    for name, row in _names(node):
        dotted, preamble = place.owner + name if name else "", max(0, row - lines.start)
        yield Block(kind, dotted, lines, preamble, is_test=place.is_test)
        if body:
            yield from _members(body, place._replace(owner=f"{dotted}." if name else place.owner))


def _statement(node: Node, lines: range, place: _Place) -> Iterator[Block]:
    """A statement, and what it holds if it is a group of tests or wraps a whole module."""
    is_test = place.is_test or source_of(_field(node, "condition")) == "(import.meta.vitest)"
    title = _title(node)
    title = TITLE_SEPARATOR.join(filter(None, [place.title, title])) if title else ""
    yield Block("statement", "", lines, title=title, is_test=is_test)
    call = _unwrapped(node)
    callee = _unwrapped(_field(call, "function")) if call else None
    if not (call and callee):
        return
    is_wrapper = callee.type in CLOSURES or source_of(callee) == "define"
    for function in [callee, *_callbacks(call)]:
        if function.type in CLOSURES and (body := _field(function, "body")):
            inner = list(_members(body, place._replace(title=title or place.title)))
            if is_wrapper or any(block.title for block in inner):
                yield from inner


def _names(node: Node) -> list[tuple[str, int]]:
    """The names that a definition binds, each with its row. One that binds none has ""."""
    if node.type == "impl_item":
        return [(_type_name(_field(node, "type")), node.start_point[0])]
    named = [node] if node.type == "property_identifier" else []
    for each in node.children_by_field_name("declarator") or [node]:
        for field in ("name", "property", "key", "left"):
            named += [child for child in each.children_by_field_name(field) if child.is_named]
    if receiver := _field(node, "receiver"):
        return [
            (f"{_type_name(receiver)}.{source_of(each)}", each.start_point[0]) for each in named
        ]
    return [(_plain(each), each.start_point[0]) for each in named] or [("", node.start_point[0])]


def _plain(name: Node) -> str:
    """A name as others use it: `exports.total` is `total`, and `A.prototype.b` is `A.b`."""
    parts = source_of(name).strip("\"'").split(".")
    parts = [part for part in parts if part not in ("module", "exports", "prototype", "this", "_")]
    return ".".join(parts) if all(re.fullmatch(r"#?[\w$]+", part) for part in parts) else ""


def _type_name(node: Node | None) -> str:
    types = ("type_identifier", "primitive_type")
    return next((source_of(n) for n in descendants(node) if n.type in types), "") if node else ""


def _body_of(node: Node) -> Node | None:
    if node.type == "type_spec":
        kind = _field(node, "type")
        return kind if kind and kind.type in ("struct_type", "interface_type") else None
    return node if node.type == "object" else _field(node, "body")


def _title(call: Node) -> str:
    """The first argument of a call that takes a text and then a function."""
    arguments = _field(call, "arguments") if _callbacks(call) else None
    first = arguments.named_children[0] if arguments else None
    return source_of(first)[1:-1] if first and first.type.endswith("string") else ""


def _callbacks(call: Node) -> list[Node]:
    arguments = _field(call, "arguments")
    return [node for node in arguments.named_children if node.type in CLOSURES] if arguments else []


def _unwrapped(node: Node | None) -> Node | None:
    """An expression without what changes nothing of its shape, such as brackets and `as`."""
    wrappers = ("parenthesized", "as", "satisfies", "unary", "await")
    while node and node.named_children and node.type.removesuffix("_expression") in wrappers:
        node = node.named_children[0]
    return node


def _field(node: Node, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None)


def _rows(node: Node) -> range:
    return range(node.start_point[0], _last_row(node) + 1)


def _last_row(node: Node) -> int:
    row, column = node.end_point
    return row if column else max(node.start_point[0], row - 1)
