"""Merging the policy, config files, variables and flags. The project's own files are not trusted."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..util.dotenv import dotenv_in
from ..util.errors import UsageError
from ..util.paths import folders_up_to_root
from .files import (
    as_table,
    mentions,
    only_one,
    read_table,
    settings_files_in,
    text_of,
    user_config_files,
    user_config_path,
)
from .patterns import patterns_for
from .schema import ABOUT, FIELDS, Settings, flag_of
from .validation import checked, checked_table, known_name, policy_values

PROJECT_MAY_SET = ("test", "target", "setup")
PATTERN_LISTS = ("protect", "exclude")
"""Every source adds to these, so that none takes back what another keeps safe."""
ADDED_UP = (*PATTERN_LISTS, "gate")

Values = dict[str, Any]


def load_settings(
    options: Mapping[str, object],
    project: Path,
    root: Path,
    warn: Callable[[str], None],
    recorded: Mapping[str, object] | None = None,
) -> Settings:
    """The settings of a run, from all sources. What it `recorded` outranks all but the options."""
    files = _project_files(project, root) if recorded is None else []
    values, policy, sources = _from_all_sources(options, project, files, warn, recorded)
    for name in PATTERN_LISTS:
        values[name] = _patterns(name, sources, project, root)
    if recorded is None:
        values["gate"] = _gates(_sources_of_gates(sources, len(files)))
    elif options.get("gate") is not None:  # It replaces the flags that the run was given.
        values["gate"] = load_settings(options, project, root, lambda _: None).gate
    return Settings(**_under_policy(values, policy, warn))


def _sources_of_gates(sources: list[tuple[Path | None, Values]], files: int) -> list[Values]:
    """The user's config, the nearest of the project's `files`, the variables and the flags."""
    tables = [table for _, table in sources]
    nearest = [table for table in tables[:files][-1:] if table.get("gate")]  # It may only add.
    return [*tables[files:-3], *nearest, *tables[-3:-1]]


def _gates(tables: list[Values]) -> tuple[str, ...]:
    """The gates of all sources. An empty list takes back those of the weaker ones."""
    gates: tuple[str, ...] = ()
    for table in tables:
        if "gate" in table:
            gates = table["gate"] and (*gates, *table["gate"])
    return gates


def settings_for_any_project(options: Mapping[str, object]) -> Settings:
    """The settings without a project's, to refuse a bad one once before many runs start."""
    values, policy, _ = _from_all_sources(options, None, [], lambda _: None, None)
    return Settings(**_under_policy(values, policy, lambda _: None))


def project_values(project: Path, root: Path) -> Values:
    """What the project's own files set, as they spell it."""
    tables = [table for _, table in _project_files(project, root)]
    values = dict(tables[0]) if tables else {}
    for name in PATTERN_LISTS:
        values[name] = [text for table in tables for text in table.get(name, ())]
    return values


def _from_all_sources(
    options: Mapping[str, object],
    project: Path | None,
    files: list[tuple[Path, Values]],
    warn: Callable[[str], None],
    recorded: Mapping[str, object] | None,
) -> tuple[Values, Values, list[tuple[Path | None, Values]]]:
    """The merged values, the policy, and each source with the folder that its paths start in."""
    policy, own = policy_values(), _from_user_config(project)
    values = _merged(vars(Settings()), policy, *own)
    if project and files:
        values |= _allowed_to_a_project(*files[0], project, values, warn)
    if recorded is not None:
        values |= {name: None for name, value in recorded.items() if value is None}
        values |= from_options(recorded)
    configured = _vendors(values["model"])
    if not recorded and (model := _model_in_dotenv()):
        values["model"] = model
    variables = {name: f"DEVASSIST_{name.upper()}" for name in FIELDS.keys() - (recorded or {})}
    from_variables = {
        name: checked(name, os.environ[variable], variable)
        for name, variable in variables.items()
        if os.environ.get(variable, "").strip()
    }
    flags = from_options(options)
    given = _merged(from_variables, flags)
    values = _merged(values, given)
    # The weakest first, since the last pattern that matches decides.
    sources: list[tuple[Path | None, Values]] = [
        (path.parent, table) for path, table in reversed(files)
    ]
    sources += [(project, table) for table in (*own, from_options(recorded or {}))]
    sources += [(Path.cwd(), from_variables), (Path.cwd(), flags), (project, policy)]
    if "base_url" not in given and configured and not configured & _vendors(values["model"]):
        values["base_url"] = None  # It was meant for another provider, and must not get this key.
    return values, policy, sources


