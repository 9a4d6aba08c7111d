"""How a built-in runner gets `devassist_probe` into the sandbox."""

import functools
from importlib import resources

from devassist import Launch

# Isolated, so that no file of the project can stand in for a module of ours.
WRAPPER = (
    "exec python -I -S -B -X utf8 -c 'import os, runpy, sys;"
    ' sys.path.append(os.environ["DEVASSIST_FILES"]);'
    ' runpy.run_module("devassist_probe.{module}", run_name="__main__")\' "$DEVASSIST_PROGRAM" "$@"'
)


@functools.cache
def probe_files() -> dict[str, str]:
    """The probe's sources, by their paths in the sandbox."""
    files = (resources.files(__package__) / "devassist_probe").iterdir()
    return {f"devassist_probe/{f.name}": f.read_text("utf-8") for f in files if f.is_file()}


def wrapping(program: str, module: str) -> Launch:
    """Run a module of the probe in the program's place. Its arguments are the real command line."""
    return Launch(files=probe_files(), wrappers={program: WRAPPER.format(module=module)})
