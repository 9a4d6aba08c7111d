"""Notes what the tests reach for: variables and paths that are absent, programs and the network.

The host knows what the sandbox withholds. It tells from these notes whether a test is blocked.
"""

from __future__ import annotations

import os
import re
import sys
from types import FrameType
from typing import Any

from .report import PROJECT, emit, reached, relative

MOST_PER_TEST, MOST_IN_ALL = 100, 5000
OF_VARIABLES = ("variable", "environment")
STDLIB = os.path.dirname(os.__file__)
HOME = os.environ.get("HOME", "/")
# They open files, and look for them, on nobody's behalf.
MACHINERY = re.compile(
    r"importlib\._boot|\b(traceback|warnings|runpy|zipimport|probe/endless)(\.py|>)"
)
USES_THE_HISTORY = re.compile(r"(^|[ /])git (?!-C|--version|init|clone|version|config)")

_stat, _lookup, _iterate = os.stat, type(os.environ).__getitem__, type(os.environ).__iter__
_told: set[tuple[Any, ...]] = set()
_chosen: set[str] = set()
"""The variables that the tests set or clear themselves."""


def _note(kind: str, name: str, start: FrameType | None = None) -> None:
    """Record a reach, with the project's nearest line and whether a library came between."""
    frame: FrameType | None = start or sys._getframe(2)
    place, line, is_direct, is_at_import = "", 0, True, False
    while frame:
        file = frame.f_code.co_filename
        if own := file[0] != "<" and relative(file):
            place, line = (place, line) if place else (own, frame.f_lineno)
            # A runner script is at its top level for as long as the tests run.
            is_module = frame.f_code.co_name == "<module>"
            is_at_import |= is_module and frame.f_globals.get("__name__") != "__main__"
        elif not place:
            if MACHINERY.search(file):
                return
            if kind == "path" and frame.f_code.co_name == "which":
                kind, name = "program", os.path.basename(name)
                if _is_on_the_path(name):
                    return
            if kind == "variable" and (file.endswith("/monkeypatch.py") or _is_pop(frame)):
                _chosen.add(name)
            is_ours = file.startswith((STDLIB, "<", os.path.dirname(__file__)))
            is_direct &= is_ours and "-packages/" not in file
        frame = frame.f_back
    if not place or name in _chosen:
        return
    note = kind, name, place, line, is_direct
    if not is_at_import and len(reached) < MOST_PER_TEST:
        reached[note] = None
    # What it gave may be kept, in a constant or a cache, and serve any later test.
    if note not in _told and len(_told) < MOST_IN_ALL and (is_direct or kind in OF_VARIABLES):
        _told.add(note)
        emit("reached", note=note)


def _is_pop(frame: FrameType) -> bool:
    return frame.f_code.co_name == "pop" and "collections" in frame.f_code.co_filename


def _is_on_the_path(program: str) -> bool:
    return any(os.access(f"{folder}/{program}", os.X_OK) for folder in os.get_exec_path())


def _name_of(path: object) -> str:
    """As the host can find it. Empty for what cannot be the user's."""
    if not isinstance(path, (str, bytes, os.PathLike)):
        return ""
    full = os.path.abspath(os.fsdecode(path))
    if full.startswith(HOME + "/"):
        return "~" + full[len(HOME) :]
    if full.startswith(PROJECT + "/"):
        return relative(full)
    is_beside = full.startswith(os.path.dirname(PROJECT) + "/")
    return "" if full.startswith(("/tmp/", "/proc/", "/dev/")) and not is_beside else full


def _on_open(path: object, _mode: object, flags: int) -> None:
    if flags & (os.O_WRONLY | os.O_CREAT) or not (name := _name_of(path)):
        return
    if not os.access(path, os.F_OK):  # type: ignore[arg-type]
        _note("path", name)
    elif name[0] not in "/~":
        _note("read", name)


def _on_listing(path: Any) -> None:
    if isinstance(path, int):
        return
    name = "." if os.path.abspath(os.fsdecode(path or ".")) == PROJECT else _name_of(path)
    if name and name[0] not in "/~":
        _note("listing", name)
    elif name and not os.access(path, os.F_OK):
        _note("path", name)


