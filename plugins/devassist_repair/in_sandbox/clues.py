"""What the failures say: their tracebacks, and the names and values in the failing tests."""

from __future__ import annotations

import ast
import contextlib
import difflib
import re
from typing import Any, Iterator

from .source import FUNCTIONS, Read, Source, last_name

FRAME = re.compile(r'File "(.+?)", line (\d+)|^(\S.*?\.py):(\d+):', re.MULTILINE)
QUOTED = re.compile(r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\"""")
BLAMED = re.compile(r"(?:name|attribute|variable|argument:?) '(\w+)'")
COMPARED = re.compile(
    r"(?:AssertionError: )?(?:assert (.+?) (?:==|is) (.+)|(?:\w+ differ: )?(.+?) != (.+))"
)
CODE_NAME = re.compile(r"\w+(?=\()|(?<=[`.])\w+|\w+_\w+")
STEM_LENGTH = 5
FILLERS = {"the", "and", "for", "not", "with", "that", "this", "when", "than", "from", "have"}
FILLERS |= {"has", "are", "was", "but", "its", "test", "self", "get"}
NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?")
COMMONPLACE = "assert equal true false none raise error expected actual result value return fail"
"""Any test and any request may use these words."""


class Clues:
    """The names, values and tracebacks that the failing tests and the request give."""

    def __init__(self, failures: list[dict[str, str]], read: Read, request: str = "") -> None:
        self.messages = "\n".join(failure["message"] for failure in failures)
        self.tracebacks = [_frames(failure["detail"]) for failure in failures]
        """Each failure's files and lines, outermost first."""
        self.names: set[str] = set()
        """What the failing tests call and read."""
        self.literals: list[Any] = []
        self._test_constants: list[Any] = []
        self.title_words: set[str] = set()
        self.corrections: list[tuple[str, str]] = []
        """Where two strings in a message differ: one's text, and the other's."""
        self.blamed = set(BLAMED.findall(self.messages))
        """Names that an error complains of."""
        self._request = request
        self._files = {failure["file"].rpartition("/")[2] for failure in failures}
        self.request_stems = stems_of(request)
        self.request_names = set(CODE_NAME.findall(request))
        compared = [pair for failure in failures for pair in _compared(failure["message"])]
        for failure in failures:
            title = title_of(failure["id"])
            self.title_words |= words_of(title) - {"test"}
            with contextlib.suppress(OSError):
                self._read_test(read(failure["file"]), title)
            self.literals += failure["id"].partition("[")[2][:-1].split("-")  # Its parameters.
            quoted = list(_quoted_strings(failure["message"]))[:2]
            self.literals += quoted
            if len(quoted) == 2:
                self.corrections += [*_differences(*quoted), *_differences(*quoted[::-1])]
        self.corrections = list(dict.fromkeys(self.corrections))
        ids = " ".join(failure["id"].partition("[")[2] for failure in failures)
        written = set(map(str, self._test_constants))
        # What a test expects is written in it. If that tells nothing, it is usually on the right.
        self._results = [
            (right, left)
            if (left in written or left in ids) and not (right in written or right in ids)
            else (left, right)
            for left, right in compared
        ]
        self.wrong = {wrong for wrong, _ in self._results}
        """The values that the tests got and did not want, as text."""

    def is_stray(self, constant: object) -> bool:
        """Whether a constant's text is in a wrong result, and not in what was expected."""
        if not isinstance(constant, str) or not constant.strip():
            return False
        return any(constant in wrong and constant not in right for wrong, right in self._results)

    def fit_the_request(self) -> bool:
        """Whether the request, if there is one, shares a name or a value with the failing tests."""
        request = self._request
        if not request.strip() or any(file and file in request for file in self._files):
            return True
        names = {*self.names, *self.title_words, *self.blamed}
        if (stems_of(" ".join(names)) - stems_of(COMMONPLACE)) & self.request_stems:
            return True
        if self.names.intersection(re.findall(r"\w+(?=\()", request)):  # Even a short one.
            return True
        values = {str(each).strip() for each in (*self.literals, *self.wrong)}
        numbers = values.intersection(NUMBER.findall(request))
        if len(numbers) > 1 or any(len(number) > 2 for number in numbers):
            return True  # One small number is shared by chance.
        dull = {*FILLERS, *COMMONPLACE.split()}
        texts = (value for value in values if len(value) > 2 and value.lower() not in dull)
        return any(re.search(rf"(?<!\w){re.escape(text)}(?!\w)", request) for text in texts)

    def _read_test(self, source: Source, title: str) -> None:
        for test in source.parents:
            if isinstance(test, FUNCTIONS) and test.name == title:
                nodes = [node for statement in test.body for node in ast.walk(statement)]
                self.names.update(filter(None, map(last_name, nodes)))
                constants = [node.value for node in nodes if isinstance(node, ast.Constant)]
                self.literals += constants
                self._test_constants += constants


def title_of(test_id: str) -> str:
    """The test function's own name, without its file, class and parameters."""
    return re.split(r"::|\.", test_id.partition("[")[0])[-1]


def words_of(name: str) -> set[str]:
    """The lower-case words of a name in `snake_case` or `camelCase`."""
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def stems_of(text: str) -> set[str]:
    """A text's rough word stems, so that `rounding` meets `round` and `quotes` meets `quoted`."""
    words = words_of(text) - FILLERS
    return {word.rstrip("s")[:STEM_LENGTH] for word in words if len(word) > 2}


def _compared(message: str) -> Iterator[tuple[str, str]]:
    match = COMPARED.match(message)
    if match:
        left, right = filter(None, match.groups())
        yield _unquoted(left), _unquoted(right)


def _unquoted(text: str) -> str:
    return next(_quoted_strings(text), text) if QUOTED.fullmatch(text) else text


def _frames(detail: str) -> list[tuple[str, int]]:
    return [(m[1] or m[3], int(m[2] or m[4])) for m in FRAME.finditer(detail)]


def _quoted_strings(message: str) -> Iterator[str]:
    for quoted in QUOTED.findall(message.partition("\n")[0]):
        with contextlib.suppress(SyntaxError, ValueError, Warning):
            yield ast.literal_eval(quoted)


def _differences(one: str, other: str) -> Iterator[tuple[str, str]]:
    """The pieces in which two similar strings differ, by words and then by characters."""
    for pattern in (r"\w+|\W", r"(?s)."):
        old, new = re.findall(pattern, one), re.findall(pattern, other)
        changes = difflib.SequenceMatcher(None, old, new).get_opcodes()
        if len(changes) >= 8:
            continue
        for kind, a, b, c, d in changes:
            if kind == "equal":
                continue
            # An insertion needs a neighbour to hold on to.
            for left, right in [(0, 0), (1, 0), (0, 1)]:
                before = "".join(old[max(a - left, 0) : b + right])
                if before:
                    yield before, "".join(new[max(c - left, 0) : d + right])
