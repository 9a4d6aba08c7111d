"""Patches that a person must see first, such as files that run by themselves outside any sandbox."""

import dataclasses
import re
from collections.abc import Sequence

from ..project.patch import Patch
from ..result import Status
from ..text import some_of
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


def held_if_unsafe(verdict: Verdict, uncarried: Sequence[str]) -> Verdict:
    """Passing tests do not vouch for these two things."""
    if not verdict.is_accepted:
        return verdict
    left = f"A patch cannot carry what commands did to {some_of(uncarried)} (binary, a link or ignored)."
    if uncarried and any(change.after is None for change in verdict.patch):
        return verdict.held_for_a_person(
            "incomplete_patch",
            f"{left} It also deletes files, so some could be lost.",
            is_final=False,
        )
    if paths := sensitive_paths(verdict.patch):
        touches = f"The patch touches {some_of(paths)}, which no test can vouch for."
        return verdict.held_for_a_person("needs_review", touches)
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
