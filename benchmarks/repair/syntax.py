"""What the benchmark needs to know about Python source."""

import ast

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
SCOPES = (*FUNCTIONS, ast.ClassDef)


def first_line(node):
    return min(n.lineno for n in [node, *getattr(node, "decorator_list", ())])


def owner(tree, line):
    """The function or class around a line, or the module-level name that the line assigns."""
    names = [
        node.name
        for node in ast.walk(tree)
        if isinstance(node, SCOPES) and first_line(node) <= line <= node.end_lineno
    ]
    if names:
        return ".".join(names)
    for node in tree.body:
        if node.lineno <= line <= node.end_lineno:
            if isinstance(node, ast.Assign):
                return ast.unparse(node.targets[0])
            if isinstance(node, ast.AnnAssign):
                return ast.unparse(node.target)
    return "<module>"


def same_tree(one, other):
    try:
        return ast.dump(ast.parse(one)) == ast.dump(ast.parse(other))
    except SyntaxError:
        return False


def definition(source, name):
    """The text of a function, class or module-level assignment, normalised."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt) and owner(tree, node.lineno) == name:
            return ast.unparse(node)
    return None


def without_functions(source, names):
    """The source with these functions, given by dotted name, cut out."""
    tree, lines = ast.parse(source), source.splitlines(keepends=True)
    for scope in [tree, *(n for n in tree.body if isinstance(n, ast.ClassDef))]:
        prefix = "" if scope is tree else f"{scope.name}."
        gone = [n for n in scope.body if isinstance(n, FUNCTIONS) and prefix + n.name in names]
        for node in gone:
            for number in range(first_line(node) - 1, node.end_lineno):
                lines[number] = b""
        if gone and gone == scope.body:
            lines[gone[0].lineno - 1] = b" " * gone[0].col_offset + b"pass\n"
    return b"".join(lines)
