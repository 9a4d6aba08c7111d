"""Writing a new plugin's package."""

import re
from importlib import resources
from pathlib import Path
from string import Template

from ..util.errors import UsageError

TAKEN = ("agent", "builtin", "sandbox")
FILES = {
    "pyproject.toml": "pyproject.toml.in",
    "README.md": "README.md.in",
    "devassist_$identifier/__init__.py": "plugin.py.in",
    "tests/test_$identifier.py": "test.py.in",
}


def write_plugin(given: str) -> Path:
    """Make a plugin's package from the template, in the current folder, and return its path."""
    name = given.strip().lower().replace("_", "-").removeprefix("devassist-")
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name) or len(name) > 40:
        raise UsageError(
            f"{given!r} cannot name a plugin: use up to 40 letters, digits and hyphens, as in my-linter"
        )
    if name in TAKEN:
        raise UsageError(f"devassist-{name} is a part of DevAssist; choose another name")
    folder = Path(f"devassist-{name}")
    words = {"name": name, "identifier": name.replace("-", "_")}
    templates = resources.files(__package__) / "template"
    try:
        folder.mkdir()
        for target, source in FILES.items():
            path = folder / Template(target).substitute(words)
            path.parent.mkdir(exist_ok=True)
            text = (templates / source).read_text("utf-8")
            path.write_text(Template(text).substitute(words), "utf-8")
    except OSError as error:
        raise UsageError(f"cannot make {folder}: {error.strerror}") from None
    return folder
