"""What the import and export statements of a syntax tree bind, and from where."""

import re
from typing import NamedTuple

from tree_sitter import Node

from ..syntax_trees import descendants, source_of
from .blocks import Kind


class Binding(NamedTuple):
    """A name that a file takes from a module, or hands on. It is empty for a wildcard."""

    kind: Kind
    name: str
    source: str = ""


def imports_in(node: Node) -> list[Binding]:
    """The bindings of a statement; none if it neither imports nor only exports."""
    match node.type:
        case "import_statement":
            source = _module(node)
            return [Binding("import", name, source) for name in _local_names(node) or [""]]
        case "export_statement" if _only_exports(node):
            return [Binding("export", name, _module(node)) for name in _local_names(node) or [""]]
        case "variable_declarator" | "assignment_expression" | "expression_statement":
            return _required(node)
        case "shorthand_property_identifier":  # As in `module.exports = { total }`.
            return [Binding("export", source_of(node))]
        case "import_declaration":
            specs = [each for each in descendants(node) if each.type == "import_spec"]
            return [*map(_of_go, specs)] or [_of_java(node)]
        case "use_declaration":
            kind: Kind = "export" if source_of(node).startswith("pub ") else "import"
            path = source_of(node.child_by_field_name("argument"))
            names = re.findall(r"(\w+)\s*(?:[,}]|$)", path)
            return [Binding(kind, name, path) for name in names or [""]]
        case "package_clause" | "package_declaration" | "extern_crate_declaration":
            return [Binding("import", "")]
    return []


def _only_exports(node: Node) -> bool:
    has_list = any(child.type == "export_clause" for child in node.named_children)
    return has_list or node.child_by_field_name("source") is not None


def _module(node: Node) -> str:
    return next((source_of(n)[1:-1] for n in descendants(node) if n.type == "string"), "")


def _local_names(node: Node) -> list[str]:
    """The names that a list or a pattern binds: of `a as b`, only `b`."""
    return [
        source_of(each)
        for each in descendants(node)
        if each.type in ("identifier", "shorthand_property_identifier_pattern")
        and (each.parent and each.parent.child_by_field_name("alias")) in (None, each)
    ]


def _required(node: Node) -> list[Binding]:
    """The bindings of CommonJS's `const a = require("a")` and its like."""
    if node.type == "expression_statement":
        value = node.named_child(0) if node.named_child_count else None
    else:
        value = node.child_by_field_name("value") or node.child_by_field_name("right")
    while value and value.type == "member_expression":
        value = value.child_by_field_name("object")
    if not value or source_of(value.child_by_field_name("function")) != "require":
        return []
    if target := node.child_by_field_name("left"):
        name = source_of(target).rpartition(".")[2]
        return [Binding("export", "" if name == "exports" else name, _module(value))]
    pattern = node.child_by_field_name("name")
    names = _local_names(pattern) if pattern else []
    return [Binding("import", name, _module(value)) for name in names or [""]]


def _of_go(spec: Node) -> Binding:
    path = source_of(spec.child_by_field_name("path"))[1:-1]
    package = re.sub(r"[./]v\d+$", "", path).rpartition("/")[2].rpartition("-")[2]
    return Binding(
        "import", (source_of(spec.child_by_field_name("name")) or package).strip("._"), path
    )


def _of_java(node: Node) -> Binding:
    path = source_of(node).rstrip("; ").rpartition(" ")[2]
    return Binding("import", path.rpartition(".")[2].strip("*"), path)
