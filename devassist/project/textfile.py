"""Tools see text with plain line feeds; files keep their BOM, line ends and untouched bytes."""

import codecs
import contextlib
import io
import re
import tokenize

from ..util.errors import ToolError
from ..util.text import well_formed
from .lines import hunks, with_hunks

LINE_END = re.compile(r"(?<!\r)\r*\n")


def is_binary(content: bytes) -> bool:
    """Whether a file is binary, by git's rule: it has a NUL near its start."""
    return b"\0" in content[:8000]


def decode(path: str, content: bytes) -> str:
    """A file's text, with plain line feeds and no BOM. Raises `ToolError` if it is binary."""
    if is_binary(content):
        raise ToolError(f"{path} is binary or UTF-16; only UTF-8 and 8-bit text can be handled")
    return LINE_END.sub("\n", _as_text(path, content))


def encode(path: str, text: str, original: bytes | None) -> bytes:
    """`text` in the style of `original`. Lines that read the same keep their exact bytes."""
    encoding = _encoding(path, text.encode("utf-8", "replace"))
    bom = b""
    if original:
        bom = codecs.BOM_UTF8 if original.startswith(codecs.BOM_UTF8) else b""
        old = _as_text(path, original)
        sent_its_own = bom and not old.startswith("\ufeff")
        text = in_the_style_of(old, text.removeprefix("\ufeff") if sent_its_own else text)
    try:
        return bom + text.encode(encoding, "surrogateescape")
    except UnicodeEncodeError as error:
        character = ascii(error.object[error.start])
        raise ToolError(f"{path} is {encoding}, which has no {character}; use an escape") from None


def _as_text(path: str, content: bytes) -> str:
    content = content.removeprefix(codecs.BOM_UTF8)
    return content.decode(_encoding(path, content), "surrogateescape")


def _encoding(path: str, content: bytes) -> str:
    """A file's encoding: UTF-8, unless it is a Python file that declares its own."""
    if path.endswith(".py"):
        with contextlib.suppress(SyntaxError):
            return tokenize.detect_encoding(io.BytesIO(content).readline)[0].removesuffix("-sig")
    return "utf-8"


def in_the_style_of(original: str, text: str) -> str:
    """`text` with the line ends of `original`, whose lines are kept where they read the same."""
    old, new = lines_of(original), lines_of(LINE_END.sub("\n", text))
    shown = [LINE_END.sub("\n", well_formed(line)) for line in old]
    changes = hunks(shown, [well_formed(line) for line in new])
    usual = "\r\n" if original.count("\r\n") * 2 > original.count("\n") else "\n"
    for hunk in changes:
        replaced = LINE_END.search(old[hunk.old.start]) if hunk.old else None
        for number in hunk.new:
            new[number] = new[number].replace("\n", replaced[0] if replaced else usual)
    return "".join(with_hunks(old, new, changes))


def lines_of(text: str) -> list[str]:
    """Split into lines that keep their ends."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)