def _patterns(
    name: str, sources: list[tuple[Path | None, Values]], project: Path, root: Path
) -> tuple[str, ...]:
    """One list from all sources, each of which comes with the folder that its paths start in."""
    texts = ((text, base or project) for base, values in sources for text in values.get(name, ()))
    patterns = [p for text, base in texts for p in patterns_for(text, base, project, root)]
    return tuple(reversed(dict.fromkeys(reversed(patterns))))


def _model_in_dotenv() -> str | None:
    """The model that `.env` names, if any.

    The file is the application's, so its encoding matters only if it names a model.
    """
    path = Path.cwd() / ".env"
    model = dotenv_in(path.parent).get("DEVASSIST_MODEL")
    if os.path.isfile(path) and os.access(path, os.R_OK) and mentions(path, rb"DEVASSIST_MODEL"):
        text_of(path)
    return model


def _vendors(ladder: str | None) -> set[str]:
    names = {spec.partition(":")[0].strip().lower() for spec in (ladder or "").split(",")}
    return names - {"", "offline"}


def from_options(options: Mapping[str, object]) -> Values:
    """Check flags or Python options, and return those that were given by name."""
    given = {known_name(key, "options"): value for key, value in options.items()}
    return {n: checked(n, v, flag_of(n)) for n, v in given.items() if v is not None}


def _merged(*sources: Values) -> Values:
    """Merge sources. The last wins; in a table of tables, entry by entry."""
    values: Values = {}
    for source in sources:
        for name, value in source.items():
            values[name] = values.get(name, {}) | value if isinstance(value, dict) else value
    return values


def _under_policy(values: Values, policy: Values, warn: Callable[[str], None]) -> Values:
    for name, ceiling in policy.items():
        if ABOUT[name].is_limit and values[name] is None:
            values[name] = ceiling
        elif ABOUT[name].is_limit and values[name] > ceiling:
            warn(f"{flag_of(name)} is lowered to {ceiling:g}, the policy's ceiling.")
            values[name] = ceiling
    # What else bounds a run: nobody takes back a denial, or makes a model cheaper than it is.
    for name in ("deny", "verify", "gate", "disable_plugins"):
        values[name] = tuple(dict.fromkeys(policy.get(name, ()) + values[name]))
    if policy.get("allow") and not set(policy["allow"]) >= set(values["allow"] or ["all"]):
        warn("--allow is ignored: it may only pick from the policy's list.")
        values["allow"] = policy["allow"]
    fixed = policy.get("prices", {})
    if "max_cost" in policy and values["prices"] != fixed:
        warn("Under the policy's max_cost, only the policy may set prices.")
    values["prices"] = fixed if "max_cost" in policy else values["prices"] | fixed
    return values


def _from_user_config(project: Path | None) -> list[Values]:
    if not (path := only_one(user_config_files())):
        return []
    table = read_table(path)
    tables = [table] + [
        as_table(own, f"{path}: {folder}")
        for folder, own in as_table(table.pop("project", {}), f"{path}: project").items()
        if Path(os.path.expanduser(str(folder))).resolve() == project
    ]
    return [checked_table(each, path) for each in tables]


def _project_files(project: Path, root: Path) -> list[tuple[Path, Values]]:
    """The settings in the project and above it in the repository, nearest first."""
    files = []
    for folder in folders_up_to_root(project, root):
        tables = {path: _own_table(path) for path in settings_files_in(folder, "devassist")}
        if (shared := _table_in_pyproject(folder / "pyproject.toml")) is not None:
            tables[folder / "pyproject.toml"] = shared
        if path := only_one(list(tables)):
            files.append((path, checked_table(tables[path], path)))
    return files


def _allowed_to_a_project(
    path: Path, table: Values, project: Path, trusted: Values, warn: Callable[[str], None]
) -> Values:
    values = {}
    for name, value in table.items():
        about = ABOUT[name]
        is_lower = about.is_limit and value <= (trusted[name] or about.unset)
        if name in PROJECT_MAY_SET or is_lower:
            values[name] = value
        elif name not in ADDED_UP:
            warn(
                f"{path.name}: a project may not {'raise' if about.is_limit else 'set'}"
                f' {name}. Put it under [project."{project}"] in {user_config_path()}.'
            )
    return values


def _own_table(path: Path) -> Values:
    if not os.path.isfile(path):
        raise UsageError(f"{path} is not a file, or is a link to none")
    return read_table(path)


def _table_in_pyproject(path: Path) -> Values | None:
    if not (os.path.isfile(path) and mentions(path, rb"devassist")):
        return None
    try:
        table = as_table(read_table(path).get("tool", {}), f"{path}: tool").get("devassist")
    except UsageError:
        if mentions(path, rb"tool\W+devassist\b"):
            raise
        return None  # It does not speak to us, and may be the bug to fix.
    return None if table is None else as_table(table, f"{path}: tool.devassist")
