"""The values of `exclude` and `protect`, which are globs or paths, as globs from the project."""

import os
import re
from pathlib import Path

_FIRST_WILD_SEGMENT = re.compile(r"(?:^|(?<=/))(?=[^/]*[*?\[\\])")


def patterns_for(text: str, base: Path, project: Path, root: Path) -> list[str]:
    """Patterns for every file that the text can mean. `base` is the folder it was written in."""
    if places := _places(text, base, project, root):
        name = text.rstrip("/")
        if "/" in name or name in (".", "..", "~"):
            return [_anchored(place, project) or "/*" for place in places]
        # A bare name matches at any depth, as in .gitignore, where a link is never a folder.
        slash = "" if any(map(os.path.islink, places)) else text[len(name) :]
        targets = (_anchored(place, project) for place in places if place.name != name)
        return [_escaped(name) + slash, *filter(None, targets)]
    if text.startswith(("~/", "./", "../")):
        outside = Path(os.path.abspath(base / os.path.expanduser(text)))
        if os.path.lexists(outside):  # It may be inside a mount.
            return [_anchored(outside, Path(outside.anchor))]
    if text.startswith("!"):
        return [f"!{pattern}" for pattern in patterns_for(text[1:], base, project, root)]
    folder, *wild = _FIRST_WILD_SEGMENT.split(text, maxsplit=1)
    if folder and wild and (places := _places(folder, base, project, root)):
        return [f"{_anchored(place, project)}/{wild[0]}" for place in places]
    # Nothing is there yet, but a patch may add it.
    return [re.sub(rf"^(\.|{re.escape(project.as_posix())})/", "/", text)]


def _places(path: str, base: Path, project: Path, root: Path) -> list[Path]:
    """What exists in the repository under this path, with where a link leads."""
    places: list[Path] = []
    for reading in (base / os.path.expanduser(path), project / path.lstrip("/")):
        if path and os.path.lexists(reading):
            itself = os.path.join(os.path.realpath(reading.parent), reading.name)
            both = Path(os.path.normpath(itself)), Path(os.path.realpath(reading))
            places += [place for place in both if place.is_relative_to(root)]
        if places and path.partition("/")[0] in (".", ".."):  # That says where it starts.
            break
    return list(dict.fromkeys(places))


def _anchored(place: Path, project: Path) -> str:
    """A pattern for this one path; empty for the project itself."""
    return "".join(f"/{_escaped(part)}" for part in Path(os.path.relpath(place, project)).parts)


def _escaped(name: str) -> str:
    return re.sub(r"[\\\[\]*?]|^[!#]| $", r"\\\g<0>", name)
