"""Patches that a person must see first, such as files that run by themselves outside any sandbox."""

import dataclasses
import re
from collections.abc import Callable, Sequence

from ..project.patch import Patch
from ..result import Status
from ..util.text import some_of
from .protection import tool_settings
from .verdict import Verdict

SENSITIVE = re.compile(
    r"(^|/)(\.github/(workflows|actions)|\.gitlab|\.circleci|\.buildkite|\.ci|\.husky|\.githooks"
    r"|\.(gitea|forgejo)/workflows|\.woodpecker)/"
    r"|(^|/)(\.gitlab-ci\.ya?ml|jenkinsfile|\.travis\.yml|\.drone\.yml|action\.ya?ml"
    r"|(azure|bitbucket)-pipelines\.ya?ml|\.pre-commit-(config|hooks)\.ya?ml|prek\.toml"
    r"|\.?lefthook.*|devassist\.(toml|ya?ml))$",
    re.IGNORECASE,
)
GENERATED = re.compile(
    rb"(?im)^\W*(@generated|(this (file|code|module) (is|was|has been) |code |file )?"
    rb"(auto-?|automatically )?generated (by|from|with|file|code|automatically)\b(?! django))"
    rb"|^\W.*generated.*do not (edit|modify)"
)
HEADER_BYTES = 600


def held_if_unsafe(
    verdict: Verdict, uncarried: Sequence[str], is_ignored: Callable[[str], bool]
) -> Verdict:
    """Passing tests do not vouch for these things."""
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
    if paths := sensitive_paths(verdict.patch):
        touches = f"The patch touches {some_of(paths)}, which no test can vouch for."
        return verdict.held_for_a_person("needs_review", touches)
    for path, before, _ in verdict.patch:
        is_generated = before and GENERATED.search(before.content[:HEADER_BYTES])
        if is_generated or is_ignored(path):
            kind = "a tool generates" if is_generated else "git ignores"
            why = f"The patch edits {path}, which {kind}, so the change may not last."
            return verdict.held_for_a_person("needs_review", why, is_final=False)
    if uncarried and verdict.status is Status.DONE:
        return dataclasses.replace(verdict, explanation=f"{verdict.explanation} {left}".strip())
    return verdict


def sensitive_paths(patch: Patch) -> list[str]:
    def our_settings_change(path: str, *contents: bytes) -> bool:
        old, new = (tool_settings(path, content, "devassist") for content in contents)
        return old != new

    return [
        path
        for path, *states in patch
        if SENSITIVE.search(path)
        or our_settings_change(path, *(state.content if state else b"" for state in states))
    ]
