"""Which source file each module of a Rust crate is in."""

from __future__ import annotations

import functools
import os
import re
from typing import Collection, Iterator, NamedTuple

TOKEN = re.compile(
    r"""//[^\n]*
    | (?P<comment>/\*)
    | \b[bc]?r(?P<hashes>\#*)".*?"(?P=hashes)
    | \bpath\s*=\s*r?"(?P<path>[^"]*)"(?=\s*[\])])
    | \binclude!\s*\(\s*"(?P<include>[^"]*)"
    | "(?:\\.|[^"\\])*"
    | '(?:\\.[^']*|[^'\\])'
    | \bmod\s+(?:r\#)?(?P<name>\w+)\s*(?P<body>[;{])
    | (?P<mark>[{};])""",
    re.DOTALL | re.VERBOSE,
)
COMMENT_MARK = re.compile(r"/\*|\*/")


class Module(NamedTuple):
    """A module's path within its crate, and a file that holds its items."""

    path: tuple[str, ...]
    file: str


@functools.lru_cache(None)
def text_of(file: str) -> str:
    """A file's text; empty if it cannot be read."""
    try:
        with open(file, encoding="utf-8", errors="replace") as source:
            return source.read()
    except OSError:
        return ""


@functools.lru_cache(None)
def modules_of(root: str) -> list[Module]:
    """The modules of the crate that starts at this file, under any `cfg`."""
    root = os.path.normpath(root)
    return list(_walk(Module((), root), os.path.dirname(root), ()))


def files_of(root: str) -> list[str]:
    """The source files of the crate that starts at this file."""
    return list(dict.fromkeys(module.file for module in modules_of(root)))


def file_of_test(name: str, root: str, compiled: Collection[str]) -> str:
    """The file that defines a test. `compiled` holds the files that rustc read, if known."""
    *path, function = name.replace("r#", "").split("::")
    modules = [each for each in modules_of(root) if each.path == tuple(path[: len(each.path)])]
    modules = [each for each in modules if each.file in compiled] or modules
    depth = max(len(each.path) for each in modules)
    files = [each.file for each in modules if len(each.path) == depth]
    if depth < len(path):  # A macro made the module, perhaps from a file.
        endings = (f"/{path[depth]}.rs", f"/{path[depth]}/mod.rs")
        known = files_of(root)
        files += [file for file in compiled if file.endswith(endings) and file not in known]
    if len(files) > 1:
        defines = re.compile(rf"\bfn\s+(r#)?{re.escape(function)}\b")
        files = [file for file in files if defines.search(text_of(file))] or files
    return files[0]


def _walk(module: Module, folder: str, outer: tuple[str, ...]) -> Iterator[Module]:
    """The module and those in it. `folder` is where the files of its `mod` items are."""
    if module.file in outer:
        return
    yield module
    beside, outer = os.path.dirname(module.file), (*outer, module.file)
    scopes = [(module.path, folder)]
    given: list[str] = []  # By `path` attributes. Under `cfg_attr` there may be several.
    for token in _tokens(text_of(module.file)):
        path, folder = scopes[-1]
        name = token["name"]
        places = [os.path.join(beside if path == module.path else folder, each) for each in given]
        if token["path"]:
            given.append(token["path"])
        elif token["include"]:
            file = os.path.normpath(os.path.join(beside, token["include"]))
            yield from _walk(Module(path, file), os.path.dirname(file), outer)
        elif token["body"] == "{":
            scopes.append(((*path, name), places[0] if places else os.path.join(folder, name)))
            yield Module((*path, name), module.file)
        elif name:
            own = os.path.join(folder, name)
            files = dict.fromkeys([f"{own}.rs", f"{own}/mod.rs"], own)
            files = {**{place: os.path.dirname(place) for place in places}, **files}
            for file in filter(os.path.isfile, files):
                yield from _walk(Module((*path, name), os.path.normpath(file)), files[file], outer)
        elif token["mark"] == "{":
            scopes.append(scopes[-1])
        elif token["mark"] == "}" and len(scopes) > 1:
            scopes.pop()
        if name or token["mark"]:
            given = []


def _tokens(text: str) -> Iterator[re.Match[str]]:
    place = 0
    while token := TOKEN.search(text, place):
        yield token
        place, depth = token.end(), 1 if token["comment"] else 0
        while depth and (mark := COMMENT_MARK.search(text, place)):  # Block comments nest.
            place, depth = mark.end(), depth + (1 if mark[0] == "/*" else -1)
