"""Finding the project's Python and what it needs mounted, without running it."""

import glob
import os
import shutil
import site
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from ..project.excluded_files import is_python_environment
from ..util.errors import EnvironmentProblem, UsageError
from ..util.paths import folders_up_to_root
from .poetry_environments import poetry_environments

ENVIRONMENT_FOLDERS = (".venv", "venv")
INSTALLATION_PARTS = ("bin", "lib", "lib64", "include", "pyvenv.cfg")


@dataclass
class Interpreter:
    """A Python, with the mounts, links and variables that it needs in a sandbox."""

    path: Path
    mounts: list[Path] = field(default_factory=list)
    links: dict[Path, Path] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)


def find_interpreter(project: Path, root: Path, chosen: str | None) -> Interpreter:
    """The chosen Python, else the project's environment, the active one, or our own."""
    python = _chosen(chosen, root) if chosen else _default(project, root)
    if not python.is_file():
        raise EnvironmentProblem(
            f"{python} leads to {os.path.realpath(python)}, which does not exist."
            " Make the environment again, or pass --python.",
            "broken_python",
        )
    interpreter = Interpreter(python)
    _follow(interpreter, project)
    if python == Path(sys.executable) and site.ENABLE_USER_SITE:
        packages = Path(site.getusersitepackages())  # Where `pip install --user` put pytest.
        if packages.is_dir():
            interpreter.mounts.append(packages)
            interpreter.env["PYTHONUSERBASE"] = site.getuserbase()
    return interpreter


def installation_of(python: Path, project: Path) -> Interpreter:
    """What a Python other than the project's needs in a sandbox."""
    interpreter = Interpreter(python)
    if python.is_file():
        _follow(interpreter, project)
    return interpreter


def _default(project: Path, root: Path) -> Path:
    above = folders_up_to_root(project, root)
    names = [*filter(None, [os.environ.get("UV_PROJECT_ENVIRONMENT")]), *ENVIRONMENT_FOLDERS]
    folders = [up / name for up in above for name in names]
    active = [
        Path(os.environ[name]).absolute()
        for name in ("VIRTUAL_ENV", "CONDA_PREFIX")
        if os.environ.get(name)
    ]
    central = [folder for up in above for folder in poetry_environments(up)]
    # Like Poetry, pass over the environment that conda activates in every shell.
    is_base = os.environ.get("CONDA_DEFAULT_ENV") == "base" and not os.environ.get("VIRTUAL_ENV")
    folders += central + active if is_base else active + central
    for folder in folders:
        if is_python_environment(folder) and os.path.lexists(folder / "bin/python"):
            return folder / "bin/python"
    return Path(sys.executable)


def named_python(name: str) -> Path:
    """The interpreter that `--python` names, by path, environment or name on PATH."""
    path = Path(name).expanduser()
    found = shutil.which(path / "bin/python" if path.is_dir() else path)
    if not found:
        raise UsageError(f"--python: no interpreter at {name}")
    return Path(os.path.abspath(found))


def _chosen(name: str, root: Path) -> Path:
    python = named_python(name)
    with python.open("rb") as file:
        is_script = file.read(2) == b"#!"
    if is_script and not python.resolve().is_relative_to(root):
        # A version manager's shim. The user named it, and it is not the project's.
        ask = [str(python), "-I", "-S", "-c", "import sys; print(sys.executable)"]
        answer = subprocess.run(ask, capture_output=True, stdin=subprocess.DEVNULL, check=False)
        if answer.returncode:
            raise UsageError(f"--python: {python} does not start; give the interpreter's own path")
        return Path(os.fsdecode(answer.stdout).strip())
    return python


def _follow(interpreter: Interpreter, project: Path) -> None:
    """Walks the links from the interpreter to its real file, mounting each installation met."""
    hop = interpreter.path
    while True:
        prefix = hop.parent.parent
        is_mounted = _mount(interpreter, prefix, project)
        if (home := _home_of(prefix)) and not _mount(interpreter, home.parent, project):
            _mount(interpreter, home.resolve().parent, project)
        if not hop.is_symlink():
            break
        target = Path(os.path.normpath(hop.parent / os.readlink(hop)))
        if not is_mounted:
            interpreter.links[hop] = target = hop.resolve()
        hop = target
    _mount(interpreter, hop.resolve().parent.parent, project)


def _mount(interpreter: Interpreter, prefix: Path, project: Path) -> bool:
    standard_library = glob.glob(f"{glob.escape(str(prefix))}/lib*/py*/os.py")
    if not standard_library and not is_python_environment(prefix):
        return False
    if project.is_relative_to(prefix) or Path.home().is_relative_to(prefix):
        folders = [prefix / part for part in INSTALLATION_PARTS if (prefix / part).exists()]
    else:
        folders = [prefix]
    interpreter.mounts += [folder for folder in folders if folder not in interpreter.mounts]
    return True


def _home_of(environment: Path) -> Path | None:
    """The `bin` folder of the Python that a virtual environment was made from."""
    settings = environment / "pyvenv.cfg"
    if settings.is_file():
        for line in settings.read_text("utf-8-sig", "replace").splitlines():
            key, _, value = line.partition("=")
            if key.strip().lower() == "home" and os.path.isabs(value.strip()):
                return Path(os.path.normpath(value.strip()))
    return None
