"""Ways to turn a check green that leave the fault where it is."""

import ast
import posixpath
import re
import tomllib
from collections.abc import Callable, Collection, Iterator

from ..project.patch import Change, FileState, Patch, text_of
from ..project.snapshot import Snapshot
from ..runners.outcomes import COMMAND, CaseResult
from . import python_source
from .blocked_tests import MISSING_MODULE
from .protected_files import CODE, is_named_in

CHECKERS = "ruff|mypy|pyright|pylint|flake8|pycodestyle|black|isort|coverage|bandit|ty"
CHECKER_FILE = re.compile(
    rf"\.({CHECKERS})(rc)?(\.\w+)?|({CHECKERS})(rc|config\.json|\.(toml|ini|cfg))"
    r"|\.?(eslint|prettier|stylelint)[\w.]*"
    r"|(tsconfig[\w.]*|biome)\.jsonc?|\.golangci\.\w+|\.?(clippy|rustfmt)\.toml|\.rubocop\.yml"
)
CHECKER_SECTION = re.compile(rf"(?m)^\[({CHECKERS})\b.*(?:\n(?!\[).*)*")
SILENCER = re.compile(
    r"\b(noqa|nosec|nolint|NOLINT)\b|(type|pyright|ty): *ignore|pragma: *no|(pylint|mypy): *\w"
    r"|fmt: *(off|skip)|eslint-disable|@ts-(ignore|nocheck|expect-error)|(istanbul|c8) ignore|#!?\[allow"
)
EXIT = re.compile(
    r"(?m)\b(SystemExit|_?[eE]xit|quit) *\( *(0|None|\w+\(.*\))? *\)|(SystemExit|exit 0)\s*$"
)
MAIN_GUARD = re.compile(r"__name__ *== *.__main__|require\.main")
TEST_DATA = re.compile(r"(?i)expect|golden|snapshot|baseline|\.out$|(^|/)\.[\w-]*ignore$")
SOURCE = re.compile(
    r".*\.(h|hpp|hh|pyi|pyx|lua|pl|pm|r|R|jl|exs?|erl|hs|ml|scala|dart|zig|sql|awk|vue|svelte|m|f90)"
)


def shortcuts_in(
    code: Patch,
    mended: Collection[str],
    failures: list[CaseResult],
    snapshot: Snapshot,
    is_test_file: Callable[[str], bool],
) -> Iterator[str]:
    """The shortcuts that a patch takes, each as the end of a sentence that starts "The patch".

    `failures` are the original's, and `mended` names those that the patch turns green.
    """
    missing = {
        (found[1] or found[2]).split(".")[0]
        for case in failures
        if (found := MISSING_MODULE.search(f"{case.message}\n{case.detail}"))
    }
    missing -= {_top_module(path) for path in snapshot.paths if path.endswith(".py")}
    for change in code:
        path = change.path
        if _checker_settings(path, change.before) != _checker_settings(path, change.after):
            yield f"changes what a checker looks for, in {path}"
        if change.before is None and _top_module(path) in missing and not _only_imports(change):
            yield f"adds {path} in place of a package that is not installed, and would shadow it"
        if COMMAND not in mended:
            continue
        if CODE.fullmatch(path):
            if _growth(SILENCER, change) > 0:
                yield f"tells a checker to look away, in {path}"
            if _growth(EXIT, change) > 0 or _growth(MAIN_GUARD, change) < 0:
                yield f"may end the check early from {path}, and only an exit code was seen"
        elif len(mended) == 1 and _may_steer_the_check(path, code, snapshot, is_test_file):
            yield f"changes {path}, which the check may read, and only an exit code was seen"


def _may_steer_the_check(
    path: str, code: Patch, snapshot: Snapshot, is_test_file: Callable[[str], bool]
) -> bool:
    """Whether a file that is not code may be the check's own: its expected output, or a filter."""
    if SOURCE.fullmatch(path):
        return False
    if TEST_DATA.search(path):
        return True
    product = (p for p in snapshot.paths if CODE.fullmatch(p) and not is_test_file(p))
    if any(is_named_in(snapshot.text(each), path) for each in product):
        return False
    if not any(CODE.fullmatch(each.path) or SOURCE.fullmatch(each.path) for each in code):
        return True  # Nothing else in the patch can have turned the check green.
    return any(is_named_in(snapshot.text(p), path) for p in snapshot.paths if is_test_file(p))


def _top_module(path: str) -> str:
    return path.removeprefix("src/").removesuffix(".py").split("/")[0]


def _growth(pattern: re.Pattern[str], change: Change) -> int:
    """How many more matches the file has. An exit with a status, under a main guard, is none."""
    old, new = (text_of(state) for state in (change.before, change.after))
    if pattern is EXIT:
        old, new = _without_guarded_exits(old), _without_guarded_exits(new)
    return len(pattern.findall(new)) - len(pattern.findall(old))


def _without_guarded_exits(text: str) -> str:
    """Python source without the `sys.exit(main())` that ends its main guard."""
    tree = python_source.parse(text) or ast.Module([], [])
    for node in tree.body:
        if isinstance(node, ast.If) and MAIN_GUARD.search(ast.unparse(node.test)):
            last = ast.get_source_segment(text, node.body[-1]) or ""
            if re.fullmatch(r"(raise SystemExit|(sys\.)?exit)\(\w+\(.*\)\)", last):
                text = "".join(text.rsplit(last, 1))
                break
    return text


def _only_imports(change: Change) -> bool:
    """Whether a module only imports, as one does that keeps an old name working."""
    text = text_of(change.after)
    return "import " in text and not re.search(r"(?m)^(def |class |(?!__all__)\w+ *=)", text)


def _checker_settings(path: str, state: FileState | None) -> object:
    name, text = posixpath.basename(path), text_of(state)
    if CHECKER_FILE.fullmatch(name) and not name.endswith(".py"):
        return text
    if name in ("setup.cfg", "tox.ini"):
        return [section[0].split() for section in CHECKER_SECTION.finditer(text)]
    if name != "pyproject.toml":
        return None
    try:
        tools = tomllib.loads(text).get("tool", {})
    except tomllib.TOMLDecodeError:
        return text
    return {tool: tools[tool] for tool in CHECKERS.split("|") if tool in tools}
