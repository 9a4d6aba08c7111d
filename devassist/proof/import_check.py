"""Whether the modules that a patch touches can be imported, since no test may load them."""

import posixpath
import re

from ..environment.run_environment import RunEnvironment
from ..environment.workspace import Workspace
from ..project.patch import Patch
from ..util.text import clip

MOST_MODULES, SECONDS = 20, 20
MARK = "cannot be imported: "
# A script may stop for want of its arguments, its input or its variables. That is no fault.
IMPORTS = f"""\
import importlib, os, re, sys, traceback
sys.path[:1] = [os.path.abspath(folder) for folder in (sys.argv[1], ".", "src")]
name, sys.argv = sys.argv[2], sys.argv[2:]
try:
    importlib.import_module(name)
except Exception as error:
    lacks_input = isinstance(error, (LookupError, EOFError, TypeError, ValueError)) and re.search(
        r"argv|environ|getenv|stdin|input[(]", "".join(traceback.format_tb(error.__traceback__))
    )
    if not lacks_input:
        print("\\n{MARK}" + type(error).__name__ + ": " + str(error).partition("\\n")[0], flush=True)
finally:
    os._exit(0)
"""
FAULT_IN_THE_CODE = re.compile(r"(Import|ModuleNotFound|Name|Syntax|Attribute|Type|Value)Error")
OTHER_PLATFORM = re.compile(
    r"'(_?win(reg|sound|api|32\w+)|msvcrt|nt|pywintypes|(?i:windll)|AppKit|Foundation|objc|_scproxy)'"
)


def import_errors(environment: RunEnvironment, code: Patch) -> list[str]:
    """The errors on import that a patch brings in, each as a sentence."""
    paths = [c.path for c in code if c.after and c.path.endswith(".py")][:MOST_MODULES]
    files = {*environment.snapshot.paths, *(change.path for change in code)}

    def errors_with(patch: Patch, modules: list[str]) -> dict[str, str]:
        if not modules:
            return {}
        with environment.fresh(patch) as workspace:
            found = {path: _error_of(workspace, path, files) for path in modules}
        return {path: error for path, error in found.items() if error}

    now = errors_with(code, paths)
    before = errors_with((), [path for path in now if path in environment.snapshot])
    for path in now:
        if path in environment.snapshot:
            before.setdefault(path, "")
    return [
        f"{path} {MARK}{now[path]}" for path in now if is_new_fault(now[path], before.get(path))
    ]


def is_new_fault(error: str, earlier: str | None) -> bool:
    """Whether an error on import is the patch's doing. `earlier` is None for a new module.

    Any error is, if there was none. Otherwise the module may need a service or another platform.
    """
    if earlier == "":
        return True
    is_in_the_code = FAULT_IN_THE_CODE.match(error) and not OTHER_PLATFORM.search(error)
    return bool(is_in_the_code) and error != earlier


def _error_of(workspace: Workspace, path: str, files: set[str]) -> str:
    top = posixpath.dirname(path)
    while top and f"{top}/__init__.py" in files:
        top = posixpath.dirname(top)
    name = path.removeprefix(top).strip("/").removesuffix(".py").removesuffix("/__init__")
    if not name.replace("/", "").replace("-", "_").isidentifier():
        return ""
    command = ["python", "-c", IMPORTS, top or ".", name.replace("/", ".")]
    output = workspace.sandbox.run(command, timeout=min(SECONDS, workspace.seconds_left())).output
    error = clip(output.rpartition(f"\n{MARK}")[2].strip(), 300) if f"\n{MARK}" in output else ""
    return "" if "no known parent package" in error else error
