"""Whether an edit to tests in JavaScript, TypeScript, Go, Rust or Java only adds to them.

The proof also runs the old tests as they were, which shows a changed expectation. So what is
refused here is an addition that would leave an old test weaker.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from ..project.syntax_trees import descendants, source_of, syntax_tree

DEFINITIONS = {"program", "source_file", "declaration_list", "class_body"}
STEPS = {"statement_block", "block", "statement_list"}
ROWS = {
    *("array", "object", "literal_value", "array_expression", "token_tree", "object_type"),
    *("array_initializer", "element_value_array_initializer", "field_declaration_list"),
}
IMPORTS = {"import_statement", "import_declaration", "use_declaration"}
FUNCTIONS = {
    *("arrow_function", "function_expression", "function_declaration", "func_literal"),
    *("function_item", "closure_expression", "method_declaration", "lambda_expression"),
}
LEAVES = {"return_statement", "return_expression", "break_statement", "break_expression"}
LEAVES |= {"continue_statement", "continue_expression", "goto_statement"}
BINDINGS = {"lexical_declaration", "variable_declaration", "short_var_declaration"}
BINDINGS |= {"let_declaration", "local_variable_declaration", "var_declaration"}
BINDINGS |= {"const_declaration", "function_declaration", "function_item", "class_declaration"}
ASSIGNMENTS = {"assignment_expression", "assignment_statement", "augmented_assignment_expression"}
ASSIGNMENTS |= {"compound_assignment_expr"}
DECLARATION = re.compile(r"\w+_(declaration|item|definition)|macro_invocation|export_statement")

A_TEST = re.compile(r"(await )?((it|test|describe|suite)\b|\w+\.(Run|test)\()")
A_CHECK = re.compile(
    r"(await |if |for )?[\w.:]*(?i:assert|expect|require|check|verify|should)"
    r"|(if|for)\b(?s:.*)(\.(Error|Fatal|Fail)|(?i:assert|expect|panic!))"
)
ENDS_A_TEST = re.compile(r"(^|\W)((?i:skip\w*|todo|exit|goexit)|assume\w*)$")
SILENCES_OTHERS = re.compile(r"\.only\b|\b(fit|fdescribe)\(|\bonly: *true|//go:build")
# Whatever is new beside old tests and has one of these runs before them, or in their place.
STEERS_OTHERS = re.compile(r"(?s)(\s*@\w+)*\s*@(Before|After|Rule|RegisterExtension)|#!\[")
ROW_ATTRIBUTE = re.compile(r"#\[(\w+::)*(case|test_case)\b")
# A row of options such as `{ skip: true }` is no case to test.
OPTION = re.compile(r"""["']?(skip|todo|only|fails|retry|ignore)\b""")
FILLER = {",", ";", "attribute_item"}  # An attribute goes with the item after it.


def only_adds_to_tree(path: str, old: bytes, new: bytes) -> bool:
    """Whether every old statement stands, and the new ones cannot weaken what they check."""
    before, after = syntax_tree(path, old), syntax_tree(path, new)
    if not (before and after) or after.has_error > before.has_error:
        return False
    silenced = [len(SILENCES_OTHERS.findall(source_of(tree))) for tree in (before, after)]
    return silenced[1] <= silenced[0] and _extends(before, after, is_last=False)


def _extends(old: Node, new: Node, is_last: bool) -> bool:
    """Whether `new` is `old` with additions. If it `is_last`, its test does nothing after it."""
    if old.type != new.type:
        return False
    if old.text == new.text:
        return True
    if old.type == "template_string":  # A table for `test.each`.
        lines = iter(source_of(new).splitlines())
        return all(line in lines for line in source_of(old).splitlines())
    if _is_import(old):
        return _tokens(old) <= _tokens(new)
    if "string" in old.type and not old.type.startswith("token"):
        return source_of(old)[1:-1] == source_of(new)[1:-1]  # Only the quotes may differ.
    waiting, parts = _parts(old), _parts(new)
    if not waiting:
        return False
    if old.type in FUNCTIONS:
        is_last = _is_a_test(old)
    elif old.type.startswith(("for", "while", "loop")):
        is_last = False
    added: list[tuple[Node, bool]] = []
    for part in parts:
        is_end = is_last and not any(each.is_named for each in waiting[1:])
        if waiting and _extends(waiting[0], part, is_end) and _is_marked_alike(waiting[0], part):
            waiting.pop(0)
        else:
            added.append((part, is_last and not any(each.is_named for each in waiting)))
    return not waiting and all(_is_harmless(part, old, at_end) for part, at_end in added)


