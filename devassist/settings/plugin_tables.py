"""The settings of plugins, MCP servers and memory. They hold secrets, so no message quotes one."""

import json
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from ..util.errors import UsageError
from .files import as_table

SERVER_DEFAULTS = {"scope": "execute", "start_timeout": 30}
STDIO_DEFAULTS: dict[str, Any] = {"command": "", "args": [], "env": {}}
HTTP_DEFAULTS: dict[str, Any] = {"url": "", "headers": {}}
POSTGRES_KEYS = ("url", "project", "embedding_model")


def checked_tables(name: str, value: object, label: str) -> dict[str, dict[str, Any]]:
    """Check the value of `plugins`, `mcp_servers` or `memory`, and fill in its defaults."""
    try:
        value = json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise UsageError(f"{label} must be a table of settings") from None
    tables = {str(k): as_table(v, f"{label}.{k}") for k, v in as_table(value, label).items()}
    if name == "mcp_servers":
        return {title: _server(title, table, label) for title, table in tables.items()}
    if name == "memory":
        return {title: _memory_store(title, table, label) for title, table in tables.items()}
    return tables


def _is_text(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value


def _is_url(value: Any) -> bool:
    if not (isinstance(value, str) and value.isprintable()):
        return False
    try:
        parts = urlsplit(value)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _is_header(name: object, value: object) -> bool:
    is_name = isinstance(name, str) and re.fullmatch(r"[\w.-]+", name, re.ASCII)
    return bool(is_name) and isinstance(value, str) and value.isascii() and value.isprintable()


SERVER_RULES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "command": ("a program's name or path", lambda v: _is_text(v) and v.strip() != ""),
    "args": ("a list of strings", lambda v: isinstance(v, list) and all(map(_is_text, v))),
    "env": (
        "a table of strings",
        lambda v: isinstance(v, dict) and all(map(_is_text, [*v, *v.values()])),
    ),
    "url": ("an http:// or https:// address", _is_url),
    "headers": (
        "a table of names and one-line ASCII strings",
        lambda v: isinstance(v, dict) and all(_is_header(*pair) for pair in v.items()),
    ),
    "scope": ("read, write or execute", lambda v: v in ("read", "write", "execute")),
    "start_timeout": (
        "from 0 to 3600 seconds",
        lambda v: type(v) in (int, float) and 0 < v <= 3600,
    ),
}


def _server(name: str, table: dict[str, Any], label: str) -> dict[str, Any]:
    if not re.fullmatch(r"[A-Za-z][\w-]{0,31}", name, re.ASCII):
        raise UsageError(f"{label}: {name!r} must be a letter, then up to 31 of A-Z, 0-9, _ and -")
    if unknown := table.keys() - SERVER_RULES.keys():
        key = min(unknown, key=str)
        raise UsageError(f"{label}.{name}: no setting {key!r}; use {', '.join(SERVER_RULES)}")
    is_http = not table.keys().isdisjoint(HTTP_DEFAULTS)
    if is_http and not table.keys().isdisjoint(STDIO_DEFAULTS):
        raise UsageError(f"{label}.{name}: give url and headers, or command, args and env")
    server = (HTTP_DEFAULTS if is_http else STDIO_DEFAULTS) | SERVER_DEFAULTS | table
    for key, (expected, holds) in SERVER_RULES.items():
        if key in server and not holds(server[key]):
            raise UsageError(f"{label}.{name}.{key} must be {expected}")
    return server


def _memory_store(name: str, table: dict[str, Any], label: str) -> dict[str, Any]:
    if name != "postgres":
        raise UsageError(f"{label}: there is no store {name!r}; use postgres")
    for key, value in ({"url": ""} | table).items():
        if key not in POSTGRES_KEYS:
            raise UsageError(f"{label}.{name}: no setting {key!r}; use {', '.join(POSTGRES_KEYS)}")
        if not (_is_text(value) and value.strip()):
            raise UsageError(f"{label}.{name}.{key} must be given as text")
    return {key: value.strip() for key, value in table.items()}
