"""Which versions of Python a project takes."""

import re

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from ...util.paths import folders_up_to_root
from .dependency_files import DependencyFiles, unusable

# Best first: a well-worn version has wheels for both old pins and new.
VERSIONS = tuple(f"3.{minor}" for minor in (12, 13, 11, 10, 9, 8, *range(14, 20)))


def allowed_versions(requirement: str, *, may_be_none: bool = False) -> list[str]:
    """The versions that `requires-python`, or Poetry's form of it, allows; best first."""
    try:
        options = [
            SpecifierSet(_standard(part.strip())) for part in re.split(r"\|\|?", requirement)
        ]
    except InvalidSpecifier:
        raise unusable(f"{requirement!r} is not a range of Python versions") from None
    allowed = [
        version
        for version in VERSIONS
        if any(f"{version}.{patch}" in option for option in options for patch in range(40))
    ]
    if not allowed and not may_be_none:
        raise unusable(f"the project needs Python {requirement}, and a sandbox 3.8 or newer")
    return allowed


def pinned_version(files: DependencyFiles) -> str | None:
    """The version in the nearest `.python-version`, if there is one."""
    for folder in folders_up_to_root(files.project, files.root):
        text = files.text(folder / ".python-version")
        if match := re.search(r"^\s*(?:c?python[-@]?)?(\d\.\d+)", text, re.MULTILINE):
            return allowed_versions(match[1])[0]
    return None


def _standard(text: str) -> str:
    if match := re.fullmatch(r"~?\s*(\d+(\.\d+)?)(\.\d+|\.\*)?", text):
        return f"=={match[1]}.*"
    return re.sub(r"(?<=\d)\s+(?=[<>!])", ",", text.replace("^", ">=").removeprefix("*"))
