"""Following a value, or a change, through the project's source to the tests that use it.

It goes by names and runs nothing, so two things of one name in related files count as one.
"""

import ast
import functools
import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

from ..project.patch import Change, Patch, text_of
from ..project.snapshot import Snapshot
from ..retrieval.definitions import Definition, definitions_of
from ..runners.outcomes import CaseResult
from .python_source import parse

WORD = re.compile(r"\w+")
ASSIGNED = re.compile(r"(?m)^\s*(\w+)\s*(?::[^=\n]+)?=(?!=)")
IMPORT = re.compile(r"(?m)^(?:from \S+ )?import .*")
ONLY_LOGS = re.compile(r"(?i)p?print|(.*\.)?_*(log\w*|warnings|stderr|stdout)\.\w+")
PROSE = re.compile(r"(?s)\"\"\".*?\"\"\"|\"[^\"{\n]*\"|'[^'{\n]*'|#[^\n]*")
MOST_USERS = 30  # A name that more files hold says nothing of any one of them.
MOST_NAMES = 300
Function = ast.FunctionDef | ast.AsyncFunctionDef
Name = tuple[str, str]
"""A file, and a function, class or constant in it."""


@dataclass
class Flow:
    """Where something goes."""

    names: dict[Name, int] = field(default_factory=dict)
    """What depends on it, with the number of steps from the start."""
    lines: set[tuple[str, int]] = field(default_factory=set)
    """The statements that handle it, including those that only log it."""
    other_keys: dict[str, set[object]] = field(default_factory=dict)
    """For a dict that holds it, the keys whose values are literals, and so are not it."""


class DataFlow:
    """Answers which definitions and tests depend on a line or on a patch."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.definitions = functools.cache(lambda path: definitions_of(path, snapshot.text(path)))
        self._tree = functools.cache(lambda path: parse(snapshot.text(path)))
        self._words = functools.cache(lambda path: frozenset(WORD.findall(snapshot.text(path))))

    def at_line(self, path: str, line: int, star_names: Collection[str] = ()) -> Flow:
        """Where the line's value goes in its own file. `star_names` is what `import *` gives."""
        tree = self._tree(path)
        other_keys = _literal_keys(tree, line) if tree else {}
        tracer = _Tracer(set(), other_keys, line, star_names)
        if tree:
            tracer.trace_module(tree)
        names = {(path, name): 0 for name in tracer.carriers}
        lines = {(path, number) for number in tracer.lines}
        return Flow(names, lines, other_keys)

    def spread(self, start: Flow, by_constants: bool = False) -> Flow:
        """Follow a value to all that depend on it.

        With `by_constants`, the first step goes only to what is computed as a module loads.
        """
        flow = Flow({} if by_constants else dict(start.names), set(start.lines), start.other_keys)
        waiting = list(start.names.items())
        for (path, name), steps in waiting:  # It grows as users are found.
            for user in self._files_that_use(path, name):
                tracer = _Tracer({name}, start.other_keys)
                if tree := self._tree(user):
                    tracer.trace_module(tree, skip_functions=by_constants and steps == 0)
                flow.lines.update((user, number) for number in tracer.lines)
                for found in sorted(tracer.carriers):
                    if (user, found) not in flow.names and len(flow.names) < MOST_NAMES:
                        flow.names[user, found] = steps + 1
                        waiting.append(((user, found), steps + 1))
        return flow

    def users_of(self, patch: Patch) -> set[Name]:
        """What the patch changes, and all that uses it, directly or not.

        A class counts whole, since a caller need not name the method that it ends up in.
        """
        found = [(c.path, name) for c in patch for name in sorted(_changed(c, _top_name_of))]
        for change in patch:
            if not change.path.endswith(".py"):  # Data, or a module of another language.
                found += self._mentions_of(change.path)
        for path, name in found:  # It grows as users are found.
            for user in self._files_that_use(path, name):
                aliases = re.findall(rf"\b{re.escape(name)} as (\w+)", self._snapshot.text(user))
                found += [(user, alias) for alias in aliases if (user, alias) not in found]
                for each in self.definitions(user):
                    # `is_used_by` reads the tests themselves.
                    is_test = (
                        each.short_name.startswith("test")
                        and "fixture" not in each.text.partition("def ")[0]
                    )
                    if is_test or not each.name or name not in each.text:
                        continue
                    is_new = (user, _top_name_of(each)) not in found and len(found) < MOST_NAMES
                    if is_new and name in WORD.findall(PROSE.sub("", each.text)):
                        found.append((user, _top_name_of(each)))
        return set(found)

    def is_used_by(self, case: CaseResult, names: Collection[Name]) -> bool:
        """Whether the test's source or its traceback holds one of the names."""
        function = WORD.findall(case.id.partition("[")[0])[-1:]
        own = [each.text for each in self.definitions(case.file) if [each.short_name] == function]
        words = {*WORD.findall(" ".join([case.id, case.detail, *own])), "pytestmark"}
        if not own:  # A whole file, or a test that is not a function.
            words |= self._words(case.file)
        return any(
            name in words and (not case.file or self._may_use(case.file, path))
            for path, name in names
        )

    def _mentions_of(self, path: str) -> list[Name]:
        name = posixpath.basename(path)
        files = self._snapshot.files_holding([name]).get(name, [])[:MOST_USERS]
        users = (each for file in files for each in self.definitions(file) if name in each.text)
        return [(each.path, _top_name_of(each)) for each in users if each.name]

    def _files_that_use(self, path: str, name: str) -> list[str]:
        suffix = posixpath.splitext(path)[1]
        sources = (file for file in self._snapshot.paths if file.endswith(suffix))
        users = [f for f in sources if name in self._words(f) and self._may_use(f, path)]
        return users if len(users) <= MOST_USERS else [path]

    def _may_use(self, user: str, path: str) -> bool:
        """Whether a file, or the `conftest.py` beside it, names the other's module or package."""
        if user == path or posixpath.basename(path) == "conftest.py":
            return True
        parts = {*WORD.findall(posixpath.splitext(path)[0])} - {"src", "tests", "__init__"}
        conftest = posixpath.join(posixpath.dirname(user), "conftest.py")
        return any(not parts.isdisjoint(self._words(file)) for file in (user, conftest))


