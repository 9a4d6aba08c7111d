"""rustup's toolchains, and cargo's caches and settings."""

import contextlib
import json
import os
import tomllib
from pathlib import Path
from typing import Any

from ...project.build_products import is_cargo_target
from ..layers import is_past
from .grant import SECRET_NAME, Grant, holds_secret, place, text_at, without_passwords
from .programs import add_program

SETTINGS = (
    *("RUSTFLAGS", "RUSTDOCFLAGS", "RUSTC_BOOTSTRAP", "RUSTUP_TOOLCHAIN", "RUST_MIN_STACK"),
    *("RUST_BACKTRACE", "RUST_TEST_THREADS", "CARGO_INCREMENTAL", "CARGO_ENCODED_RUST*FLAGS"),
    *("CARGO_BUILD_RUST*FLAGS", "CARGO_BUILD_TARGET", "CARGO_BUILD_JOBS", "CARGO_PROFILE_*"),
    *("CARGO_BUILD_INCREMENTAL", "CARGO_TARGET_*_*", "CARGO_UNSTABLE_*", "CARGO_RESOLVER_*"),
    *("CARGO_REGISTRIES_*_INDEX", "CARGO_REGISTRIES_*_PROTOCOL"),
    *("CC", "CXX", "AR", "CFLAGS", "CXXFLAGS", "PKG_CONFIG_PATH"),
)
CONFIG_NAMES = ("config", "config.toml")
TABLES = (
    *("alias", "build", "env", "patch", "profile", "registries", "resolver", "source", "target"),
    "unstable",
)
# A wrapper such as sccache needs its server, and does not change what is built.
DROPPED_KEYS = ("rustc-wrapper", "target-dir", "build-dir")
FOLDER_SETTINGS = {
    "target-dir": ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"),
    "build-dir": ("CARGO_BUILD_BUILD_DIR",),
}


def add_rust(grant: Grant) -> None:
    """Grant the toolchains and the downloaded crates, at the paths that a warm build recorded."""
    grant.keep(SETTINGS)
    grant.stay_offline(CARGO_NET_OFFLINE="true")
    rustup = place("RUSTUP_HOME", ".rustup")
    grant.mount(rustup / "settings.toml", rustup / "toolchains")
    if grant.shows(rustup / "toolchains"):
        grant.env |= {"RUSTUP_HOME": str(rustup), "RUSTUP_AUTO_INSTALL": "0"}

    home = place("CARGO_HOME", ".cargo")
    grant.mount(home / "registry", home / "git")
    clones = ("git/db/*", "git/checkouts/*/*/.git", "git/checkouts/*/*/.git/modules/*")
    for pattern in (*clones, "git/checkouts/*/*/*/.git", "registry/index/*/.git"):
        for clone in home.glob(pattern):
            for file in (clone / "config", clone / "FETCH_HEAD", clone / "logs/HEAD"):
                _clean(grant, file)
    for file in home.glob("registry/index/*/config.json"):
        _clean(grant, file)

    # Cargo also reads the folders above the project. The nearest wins.
    build: dict[str, Path] = {}
    for folder in (home, *(up / ".cargo" for up in reversed(grant.root.parents))):
        for file in filter(grant.is_users_own, (folder / name for name in CONFIG_NAMES)):
            build |= _add_config(grant, file)
    if any(path.is_relative_to(home) for path in (*grant.mounts, *grant.files)):
        grant.env["CARGO_HOME"] = str(home)
    for key, variables in FOLDER_SETTINGS.items():
        given = next(filter(None, map(os.environ.get, variables)), build.get(key))
        if given and _add_build_folder(grant, Path(given)):
            grant.env[variables[0]] = str(given)


def _add_build_folder(grant: Grant, folder: Path) -> bool:
    """Whether cargo can write there. A built one in the repository is found by the scan."""
    if not folder.is_absolute():
        return ".." not in folder.parts
    if folder.is_relative_to(grant.root) and os.path.lexists(folder):
        return is_cargo_target(str(folder)) and is_past(folder)
    return is_past(folder) and grant.layer(folder)


def _clean(grant: Grant, file: Path) -> None:
    text = text_at(file)
    if grant.shows(file) and (clean := without_passwords(text)) != text:
        grant.files[file] = clean


def _add_config(grant: Grant, file: Path) -> dict[str, Path]:
    """Grant a config file's harmless part and the sources that it names. Gives its build folders."""
    config: dict[str, Any] = {}
    with contextlib.suppress(tomllib.TOMLDecodeError):
        config = tomllib.loads(text_at(file))
    tables = {name: config[name] for name in TABLES if isinstance(config.get(name), dict)}
    if variables := tables.get("env"):
        tables["env"] = {name: v for name, v in variables.items() if not SECRET_NAME.search(name)}
    lines = (f"{name} = {_toml(table)}\n" for name, table in tables.items())
    grant.files[file] = "".join(lines)

    def paths(table: object, *keys: str) -> dict[str, Path]:
        values = table if isinstance(table, dict) else {}
        named = (key for key in keys if isinstance(values.get(key), str))
        return {key: Path(os.path.normpath(file.parent.parent / values[key])) for key in named}

    for source in tables.get("source", {}).values():
        grant.mount(*paths(source, "directory", "local-registry").values())
    for target in tables.get("target", {}).values():
        if isinstance(target, dict) and isinstance(linker := target.get("linker"), str):
            add_program(grant, linker)
    return paths(tables.get("build"), *FOLDER_SETTINGS)


def _toml(value: object) -> str:
    """A value as inline TOML, without the settings in it that may hold a secret."""
    if isinstance(value, dict):
        pairs = (
            (key, _toml(inner), isinstance(inner, dict))
            for key, inner in value.items()
            if key not in DROPPED_KEYS
        )
        kept = (
            f"{_toml(key)} = {text}"
            for key, text, is_table in pairs
            if is_table or not holds_secret(f"{key}={text}")
        )
        return "{" + ", ".join(kept) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    if isinstance(value, str):
        value = without_passwords(value)
    return json.dumps(value, ensure_ascii=False, default=str)
