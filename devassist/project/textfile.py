"""Tools see text with plain line feeds; files keep their BOM, line ends and untouched bytes."""

import codecs
import contextlib
import io
import re
import tokenize

from ..errors import ToolError
from ..text import well_formed
from .lines import hunks, with_hunks


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:8000]


def decode(path: str, content: bytes) -> str:
    if is_binary(content):
        raise ToolError(f"{path} is binary or UTF-16; only UTF-8 and 8-bit text can be handled")
    return _as_text(path, content).replace("\r\n", "\n")


def encode(path: str, text: str, original: bytes | None) -> bytes:
    """`text` in the style of `original`. Lines that read the same keep their exact bytes."""
    encoding = _encoding(path, text.encode("utf-8", "replace"))
    bom = b""
    if original:
        bom = codecs.BOM_UTF8 if original.startswith(codecs.BOM_UTF8) else b""
        text = _in_the_style_of(_as_text(path, original), text.removeprefix("\ufeff"))
    try:
        return bom + text.encode(encoding, "surrogateescape")
    except UnicodeEncodeError as error:
        character = ascii(error.object[error.start])
        raise ToolError(f"{path} is {encoding}, which has no {character}; use an escape") from None


def _as_text(path: str, content: bytes) -> str:
    content = content.removeprefix(codecs.BOM_UTF8)
    return content.decode(_encoding(path, content), "surrogateescape")


def _encoding(path: str, content: bytes) -> str:
    """A Python file may declare its own."""
    if path.endswith(".py"):
        with contextlib.suppress(SyntaxError):
            return tokenize.detect_encoding(io.BytesIO(content).readline)[0].removesuffix("-sig")
    return "utf-8"


def _in_the_style_of(original: str, text: str) -> str:
    old, new = _lines(original), _lines(text.replace("\r\n", "\n"))
    shown = [well_formed(line).replace("\r\n", "\n") for line in old]
    changes = hunks(shown, [well_formed(line) for line in new])
    mostly_crlf = original.count("\r\n") * 2 > original.count("\n")
    for hunk in changes:
        replaced = old[hunk.old.start] if hunk.old else ""
        if replaced.endswith("\r\n") or (mostly_crlf and not replaced.endswith("\n")):
            for number in hunk.new:
                new[number] = new[number].replace("\n", "\r\n")
    return "".join(with_hunks(old, new, changes))


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)
