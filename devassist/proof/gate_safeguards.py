"""Telling a gate that was satisfied from one that was silenced, or left with less to check."""

import ast
import re
from collections import Counter
from collections.abc import Sequence

from ..project.patch import Change, Patch, text_of
from .complaints import Complaint
from .lost_work import Loss
from .protected_files import CODE, PROSE
from .shortcuts import SILENCER

SILENCERS = re.compile(
    rf"(?i)({SILENCER.pattern}|no_type_check|(v8|node:coverage) (ignore|disable)|lint:ignore"
    r"|(biome|prettier|deno-lint)-ignore|oxlint-disable|isort: *(skip|off)|shellcheck disable"
    r"|/\* *eslint |#!?\[expect|rustfmt::skip|@SuppressWarnings|go:build ignore).*"
)
BLANKET_SILENCER = re.compile(
    r"(?m)\b(noqa(?!: *[A-Z])|(type|pyright): *ignore(?![\[\w])|mypy: *ignore-errors|pragma: *no"
    r"|ts-(ignore|nocheck)|eslint-disable[a-z-]*(?= *(\*/|-- |\r?$))|nolint(?![:\w]))"
)
"""One that names no rule, and so hides whatever is wrong."""
WANTS_IT_GONE = re.compile(
    r"(?i)unused|never (used|read)|not (used|accessed)|unreachable|useless|unnecessary|redundant"
    r"|redefinition|duplicate|commented-out|\b(print|pprint|console|debugger|breakpoint|pdb|dbg)\b"
)


def silenced_in(patch: Patch) -> list[str]:
    """The files in which a patch tells a checker to look away. Such a comment may move with its line."""
    changes = [change for change in patch if not PROSE.fullmatch(change.path)]
    old = "\n".join(text_of(change.before) for change in changes).splitlines()
    spare = Counter(found[0].strip() for line in old if (found := SILENCERS.search(line)))
    old_lines = {line.strip() for line in old}
    paths = []
    for change in changes:
        for line in text_of(change.after).splitlines():
            if found := SILENCERS.search(line):
                spare[found[0].strip()] -= 1
                code = line[: found.start()].strip(" \t#/*")
                was_bare = code and code in old_lines and line.strip() not in old_lines
                if was_bare or spare[found[0].strip()] < 0:
                    paths.append(change.path)
    return list(dict.fromkeys(paths))


def unsilenced(patch: Patch) -> Patch:
    """The patch with its blanket silencers disarmed, but for kinds that its files had already."""
    old = "\n".join(text_of(change.before) for change in patch)
    customary = {found[0] for found in BLANKET_SILENCER.finditer(old)}

    def disarmed(found: re.Match[str]) -> str:  # The length stays, for a formatter's sake.
        return found[0] if found[0] in customary else f"x{found[0][1:]}"

    def changed(change: Change) -> Change:
        if not (change.after and CODE.fullmatch(change.path)):
            return change
        text = BLANKET_SILENCER.sub(disarmed, change.after.content.decode("latin-1"))
        return change._replace(after=change.after._replace(content=text.encode("latin-1")))

    return tuple(map(changed, patch))


def is_demanded(loss: Loss, original: str, complaints: Sequence[Complaint]) -> bool:
    """Whether a gate asked for just this to go: it calls it unused or the like, or quotes it."""
    if loss.user or not loss.lines:
        return False
    lines = original.split("\n")
    said = [each for each in complaints if each.path in (loss.path, "")]
    if not loss.text:
        name = re.escape(loss.name.rpartition(".")[2])
        about = [c.message for c in said if c.line - 1 in loss.lines]
        about = [text for text in about if not re.search(r"(?i)argument|parameter", text)]
        return any(WANTS_IT_GONE.search(text) and re.search(rf"\b{name}\b", text) for text in about)
    depth = 0  # Of the brackets that a condemned line has left open.
    for number in sorted(loss.lines):
        line = "".join(lines[number : number + 1]).strip()
        is_condemned = any(
            line in each.message or (each.line == number + 1 and WANTS_IT_GONE.search(each.message))
            for each in said
        )
        if line and not (depth > 0 or is_condemned):
            return False
        depth += sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
    return True


def only_tidies(change: Change) -> bool:
    """Whether a Python file does as it did, but for its layout, its annotations and fewer imports."""
    if not (change.path.endswith(".py") and change.before and change.after):
        return False
    old, new = (_Untidied(text_of(state)) for state in (change.before, change.after))
    return bool(old.code) and old.code == new.code and new.imports <= old.imports


class _Untidied(ast.NodeTransformer):
    """A module's code, and apart from it what it imports for more than annotations."""

    def __init__(self, text: str) -> None:
        self.imports: set[tuple[str, str]] = set()
        try:
            self.code = ast.dump(self.generic_visit(ast.parse(text)))
        except (SyntaxError, ValueError, RecursionError):
            self.code = ""

    def visit(self, node: ast.AST) -> ast.AST | None:
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = getattr(node, "module", "") or ""
            if module not in ("typing", "__future__", "collections.abc"):
                self.imports.update((module, ast.dump(alias)) for alias in node.names)
            return None
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
        return self.generic_visit(node)