def _parts(node: Node) -> list[Node]:
    return [n for n in node.children if "comment" not in n.type and n.type not in FILLER]


def _is_marked_alike(old: Node, new: Node) -> bool:
    """Whether a Rust item has the same attributes, such as `#[ignore]`, but for added rows."""
    before, after = _attributes(old), _attributes(new)
    return before <= after and all(map(ROW_ATTRIBUTE.match, after - before))


def _attributes(item: Node) -> set[str]:
    found, node = set(), item.prev_named_sibling
    while node and (node.type == "attribute_item" or "comment" in node.type):
        found.add(source_of(node) if node.type == "attribute_item" else "")
        node = node.prev_named_sibling
    return found - {""}


def _is_a_test(function: Node) -> bool:
    """Whether it is one test. A helper, a hook or a group has others that go on after it."""
    if function.type in ("arrow_function", "function_expression", "func_literal"):
        call = function.parent and function.parent.parent
        return bool(re.match(r"(it|test)\b|\w+\.(Run|test)\(", source_of(call)))
    marks = " ".join(_attributes(function)) + source_of(function)[:80]
    return bool(re.search(r"func (Test(?!Main)|Example|Fuzz)|#\[(\w+::)?\w*test|@\w*Test", marks))


def _is_harmless(part: Node, within: Node, is_last: bool) -> bool:
    text = source_of(part)
    if within.type == "token_tree" and source_of(within).startswith("("):
        return False  # A macro's arguments, as in `assert!(ok || true)`.
    if within.type in ROWS:
        return not OPTION.match(text)
    if within.type == "argument_list" or within.type == "arguments":  # Java's `Stream.of(rows)`.
        return bool(re.match(r"(Arguments\.\w+|arguments)\(", text))
    if within.type not in DEFINITIONS | STEPS or _can_end_a_test(part):
        return False
    if _is_import(part):  # One that binds nothing is there for what it does.
        return not re.match(r"import\s*[\"']", text) and _bound_by(part).isdisjoint(_names(within))
    if is_last or A_TEST.match(text):
        return True
    if part.type in BINDINGS:
        return _bound_by(part).isdisjoint(_names(within)) and not re.search(r"spyOn|\.mock", text)
    if within.type in DEFINITIONS:
        return bool(DECLARATION.fullmatch(part.type)) and not STEERS_OTHERS.match(text)
    assigns = any(node.type in ASSIGNMENTS for node in descendants(part))
    return bool(A_CHECK.match(text)) and not assigns


def _can_end_a_test(node: Node) -> bool:
    if node.type in FUNCTIONS or A_TEST.match(source_of(node)[:30]):
        return False
    called = node.child_by_field_name("function")
    if node.type == "method_invocation":
        called = node.child_by_field_name("name")
    if node.type in LEAVES or ENDS_A_TEST.search(source_of(called)):
        return True
    return any(map(_can_end_a_test, node.named_children))


def _is_import(node: Node) -> bool:
    is_required = node.type in BINDINGS and re.search(r"^[^=]*= *require\(", source_of(node))
    return node.type in IMPORTS or bool(is_required)


def _tokens(node: Node) -> set[str]:
    return set(re.findall(r"[\w$@/*-]+(?:\.[\w/-]+)*", source_of(node)))


def _names(node: Node) -> set[str]:
    kinds = ("identifier", "shorthand_property_identifier")
    return {source_of(each) for each in descendants(node) if each.type in kinds}


def _bound_by(statement: Node) -> set[str]:
    if statement.type == "import_statement":
        specifiers = (n for n in descendants(statement) if n.type == "import_specifier")
        renamed = {source_of(n.named_children[0]) for n in specifiers if n.named_child_count > 1}
        return _names(statement) - renamed
    return {name for target in _targets(statement) for name in _names(target)} - {"_", "err", "ok"}


def _targets(node: Node) -> Iterator[Node]:
    for field in ("name", "left", "pattern"):
        if target := node.child_by_field_name(field):
            yield target
            return
    for child in node.named_children:
        if child.type in ("variable_declarator", "var_spec", "const_spec"):
            yield from _targets(child)