def changed_names(change: Change) -> set[str]:
    """The functions, classes, constants and imports that a change adds, removes or edits."""
    return _changed(change, _name_of)


def _changed(change: Change, name_of: Callable[[Definition], str]) -> set[str]:
    old, new = (
        {(name_of(each), each.text) for each in definitions_of(change.path, text)}
        | {binding for line in IMPORT.findall(text) for binding in _bindings(line)}
        for text in (text_of(change.before), text_of(change.after))
    )
    names = set()
    for name, text in old ^ new:
        if name:
            names.add(name)
        else:
            names.update(ASSIGNED.findall(text))
    return names


def _bindings(line: str) -> set[tuple[str, str]]:
    """Each name that an import binds, with what it binds it to."""
    source, _, listed = line.partition("import ")
    parts = (part.strip(" ()") for part in listed.partition("#")[0].split(","))
    return {(words[-1], f"{source}{part}") for part in parts if (words := WORD.findall(part))}


def _top_name_of(definition: Definition) -> str:
    return definition.name.partition(".")[0]


def _name_of(definition: Definition) -> str:
    """The name under which others use it. For a special method, that is its class's."""
    if _is_implicit(definition.short_name):
        return definition.owner.rpartition(".")[2] or definition.short_name
    return definition.short_name


def _is_implicit(method: str) -> bool:
    return method.startswith(("setUp", "setup_")) or method.endswith("__")


