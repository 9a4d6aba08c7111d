"""The manual's pages, and the examples in them. CONTRIBUTING.md describes the marks."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")])
FENCE = re.compile(r"(?ms)^ *(`{3,}|~{3,}) *(\w*)[^\n]*\n(.*?)^ *\1 *$")
ALIASES = {"bash": "sh", "shell": "sh", "py": "python", "yml": "yaml", "": "text"}


@dataclass(frozen=True)
class Example:
    page: Path
    line: int
    language: str
    text: str
    mark: str = ""
    file: str = ""

    def __str__(self):
        return f"{self.page.name}:{self.line}"

    @property
    def runs(self):
        return self.mark == "run" or (self.language == "python" and self.mark != "parse")


def examples_in(page):
    text = page.read_text()
    for block in FENCE.finditer(text):
        before, code = text[: block.start()], textwrap.dedent(block[3])
        last_line = before.rstrip().rpartition("\n")[2].strip()
        marked = re.fullmatch(r"<!-- *example: *(\w+) *(\S*?) *-->", last_line)
        named = re.fullmatch(r"`([\w/.-]+\.\w+)`:?", last_line)
        mark, file = marked.groups() if marked else ("", named[1] if named else "")
        language = ALIASES.get(block[2], block[2])
        if not block[2] and code.startswith("devassist "):
            language = "sh"
        yield Example(page, before.count("\n") + 1, language, code, mark, file)


def prose_of(page):
    return FENCE.sub("", page.read_text())