def _on_failed_import(module: str, folders: Any) -> None:
    """Note where in the project the module would have been, if the project's code asked for it."""
    frame: FrameType | None = sys._getframe()
    while frame and re.search(r"importlib|devassist_probe/", frame.f_code.co_filename):
        frame = frame.f_back
    if not (frame and relative(frame.f_code.co_filename)):
        return
    for folder in sys.path if folders is None else folders:
        if path := relative(os.path.abspath(os.path.join(folder, module.rpartition(".")[2]))):
            _note("path", path + ".py", frame)
            _note("path", path, frame)


class _LastFinder:
    """An import finder that is asked only for what no other has found. It finds nothing."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        _quietly(_on_failed_import, name, path)


def _on_connect(socket: Any, address: Any) -> None:
    if socket.type & 0xF == 2:  # A datagram socket connects to nothing.
        return
    if not isinstance(address, tuple):
        if not os.access(address, os.F_OK):
            _note("service", os.fsdecode(address))
    elif not _is_local(address[0]):
        _note("host", str(address[0]))
    elif not _is_listening(address[1]):
        _note("service", f"port {address[1]}")
    else:  # It has come up, after all.
        for note in [each for each in reached if each[:2] == ("service", f"port {address[1]}")]:
            del reached[note]


def _on_name_lookup(host: Any, *_: object) -> None:
    name = os.fsdecode(host or "")
    if not (_is_local(name) or re.fullmatch(r"[\d.]+|.*:.*", name)):
        _note("host", name)


def _on_start(program: Any, arguments: Any, folder: Any, _env: object) -> None:
    name = os.fsdecode(program)
    _note("process" if "/" in name or _is_on_the_path(name) else "program", name)
    words = " ".join(map(os.fsdecode, arguments)) if isinstance(arguments, (list, tuple)) else ""
    is_inside = f"{os.path.abspath(folder or '.')}/".startswith(PROJECT + "/")
    if is_inside and USES_THE_HISTORY.search(words):
        _note("path", ".git/HEAD")


def _on_setting(name: bytes, *_: object) -> None:
    _chosen.add(os.fsdecode(name))


def _is_local(host: str) -> bool:
    names = ("", "localhost", "::1", "::", "0.0.0.0", os.uname().nodename)
    return host in names or host.startswith("127.")


def _is_listening(port: int, read: Any = open) -> bool:
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        if os.access(table, os.R_OK):
            with read(table) as file:
                if re.search(rf":{port:04X} 0+:0000 0A ", file.read()):
                    return True
    return False


_WATCHERS: dict[str, Any] = {
    "open": _on_open,
    "os.listdir": _on_listing,
    "os.scandir": _on_listing,
    "socket.connect": _on_connect,
    "socket.getaddrinfo": _on_name_lookup,
    "socket.gethostbyname": _on_name_lookup,
    "subprocess.Popen": _on_start,
    "os.putenv": _on_setting,
}


def _quietly(watcher: Any, *arguments: Any) -> None:
    """A test may have replaced anything that a watcher uses, and must not fail for it."""
    try:  # noqa: SIM105
        watcher(*arguments)
    except Exception:
        pass


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _WATCHERS:
        _quietly(_WATCHERS[event], *arguments)


def _variable(environ: Any, name: str) -> Any:
    __tracebackhide__ = True
    try:
        return _lookup(environ, name)
    except KeyError:
        if b"PATH" in environ._data and isinstance(name, str):  # Or the test has emptied it.
            _quietly(_note, "variable", name)
        raise


def _variables(environ: Any) -> Any:
    _quietly(_note, "environment", "*")
    return _iterate(environ)


def _on_absence(path: object) -> None:
    if name := _name_of(path):
        _note("path", name)


class _Stat:
    """`os.stat`, which raises no audit event. Like it, this is no method in a class's body."""

    __name__ = __qualname__ = "stat"

    def __call__(self, path: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        try:
            return _stat(path, **options)
        except FileNotFoundError:
            _quietly(_on_absence, path)
            raise


def begin_test() -> None:
    """Forget the last test's notes."""
    reached.clear()
    _chosen.clear()


def start() -> None:
    """Begin watching this process."""
    sys.addaudithook(_audit)
    type(os.environ).__getitem__ = _variable  # type: ignore[method-assign]
    type(os.environ).__iter__ = _variables  # type: ignore[method-assign]
    sys.meta_path.append(_LastFinder())
    os.stat = _Stat()
    for functions in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        functions.add(os.stat)
