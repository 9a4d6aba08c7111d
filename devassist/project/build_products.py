"""Recognising the git-ignored files that a build wrote. All others stay out of the sandbox."""

import contextlib
import os
import re

_COMPILED = r".+\.(so(\.\d+)*|pyd|dylib|dll|exe|o|a|lib|node|wasm|class|jar|beam|mo|qm)"
# By name alone: a "generated, do not edit" header is as likely to top a file of passwords.
_GENERATED = (
    r"(\w*_)?version_*\.(pyi?|txt|h)|VERSION|__config__\.py|(parse|lex|yacc)tab\.py|Cargo\.lock"
    r"|.+_pb2(_grpc)?\.pyi?|.+\.pb\.(go|h|cc)|.+_pb\.(js|rb)|\w+_(rc|ui)\.py|ui_\w+\.py"
    r"|\.pnp\.(cjs|loader\.mjs|data\.json)|install-state\.gz"
)
_PRODUCT = re.compile(f"{_COMPILED}|{_GENERATED}")
_SCRIPT = re.compile(r"(.+?)\.([cm]?js|d\.[cm]?ts|css)")
_SCRIPT_SOURCES = (".ts", ".tsx", ".mts", ".cts", ".coffee", ".scss", ".less")
_BUNDLE_LISTS = ("package.json", "manifest.json")
_PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
# The file by which each toolchain's folder is known.
_BUILD_MARKS = {"CMakeCache.txt": "cmake", "build.ninja": "ninja"}
_VENDOR_MARKS = {"autoload.php": "composer", "modules.txt": "go"}

BUNDLE_FOLDERS = frozenset({"dist", "build", "lib", "out", "esm", "cjs", "bundles"})


def is_package_metadata(folder: str) -> bool:
    """Whether a folder describes an installed Python package or holds Yarn's. It goes in whole."""
    return folder.endswith((".egg-info", ".dist-info", "/.yarn/cache", "/.yarn/unplugged"))


def is_cargo_target(folder: str) -> bool:
    """Whether cargo builds in a folder. It is never copied: a sandbox gets a layer on it."""
    if os.path.isfile(f"{folder}/.rustc_info.json"):
        return True
    return _is_target_of(folder, "Cargo.toml") and os.path.isfile(f"{folder}/CACHEDIR.TAG")


def is_maven_target(folder: str) -> bool:
    """Whether Maven builds in a folder. It stays out, since Maven would trust a stale class."""
    marks = ("classes", "test-classes", "maven-status")
    return _is_target_of(folder, "pom.xml") and any(os.path.isdir(f"{folder}/{m}") for m in marks)


def _is_target_of(folder: str, manifest: str) -> bool:
    above, name = os.path.split(folder)
    return name == "target" and os.path.isfile(f"{above}/{manifest}")


def toolchain_of(folder: str) -> str | None:
    """The toolchain that wrote all of a folder and needs all of it, if any did."""
    marks = _VENDOR_MARKS if os.path.basename(folder) == "vendor" else _BUILD_MARKS
    for mark, toolchain in marks.items():
        if os.path.isfile(f"{folder}/{mark}"):
            return toolchain
    return None


def is_built_file(file: str) -> bool:
    """Whether an ignored file is compiled code, or is generated from the project's source alone."""
    folder, name = os.path.split(file)
    if _PRODUCT.fullmatch(name):
        return True
    if script := _SCRIPT.fullmatch(name):
        return any(os.path.isfile(f"{folder}/{script[1]}{end}") for end in _SCRIPT_SOURCES)
    return os.path.splitext(name)[1] in ("", ".out", ".test") and _is_program(file)


def is_bundled_file(name: str, ignored_folders: list[str]) -> bool:
    """Whether a file may be a bundler's output. The folders are the ignored ones above it."""
    is_script = _SCRIPT.fullmatch(name) is not None or name in _BUNDLE_LISTS
    return is_script and not BUNDLE_FOLDERS.isdisjoint(ignored_folders)


def _is_program(file: str) -> bool:
    if os.access(file, os.X_OK) and os.path.isfile(file):
        with contextlib.suppress(OSError), open(file, "rb") as stream:
            return stream.read(4) in _PROGRAM_STARTS
    return False
