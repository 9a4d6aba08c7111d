"""Ways to turn a check green that leave the fault where it is."""

import posixpath
import re
import tomllib
from collections.abc import Iterable, Iterator

from ..project.patch import Change, FileState, Patch, text_of
from ..runners.outcomes import COMMAND, CaseResult
from .blocked_tests import MISSING_MODULE
from .protection import CODE

CHECKERS = "ruff|mypy|pyright|pylint|flake8|pycodestyle|black|isort|coverage|bandit|ty"
CHECKER_FILE = re.compile(
    rf"\.?({CHECKERS})(rc|config)?(\.(toml|ini|json|cfg))?|\.?(eslint|prettier|stylelint)[\w.]*"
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


def shortcuts_in(code: Patch, mended: Iterable[str], failures: list[CaseResult]) -> Iterator[str]:
    """Each as the end of a sentence that starts "The patch". `failures` are the original's."""
    by_exit_code = COMMAND in mended
    missing = {
        (found[1] or found[2]).split(".")[0]
        for case in failures
        if (found := MISSING_MODULE.search(f"{case.message}\n{case.detail}"))
    }
    for change in code:
        path = change.path
        if _checker_settings(path, change.before) != _checker_settings(path, change.after):
            yield f"changes what a checker looks for, in {path}"
        top = path.removeprefix("src/").removesuffix(".py").split("/")[0]
        if change.before is None and top in missing and not _only_imports(change):
            yield f"adds {path} in place of a package that is not installed, and would shadow it"
        if by_exit_code and CODE.fullmatch(path):
            if _growth(SILENCER, change) > 0:
                yield f"tells a checker to look away, in {path}"
            if _growth(EXIT, change) > 0 or _growth(MAIN_GUARD, change) < 0:
                yield f"may end the check early from {path}, and only an exit code was seen"


def _growth(pattern: re.Pattern[str], change: Change) -> int:
    return len(pattern.findall(text_of(change.after))) - len(
        pattern.findall(text_of(change.before))
    )


def _only_imports(change: Change) -> bool:
    """As a module does that keeps an old name working."""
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
