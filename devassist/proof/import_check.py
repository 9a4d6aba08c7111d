"""Whether the modules that a patch touches can be imported, since no test may load them."""

import posixpath

from ..environment.run_environment import RunEnvironment
from ..environment.workspace import Workspace
from ..project.patch import Patch
from ..util.text import clip

MOST_MODULES, SECONDS = 20, 20
MARK = "cannot be imported: "
# Other errors come from what a script does once it runs: its arguments, its input, its settings.
IMPORTS = f"""\
import importlib, os, sys
sys.path[:1] = [os.path.abspath(folder) for folder in (sys.argv[1], ".", "src")]
name, sys.argv = sys.argv[2], sys.argv[2:]
try:
    importlib.import_module(name)
except (ImportError, NameError, SyntaxError, AttributeError) as error:
    print("\\n{MARK}" + type(error).__name__ + ": " + str(error).partition("\\n")[0], flush=True)
finally:
    os._exit(0)
"""


def import_errors(environment: RunEnvironment, code: Patch) -> list[str]:
    """Those that the patch brings in."""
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
    return [f"{path} {MARK}{now[path]}" for path in now if now[path] != before.get(path)]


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
