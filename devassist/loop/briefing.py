"""The first message: all that the harness can find out without spending a turn."""

import posixpath
from collections import defaultdict

from ..project.survey import folders_up_to_root
from ..text import clip, some_of, well_formed
from ..workbench import Workbench

MAP_CHARACTERS = 2000
RULES_CHARACTERS = 8000


def compose(bench: Workbench, sections: dict[str, str | None]) -> str:
    bench.workspace.list_dir()  # A sandbox that cannot start must fail before a model is paid.
    sections = sections | {"Files": project_map(bench), "AGENTS.md": _project_rules(bench)}
    return well_formed("\n\n".join(f"# {name}\n{text}" for name, text in sections.items() if text))


def project_map(bench: Workbench) -> str:
    """One line a folder, nearest the top first, while there is room."""
    snapshot = bench.snapshot
    folders = defaultdict(list)
    for path in snapshot.paths:
        folders[posixpath.dirname(path)].append(path)
    lines: list[str] = []
    for number, (folder, paths) in enumerate(folders.items()):
        if sum(map(len, lines)) > MAP_CHARACTERS:
            lines.append(f"({len(folders) - number} more folders)")
            break
        shown = [posixpath.basename(p) for p in paths if not snapshot.ignore.ignored_part(p)]
        if shown and not folder.startswith("."):
            shown.sort(key=lambda name: name.startswith("."))
            lines.append(f"{folder or '.'}/: {some_of(shown, 20)}")
    return "\n".join(lines) or "The folder is empty."


def _project_rules(bench: Workbench) -> str:
    levels = reversed(range(len(folders_up_to_root(bench.project, bench.root))))
    wanted = [f"{'../' * level}agents.md" for level in levels]
    found = {e.path.lower(): e.path for e in bench.snapshot.entries if e.path.lower() in wanted}
    # It is often a link, to CLAUDE.md say.
    links = {e.path: e.link for e in bench.snapshot.entries if e.link}
    paths = [found[name] for name in wanted if name in found]
    paths = [
        posixpath.normpath(posixpath.join(posixpath.dirname(p), links[p])) if p in links else p
        for p in paths
    ]
    text = "\n\n".join(bench.snapshot.text(path).replace("\r\n", "\n").strip() for path in paths)
    return clip(text, RULES_CHARACTERS)
