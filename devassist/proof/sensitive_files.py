"""Patches that a person must see first, such as files that run by themselves outside any sandbox."""

import posixpath
import re
from collections.abc import Callable, Sequence

from ..project.patch import Change, Patch, text_of
from ..result import Status
from ..util.text import some_of
from .protected_files import PROSE, tool_settings
from .verdict import Verdict

SENSITIVE = re.compile(
    r"(^|/)(\.github/(workflows|actions)|\.gitlab|\.circleci|\.buildkite|\.ci|\.husky|\.githooks"
    r"|\.(gitea|forgejo)/workflows|\.woodpecker)/"
    r"|(^|/)(\.gitlab-ci\.ya?ml|jenkinsfile|\.travis\.yml|\.drone\.yml|action\.ya?ml"
    r"|(azure|bitbucket)-pipelines\.ya?ml|\.pre-commit-(config|hooks)\.ya?ml|prek\.toml"
    r"|\.?lefthook.*|devassist\.(toml|ya?ml))$",
    re.IGNORECASE,
)
HEADER = re.compile(
    r'''(?s)(?:\s+|/\*.*?\*/|<!--.*?-->|""".*?"""|(?:#|//|--|;|<\?|\.\. )[^\n]*)*'''
)
"""The comments that a file starts with."""
SHORTEST_HEADER, LONGEST_HEADER = 600, 20_000
FORBIDS_EDITS = re.compile(r"(?im)^\W*@generated|^\W.*generated.*do not (edit|modify)")
GENERATED = re.compile(
    r"(?im)^\W*(this (file|code|module) (is|was|has been) |code |file )?"
    r"(auto-?|automatically )?generated (by|from|with|file|code|automatically)\b"
)
WRAPPED = re.compile(r"\b(this|the|an?|are|be)\r?\n\W*")
"""A line break within a sentence, after which "generated" is no statement about the file."""
SCAFFOLD = re.compile(
    r"(?i)generated (by|with) \W?django|quickstart|cookiecutter|scaffold|\w init\b|(free to|you can) edit"
)
"""A tool that writes a file once, for people to edit."""


def held_if_unsafe(
    verdict: Verdict, uncarried: Sequence[str], is_ignored: Callable[[str], bool]
) -> Verdict:
    """The verdict, held back if the patch is incomplete or touches what tests cannot vouch for."""
    if not (verdict.is_accepted or verdict.reason == "removes_work"):
        return verdict
    left = f"A patch cannot carry what commands did to {some_of(uncarried)} (binary, a link or ignored)."
    if uncarried and any(change.after is None for change in verdict.patch):
        return verdict.held_for_a_person(
            "incomplete_patch",
            f"{left} It also deletes files, so some could be lost.",
            is_final=False,
        )
    if not verdict.is_accepted:
        return verdict
    if uncarried and verdict.status is Status.DONE:
        why = f"{left} So it holds only a part of the task."
        return verdict.held_for_a_person("incomplete_patch", why, is_final=False)
    if paths := sensitive_paths(verdict.patch):
        touches = f"The patch touches {some_of(paths)}, which no test can vouch for."
        return verdict.held_for_a_person("needs_review", touches)
    for change in verdict.patch:
        if is_ignored(change.path):
            kind = "git ignores"
        elif edits_generated_file(change, verdict.patch):
            kind = "a tool generates"
        else:
            continue
        why = f"The patch edits {change.path}, which {kind}, so the change may not last."
        return verdict.held_for_a_person("needs_review", why, is_final=False)
    return verdict


def edits_generated_file(change: Change, patch: Patch) -> bool:
    """Whether a file's header says that a tool writes it, and the patch leaves its source alone."""
    start = text_of(change.before)[:LONGEST_HEADER]
    comments = HEADER.match(start)
    header = start[: max(SHORTEST_HEADER, comments.end() if comments else 0)]
    says_so = GENERATED.search(WRAPPED.sub(r"\1 ", header)) and not SCAFFOLD.search(header)
    if not (says_so or FORBIDS_EDITS.search(header)):
        return False
    return not any(_is_source_of(other, change.path, header) for other in patch if other != change)


def _is_source_of(source: Change, path: str, header: str) -> bool:
    """Whether either file names the other, or they are named alike, as `a.proto` and `a_pb2.py`."""
    name, source_name = posixpath.basename(path), posixpath.basename(source.path)
    stem, extension = posixpath.splitext(source_name)
    if PROSE.fullmatch(source.path):
        return False
    is_named_alike = name.startswith((f"{stem}.", f"{stem}_")) and not name.endswith(extension)
    return (
        is_named_alike or source_name in re.findall(r"[\w.-]*\w", header) or _writes(source, name)
    )


def _writes(source: Change, name: str) -> bool:
    text = text_of(source.after)
    return name in text and bool(re.search(r"(?i)generat", text))


def sensitive_paths(patch: Patch) -> list[str]:
    """The files of a patch that steer CI, git's hooks or DevAssist itself."""

    def our_settings_change(path: str, *contents: bytes) -> bool:
        old, new = (tool_settings(path, content, "devassist") for content in contents)
        return old != new

    return [
        path
        for path, *states in patch
        if SENSITIVE.search(path)
        or our_settings_change(path, *(state.content if state else b"" for state in states))
    ]
