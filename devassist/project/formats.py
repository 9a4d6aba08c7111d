"""Keeping a JSON, TOML, YAML or notebook file readable."""

import json
import posixpath
import tomllib
from collections.abc import Callable

from ..util.text import clip


def _parse_yaml(text: str) -> None:
    import yaml

    try:
        for _ in yaml.compose_all(text):  # Nodes only: any tag will do, and no alias is expanded.
            pass
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None


PARSERS: dict[str, Callable[[str], object]] = {
    ".json": json.loads,
    ".ipynb": json.loads,
    ".toml": tomllib.loads,
    ".yaml": _parse_yaml,
    ".yml": _parse_yaml,
}


def new_parse_error(path: str, before: bytes | None, after: bytes) -> str:
    """Why a file that parsed no longer would. One that never did may be a template or a sample."""
    error = _parse_error(path, after) if before else ""
    return error if error and not _parse_error(path, before or b"") else ""


def _parse_error(path: str, content: bytes) -> str:
    parse = PARSERS.get(posixpath.splitext(path)[1].lower())
    try:
        if parse:
            parse(content.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError) as error:
        return clip(str(error), 300)
    return ""
