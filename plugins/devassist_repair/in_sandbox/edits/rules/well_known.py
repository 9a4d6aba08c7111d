"""What the rules know of built-ins and the standard library, whose source they do not read."""

from __future__ import annotations

import re

# How many arguments may go by position, and the usual extras.
USUAL_ARGUMENTS = {
    **dict.fromkeys(("sorted", "sort"), (0, "reverse=True", "key=len", "key=str.lower")),
    **dict.fromkeys(("max", "min"), (4, "0", "1", "default=0", "default=None", "key=len")),
    **dict.fromkeys(("split", "rsplit"), (2, "1", '","', '" "', '"\\n"', "maxsplit=1")),
    **dict.fromkeys(("strip", "lstrip", "rstrip"), (1, '"\\n"', '" "', '"0"', '"\\r\\n"', '"/"')),
    **dict.fromkeys(("ljust", "rjust", "center"), (2, '"0"')),
    **dict.fromkeys(("find", "rfind", "index", "startswith"), (3, "1")),
    **dict.fromkeys(("get", "setdefault"), (2, "0", '""', "[]", "False", "{}", "1", "True")),
    **dict.fromkeys(("encode", "decode"), (2, '"utf-8"')),
    **dict.fromkeys(("compile", "match", "search", "findall", "sub"), (4,)),
    "enumerate": (2, "1", "start=1"),
    "round": (2, "2", "1", "3"),
    "replace": (3, "1"),
    "pop": (2, "0", "None"),
    "getattr": (3, "None", "False", '""', "0"),
    "next": (2, "None"),
    "range": (3, "-1", "2"),
    "int": (2, "16", "2", "8"),
    "log": (2, "10", "2"),
    "sum": (2, "[]"),
    "group": (1, "1", "2"),
    "splitlines": (1, "True"),
    "open": (2, '"w"', '"rb"', 'encoding="utf-8"'),
}
# Those that are complete with one argument, and those that are not.
COMPLETE = re.compile(
    r"len|abs|bool|repr|type|ord|chr|float|list|tuple|set|reversed|any|all|str|super|divmod"
    r"|isinstance|hasattr|append|extend|add|lower|upper|keys|values|items"
)
NEED_TWO = re.compile(
    r"isinstance|issubclass|hasattr|getattr|divmod|pow|map|filter|zip|replace|insert|partial"
)
CHECKED_TYPES = (
    "str",
    "int",
    "float",
    "list",
    "dict",
    "tuple",
    "bytes",
    "bool",
    "(list, tuple)",
    "(int, float)",
)
RE_NEEDS = {"compile": 1, "escape": 1, "sub": 3, "subn": 3}
PROTOCOLS = ("__call__", "__iter__", "__len__", "__name__")
ORDER_IS_FREE = ("min", "max", "gcd", "hypot")
RE_FLAGS = ("IGNORECASE", "MULTILINE", "DOTALL", "VERBOSE")

# Names that people write for one another, a group a string.
MIXED_UP = (
    "min max",
    "any all",
    "sum len max",
    "int float round",
    "str repr",
    "list set tuple sorted reversed",
    "floor ceil trunc",
    "sin cos tan",
    "log log2 log10",
    "append extend add",
    "remove discard pop",
    "pop popleft",
    "append appendleft",
    "keys values items",
    "get pop setdefault",
    "lower upper title capitalize",
    "strip lstrip rstrip",
    "startswith endswith",
    "split rsplit",
    "partition rpartition",
    "find rfind index",
    "ljust rjust center",
    "isdigit isalpha isalnum",
    "match search fullmatch",
    "union intersection difference",
    "copy deepcopy",
    "bisect_left bisect_right",
    "isupper islower isspace",
    "isinstance issubclass hasattr",
    "getattr hasattr setattr",
    "enumerate range zip",
    "map filter",
    "ord chr",
    "abs int round",
    "int str bool",
    "list dict set",
    "sort reverse",
    "insert append",
    "index count",
    "encode decode",
    "sub subn",
    "findall finditer",
    "group groups",
    "split splitlines",
    "update add",
    "read readline readlines",
    "isnan isinf isfinite",
    "load loads",
    "dump dumps",
    "heappush heappop heapify",
    "now utcnow today",
    "ValueError TypeError KeyError IndexError AttributeError",
)
EVERYDAY_BUILTINS = (
    "len str int float list tuple set dict sorted reversed abs min max sum bool repr type"
)
EVERYDAY_BUILTINS += (
    " isinstance hasattr getattr range enumerate zip map filter any all round next iter divmod"
)
TAKE_TWO = ("isinstance", "hasattr", "getattr", "zip", "map", "filter", "divmod", "min", "max")
