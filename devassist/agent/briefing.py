"""The first message: all that the harness can find out without spending a turn."""

import posixpath
from collections.abc import Mapping

from ..environment.run_environment import RunEnvironment
from ..project.snapshot import Snapshot
from ..retrieval.excerpts import lines_shown
from ..retrieval.folder_map import folder_map
from ..retrieval.search import search
from ..retrieval.sections import code_section, nearest_test_section
from ..retrieval.size_limit import size_of
from ..util.paths import folders_up_to_root
from ..util.text import clip, well_formed

RULES_CHARACTERS, FEWEST_RULES_CHARACTERS = 8000, 1500
MESSAGE_BYTES = 28_000
"""Of a first request's 40 KB, what the prompt, the tools and the notes of earlier runs leave."""
CODE_BYTES, NEAREST_TEST_BYTES, MAP_BYTES = 15_000, 3500, 2000
HEADINGS_BYTES = 100
RULE_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
"""In each folder, the first of these that is there holds the project's rules."""


def prepare(snapshot: Snapshot, about: str) -> None:
    """Do the slow part of `compose` ahead of time.

    Most of the work is kept even if `compose` is then given another `about`.
    """
    search(snapshot, about)


def compose(
    environment: RunEnvironment, sections: dict[str, str | None], *, about: str = ""
) -> str:
    """Write the first message: the sections, the code related to `about`, a map and the rules."""
    environment.workspace.list_dir()  # A sandbox that cannot start must fail before a model is paid.
    room = MESSAGE_BYTES - HEADINGS_BYTES - size_of(_joined(sections))
    heading, rules = _project_rules(environment)
    rules = _shortened(rules, room - MAP_BYTES)
    found = found_sections(
        environment.snapshot, about, room - size_of(rules), sections.get("Suspects")
    )
    return well_formed(_joined(sections | found | {heading: rules}))


def found_sections(
    snapshot: Snapshot, about: str, room: int, suspects: str | None = None
) -> dict[str, str]:
    """What a search adds to the message, in at most `room` bytes."""
    findings = search(snapshot, about)
    files = folder_map(snapshot, findings.paths, min(MAP_BYTES, room // 3))
    room -= size_of(files)
    test = nearest_test_section(findings, min(NEAREST_TEST_BYTES, room // 4))
    room -= size_of(test)
    code = code_section(findings, min(CODE_BYTES, room), lines_shown(suspects or ""))
    if not snapshot.paths:
        files = "The folder is empty."
    heading = "Failing tests" if findings.test and findings.test.has_failed else "Nearest tests"
    return {"Related code": code, heading: test, "Files": files}


def _joined(sections: Mapping[str, str | None]) -> str:
    return "\n\n".join(f"# {name}\n{text}" for name, text in sections.items() if text)


def _shortened(rules: str, room: int) -> str:
    """Clip the project's rules to fit. They give way only to a long request with long failures."""
    limit = RULES_CHARACTERS
    while limit > FEWEST_RULES_CHARACTERS and size_of(clip(rules, limit)) > room:
        limit -= 500
    return clip(rules, limit)


def _project_rules(environment: RunEnvironment) -> tuple[str, str]:
    """The names and the text of the rule files from the repository's root down to the project."""
    snapshot = environment.snapshot
    entries = {entry.path.lower(): entry for entry in snapshot.entries}
    names, texts = [], []
    for level in reversed(range(len(folders_up_to_root(environment.project, environment.root)))):
        for name in RULE_FILES:
            if entry := entries.get(f"{'../' * level}{name.lower()}"):
                path = entry.path
                if entry.link:  # One is often a link to another.
                    path = posixpath.normpath(posixpath.join(posixpath.dirname(path), entry.link))
                names.append(name)
                texts.append(snapshot.text(path).replace("\r\n", "\n").strip())
                break
    return ", ".join(dict.fromkeys(names)), "\n\n".join(dict.fromkeys(texts))
