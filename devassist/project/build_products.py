"""The git-ignored files that tests load. All others are private, and stay out of the sandbox."""

import contextlib
import os
import re

_COMPILED = r".+\.(so(\.\d+)*|pyd|dylib|dll|exe|o|a|lib|node|wasm|class|jar|beam|mo|qm)"
# By name alone: a "generated, do not edit" header is as likely to top a file of passwords.
_GENERATED = (
    r"(\w*_)?version_*\.(pyi?|txt|h)|VERSION|__config__\.py|(parse|lex|yacc)tab\.py|Cargo\.lock"
    r"|.+_pb2(_grpc)?\.pyi?|.+\.pb\.(go|h|cc)|.+_pb\.(js|rb)|\w+_(rc|ui)\.py|ui_\w+\.py"
)
_PRODUCT = re.compile(f"{_COMPILED}|{_GENERATED}")
_SCRIPT = re.compile(r"(.+?)\.([cm]?js|d\.[cm]?ts|css)")
_SCRIPT_SOURCES = (".ts", ".tsx", ".mts", ".cts", ".coffee", ".scss", ".less")
_BUNDLE_FOLDERS = frozenset({"dist", "build", "lib", "out", "esm", "cjs", "bundles"})
_BUNDLE_LISTS = ("package.json", "manifest.json")
_PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
# CMake, Ninja and Meson, Cargo, Composer, and Go's vendor folder.
_TOOLCHAIN_MARKS = ("CMakeCache.txt", "build.ninja", ".rustc_info.json")
_VENDOR_MARKS = ("autoload.php", "modules.txt")


def is_built_folder(folder: str) -> bool:
    """Whether a toolchain wrote all of an ignored folder, and needs all of it."""
    name = os.path.basename(folder)
    marks = _VENDOR_MARKS if name == "vendor" else _TOOLCHAIN_MARKS
    is_metadata = name.endswith((".egg-info", ".dist-info"))
    return is_metadata or any(os.path.isfile(f"{folder}/{mark}") for mark in marks)


def is_built_file(file: str, ignored_folders: list[str]) -> bool:
    """Whether an ignored file is a build product. The folders are the ignored ones above it."""
    folder, name = os.path.split(file)
    if _PRODUCT.fullmatch(name):
        return True
    script = _SCRIPT.fullmatch(name)
    if (script or name in _BUNDLE_LISTS) and not _BUNDLE_FOLDERS.isdisjoint(ignored_folders):
        return True
    if script:
        return any(os.path.isfile(f"{folder}/{script[1]}{end}") for end in _SCRIPT_SOURCES)
    return os.path.splitext(name)[1] in ("", ".out", ".test") and _is_program(file)


def _is_program(file: str) -> bool:
    if os.access(file, os.X_OK) and os.path.isfile(file):
        with contextlib.suppress(OSError), open(file, "rb") as stream:
            return stream.read(4) in _PROGRAM_STARTS
    return False
