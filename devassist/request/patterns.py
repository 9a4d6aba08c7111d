"""What failures and passing tests look like in the output of the usual runners and compilers.

The patterns that search a whole log start with a literal and never backtrack far, so that 20 MB
take a moment. Those for whole lines expect a newline before and after each.
"""

import re

_REST = r"[^\n]*+"
_INDENTED = r"(?:\n(?:[ \t][^\n]*+|(?=\n)))"

FAILED_TESTS = (
    # pytest, in its summary and with xdist; unittest; go; TAP; node, jest and vitest.
    re.compile(r"FAILED [^\s:]{1,300}+::"),
    re.compile(r"ERROR [^\s:]{1,300}(?:\.py\b|::)"),
    re.compile(r"\n *+(?:(?:FAIL|ERROR): \w++ \(|--- FAIL: |not ok \d|[✖✕✗\u00d7●] |FAIL\s)"),
    # pytest -v; unittest -v and cargo.
    re.compile(r"::[^\n:]{1,300}? (?:FAILED|ERROR)(?= *+(?:\[ *+\d++%\])?\n)"),
    re.compile(r" \.\.\. (?:FAIL|FAILED|ERROR)(?= *+\n)"),
)
IN_SUMMARY = ("FAILED ", "ERROR ")
TOTALS = re.compile(
    r"\b[1-9]\d* (?:failed|failing|errors?)\b|FAILED \(|^(?:#|\u2139) fail [1-9]|Failures: [1-9]"
    r"|exit (?:code|status):? [1-9]"
)
TEST_REPORT = re.compile(
    # A heading and what belongs to it: of pytest, unittest and cargo, then of the indenting kind.
    r"\n(?:(?:_++ (?!_ )|(?:FAIL|ERROR): \w++ \(|---- \S++ stdout)" + _REST
    + r"(?:\n(?!_++ (?!_ )|={3}|---- \S++ stdout|Ran \d|failures:)[^\n]*+){0,3000}"
    + r"|( *+)(?:--- FAIL: |not ok \d|[✖●] )" + _REST
    + r"(?:\n(?:\1[ \t][^\n]*+|(?=\n))){0,300})"
)  # fmt: skip
TRACEBACK = re.compile(
    r"Traceback \(most recent call last\): *+" + _INDENTED + r"{0,5000}(?:\n[^\n]*+)?"
)
ERRORS = (
    re.compile(r"AssertionError"),
    re.compile(r"Error(?<=\wError)(?::| *+\n| \[)"),
    re.compile(r"Exception(?::| *+\n| in thread)"),
    re.compile(r"panic(?:ked at |: )"),
    re.compile(r"error(?:\[\w{1,9}\]| TS\d{1,9})?: |error\]"),
    re.compile(r"\nE   "),
)
HINTS = re.compile(r"(?i)\b(?:error|fail(?:s|ed|ure)?|fatal|assert(?:ion)?|segmentation|killed)\b")
HINT_WORDS = ("error", "fail", "fatal", "assert", "segmentation", "killed")

# The rest are matched against single lines, and only against those that might be kept.
KEY_LINE = re.compile(
    r"^[>E] |^\S+:\d+:|\w(?:Error|Exception)\b|panicked at|^\s*(?:error|expected|actual):"
)
TEST_ID = re.compile(r"(?<![^\s:])[^\s:]++::[^\s\[]++(?:\[.*?\](?= |$))?")
PYTEST_ID = re.compile(r"\.py::")
PASSING = re.compile(
    r"::.* (?:PASSED|SKIPPED|XFAIL|XPASS)\b|^\[gw\d+\] .*(?:PASSED|SKIPPED|XFAIL|XPASS) "
    r"|^\S+\.py [.sxXFE]+(?: |$)|^[.sxXFE]+ +\[ *\d+%\]$|^(?:PASSED|SKIPPED|XFAIL|XPASS)\b"
    r"| \.\.\. (?:ok|skipped|ignored|expected failure)\b|^test\w* \([\w.]+\)(?: \.\.\.|$)"
    r"|^\s*(?:ok\s+\d|ok\s+\S+\s+[\d(]|# Subtest: |[✔✓√▶] |--- (?:PASS|SKIP)|=== [A-Z]+ |PASS\b)"
)
RUNTIME_FRAME = re.compile(
    r"\bnode:(?:internal|async_hooks)|\(<anonymous>\)|^\s+at /rustc/|^\s+\d+: (?:<|core::|std::|__rust)"
)
