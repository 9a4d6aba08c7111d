"""A `go test` command line, taken apart so that it can be narrowed and run again."""

from __future__ import annotations

import re
from typing import Iterable, Sequence

# The flags that `go list` takes too. They decide which files a package has.
LOAD_FLAGS = {"tags", "mod", "modfile", "overlay", "race", "msan", "asan", "compiler", "buildvcs"}
SWITCH = re.compile(
    r"[achinvx]|help|race|[am]san|work|cover|json|short|failfast|benchmem|fullpath|artifacts"
    r"|trimpath|linkshared|modcacherw|buildvcs"
)
TAKES_A_VALUE = re.compile(
    r"[Cop]|(asm|gc|gccgo|ld)flags|buildmode|compiler|installsuffix|mod|modfile|overlay|pgo|pkgdir"
    r"|tags|toolexec|exec|vet|bench|count|cpu|fuzz|list|outputdir|parallel|run|skip|shuffle|trace"
    r"|timeout|(bench|fuzz|fuzzminimize)time|cover(mode|pkg)|\w+profile(rate|fraction)?"
)
RUNS_NO_TEST = ("c", "n", "i", "h", "help", "list")


class GoTest:
    """The arguments after `go test`: its own flags, the packages, and what the tests are given."""

    def __init__(self, arguments: Sequence[str], goflags: str = "") -> None:
        self.flags: dict[str, str] = {}
        self.packages: list[str] = []
        self._for_tests: list[str] = []
        self._defaults = {name: value or "true" for name, value in map(_flag, goflags.split())}
        words = list(arguments)
        while words:
            word = words.pop(0)
            name, value = _flag(word)
            if word in ("-args", "--args", "--"):
                self._for_tests += [word, *words]
                break
            if not word.startswith("-"):
                # After a flag that it does not know, go takes no word for a package.
                (self._for_tests if self._for_tests else self.packages).append(word)
            elif SWITCH.fullmatch(name):
                self.flags[name] = value or "true"
            elif TAKES_A_VALUE.fullmatch(name) and ("=" in word or words):
                self.flags[name] = value if "=" in word else words.pop(0)
            else:
                self._for_tests.append(word)

    def value(self, name: str) -> str:
        """A flag's value, from the command line or else from GOFLAGS."""
        return self.flags.get(name, self._defaults.get(name, ""))

    def has(self, name: str) -> bool:
        return self.value(name).lower() not in ("", "0", "f", "false")

    @property
    def runs_tests(self) -> bool:
        return not any(map(self.has, RUNS_NO_TEST))

    @property
    def load_flags(self) -> list[str]:
        return [f"-{name}={value}" for name, value in self.flags.items() if name in LOAD_FLAGS]

    def arguments(self, packages: Sequence[str], **changes: str | None) -> list[str]:
        """The arguments for a run that gives JSON, uses no cached result and goes on to its end.

        A change of None leaves that flag out.
        """
        fixed = {"json": "true", "failfast": "false", "count": self.value("count") or "1"}
        flags = {**self.flags, **fixed, **changes}
        words = [f"-{name}={value}" for name, value in flags.items() if value is not None]
        return ["test", *words, *packages, *self._for_tests]

    def lets_run(self, test: str) -> bool:
        """Whether the user's `-run` and `-skip` leave this top-level test in."""
        skips = _alternatives(self.value("skip")) if self.value("skip") else []
        is_skipped = any(len(levels) == 1 and _finds(levels[0], test, False) for levels in skips)
        runs = _alternatives(self.value("run"))
        return not is_skipped and any(_finds(levels[0], test, True) for levels in runs)

    def narrowed_to(self, tests: Iterable[str]) -> str:
        """A `-run` for these top-level tests, which keeps the user's filter on their subtests."""
        tests, parts = sorted(set(tests)), []
        for top, *below in _alternatives(self.value("run")):
            names = "|".join(test for test in tests if _finds(top, test, True))
            if names:
                parts.append("/".join([f"^({names})$", *below]))
        return "|".join(parts) or "^$"


def _flag(word: str) -> tuple[str, str]:
    name, _, value = word.lstrip("-").partition("=")
    short = name[len("test.") :] if name.startswith("test.") else name
    return short, value


def _alternatives(pattern: str) -> list[list[str]]:
    """Split a filter as Go does: at each `|`, and then at each `/`, that lies in no brackets."""
    found, depth = [[""]], 0
    for token in re.findall(r"(?s)\\.|\[(?:\[:\w+:\]|\\.|[^\]])*\]|.", pattern):
        depth += (token == "(") - (token == ")")
        if token == "|" and not depth:
            found.append([""])
        elif token == "/" and not depth:
            found[-1].append("")
        else:
            found[-1][-1] += token
    return found


def _finds(pattern: str, name: str, if_unsure: bool) -> bool:
    """Whether a Go pattern is found in the name. Python does not know all of Go's syntax."""
    try:
        return if_unsure if "[:" in pattern else bool(re.search(pattern, name))
    except re.error:
        return if_unsure
