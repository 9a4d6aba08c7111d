"""uv, Poetry and tox, each made to use the environment that the user already has."""

from importlib import resources

from ...project.excluded_files import is_python_environment
from ..interpreter import installation_of
from .grant import Grant

TOX_PLUGIN = {
    "devassist_tox-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: devassist-tox\nVersion: 1\n",
    "devassist_tox-1.dist-info/entry_points.txt": "[tox]\ndevassist = devassist_tox\n",
}


def add_uv(grant: Grant) -> None:
    """Have `uv run` start its command without syncing the environment, which is read-only."""
    grant.env["UV_NO_SYNC"] = "1"
    grant.stay_offline(UV_OFFLINE="1")
    if is_python_environment(environment := grant.python.parent.parent):
        grant.env["UV_PROJECT_ENVIRONMENT"] = str(environment)


def add_poetry(grant: Grant) -> None:
    """Have `poetry run` take the project's environment for the active one."""
    if is_python_environment(environment := grant.python.parent.parent):
        grant.env["VIRTUAL_ENV"] = str(environment)


def add_tox(grant: Grant) -> None:
    """Grant a layer on each of the project's tox environments, with the Python under it."""
    for settings in sorted(grant.project.glob(".tox/*/pyvenv.cfg")):
        folder = settings.parent
        if folder.resolve() != folder or folder.name.startswith(".pkg"):
            continue
        grant.layers.append(folder)
        python = installation_of(folder / "bin/python", grant.project)
        grant.mount(*python.mounts)
        grant.links |= python.links
    plugin = (resources.files(__package__) / "tox_plugin.py").read_text("utf-8")
    grant.modules |= TOX_PLUGIN | {"devassist_tox.py": plugin}