class _Tracer:
    """Finds the statements of one file that handle a value, and the names that pass it on.

    The value starts at a line, or in some names. A branch that it decides carries it too.
    """

    def __init__(
        self,
        names: set[str],
        other_keys: dict[str, set[object]],
        line: int = 0,
        star_names: Collection[str] = (),
    ) -> None:
        self._other_keys = other_keys
        self._names, self._line, self._star_names = names, line, star_names
        self.carriers: set[str] = set()
        self.lines: set[int] = set()

    def trace_module(
        self, scope: ast.Module | ast.ClassDef, skip_functions: bool = False, owner: str = ""
    ) -> None:
        """Trace the top level of a module or a class, and each function in it."""
        for statement, has_value in self._statements(scope.body, set(self._names)):
            if isinstance(statement, ast.ClassDef):
                self.trace_module(statement, skip_functions, statement.name)
            elif isinstance(statement, Function):
                if has_value or (not skip_functions and self._lets_it_out(statement)):
                    is_by_class = owner and _is_implicit(statement.name)
                    self.carriers.add(owner if is_by_class else statement.name)
            elif has_value:
                self.carriers |= self._targets(statement)

    def _lets_it_out(self, function: Function) -> bool:
        """Whether the function's result or effect depends on the value, logging aside."""
        nodes = list(ast.walk(function))
        shared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
        local = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        local -= shared | {node.arg for node in nodes if isinstance(node, ast.arg)}
        holders, is_out = set(self._names), False
        for _ in range(2):  # A loop may use a variable above the line that sets it.
            for statement, has_value in self._statements(function.body, holders):
                if isinstance(statement, Function | ast.ClassDef):
                    is_out |= has_value or self._holds(statement, holders)
                elif has_value and not _only_logs(statement):
                    targets = self._targets(statement)
                    holders |= targets
                    self.carriers |= targets & shared
                    is_out |= _leaves(statement, targets, local)
        return is_out

    def _statements(
        self, body: list[ast.stmt], holders: set[str], is_steered: bool = False
    ) -> Iterator[tuple[ast.stmt, bool]]:
        """Each statement of one scope, and whether it uses the value or runs because of it."""
        for statement in body:
            own = _own_parts(statement)
            has_value = is_steered or any(self._holds(part, holders) for part in own)
            if isinstance(statement, ast.Try):  # The value may decide whether it raises.
                has_value |= any(self._holds(each, holders) for each in statement.body)
            if has_value:
                self.lines.update(number for part in own for number in _lines_of(part))
            yield statement, has_value
            if not isinstance(statement, Function | ast.ClassDef):
                steers = is_steered if isinstance(statement, ast.With) else has_value
                yield from self._statements(_inner_statements(statement), holders, steers)

    def _holds(self, part: ast.AST, holders: set[str]) -> bool:
        if self._line in _lines_of(part):
            return True
        read_at_another_key = set()
        for node in ast.walk(part):  # It gives a node before its parts.
            if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
                table = ast.unparse(node.value).rpartition(".")[2]
                if node.slice.value in self._other_keys.get(table, ()):
                    read_at_another_key.add(node.value)
            elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                name = node.id if isinstance(node, ast.Name) else node.attr
                if name in holders and node not in read_at_another_key:
                    return True
            elif isinstance(node, ast.alias) and node.asname and node.name in holders:
                return True
        return False

    def _targets(self, statement: ast.stmt) -> set[str]:
        """The variables that the statement sets, or whose object it may change."""
        if isinstance(statement, ast.Import | ast.ImportFrom):
            names = {each.asname or each.name.partition(".")[0] for each in statement.names}
            return set(self._star_names) if "*" in names else names
        nodes = [node for part in _own_parts(statement) for node in ast.walk(part)]
        places = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
        match statement:
            case ast.Expr(value=ast.Call(func=ast.Attribute() as method)):
                places.append(method)
        return {name for place in places for name in WORD.findall(ast.unparse(place))[:1]}


def _literal_keys(tree: ast.Module, line: int) -> dict[str, set[object]]:
    """If the line is in a module's `NAME = {...}`, that name with the keys of its literal values."""
    for statement in tree.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Dict() as table) if (
                line in _lines_of(statement) and all(table.keys)
            ):
                pairs = zip(table.keys, table.values, strict=True)
                return {
                    name: {
                        key.value
                        for key, value in pairs
                        if isinstance(key, ast.Constant) and isinstance(value, ast.Constant)
                    }
                }
    return {}


def _leaves(statement: ast.stmt, targets: set[str], local: set[str]) -> bool:
    """Whether a statement has an effect beyond its function's own variables."""
    if isinstance(statement, ast.Return | ast.Raise | ast.Assert | ast.Break | ast.Continue):
        return True
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return False
    return not targets <= local or (isinstance(statement, ast.Expr) and not targets)


def _only_logs(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(value=ast.Call(func=called)):
            return ONLY_LOGS.fullmatch(ast.unparse(called)) is not None
    return False


def _own_parts(statement: ast.stmt) -> list[ast.AST]:
    """A simple statement itself, or the heading of a block."""
    if isinstance(statement, Function):
        return [*statement.decorator_list, *statement.args.defaults]
    if not _inner_statements(statement):
        return [statement]
    blocks = ast.stmt | ast.ExceptHandler | ast.match_case
    return [node for node in ast.iter_child_nodes(statement) if not isinstance(node, blocks)]


def _inner_statements(statement: ast.stmt) -> list[ast.stmt]:
    inner: list[ast.stmt] = []
    for node in ast.iter_child_nodes(statement):
        if isinstance(node, ast.stmt):
            inner.append(node)
        elif isinstance(node, ast.ExceptHandler | ast.match_case):
            inner += node.body
    return inner


def _lines_of(part: ast.AST) -> range:
    node = part.context_expr if isinstance(part, ast.withitem) else part
    return range(getattr(node, "lineno", 1), getattr(node, "end_lineno", 0) + 1)
