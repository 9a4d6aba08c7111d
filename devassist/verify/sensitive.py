"""Files that run by themselves once written, outside any sandbox. A person must see those first."""

import re

from ..project.patch import Patch
from .protection import tool_settings

SENSITIVE = re.compile(
    r"(^|/)(\.github/(workflows|actions)|\.gitlab|\.circleci|\.buildkite|\.ci|\.husky|\.githooks"
    r"|\.(gitea|forgejo)/workflows|\.woodpecker)/"
    r"|(^|/)(\.gitlab-ci\.ya?ml|jenkinsfile|\.travis\.yml|\.drone\.yml|action\.ya?ml"
    r"|(azure|bitbucket)-pipelines\.ya?ml|\.pre-commit-(config|hooks)\.ya?ml|prek\.toml"
    r"|\.?lefthook.*|devassist\.(toml|ya?ml))$",
    re.IGNORECASE,
)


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
