"""Merging the policy, config files, variables and flags. The project's own files are not trusted."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..project.survey import folders_up_to_root
from .checking import checked, checked_table, known_name, policy_values
from .files import as_table, dotenv_in, read_table, text_of, user_config_path
from .schema import ABOUT, FIELDS, Settings, flag_of

PROJECT_FILES = ("devassist.toml", "devassist.yaml", "pyproject.toml")
PROJECT_MAY_SET = ("test", "target", "setup")
PROJECT_MAY_ADD_TO = ("protect", "exclude")

Values = dict[str, Any]


def load_settings(
    options: Mapping[str, object],
    project: Path,
    root: Path,
    warn: Callable[[str], None],
    recorded: Mapping[str, object] | None = None,
) -> Settings:
    """What a run `recorded` outranks all but the options."""
    policy = policy_values()
    values = _merged(vars(Settings()), policy, *_from_user_config(project))
    if recorded is None:
        values |= _from_project(project, root, values, warn)
    else:
        values |= {name: None for name, value in recorded.items() if value is None}
        values |= from_options(recorded)
    configured = _vendors(values["model"])
    if not recorded and (model := dotenv_in(Path.cwd()).get("DEVASSIST_MODEL")):
        values["model"] = model
    variables = {name: f"DEVASSIST_{name.upper()}" for name in FIELDS.keys() - (recorded or {})}
    from_variables = {
        name: checked(name, os.environ[variable], variable)
        for name, variable in variables.items()
        if os.environ.get(variable, "").strip()
    }
    given = _merged(from_variables, from_options(options))
    values = _merged(values, given)
    if "base_url" not in given and configured and not configured & _vendors(values["model"]):
        values["base_url"] = None  # It was meant for another provider, and must not get this key.
    return Settings(**_under_policy(values, policy, warn))


def settings_for_any_project(options: Mapping[str, object]) -> Settings:
    """To refuse a bad flag, variable or config once, before a command starts many runs."""
    return load_settings(options, Path(os.devnull), Path(os.devnull), lambda _: None)


def _vendors(ladder: str | None) -> set[str]:
    names = {spec.partition(":")[0].strip().lower() for spec in (ladder or "").split(",")}
    return names - {"", "offline"}


def from_options(options: Mapping[str, object]) -> Values:
    given = {known_name(key, "options"): value for key, value in options.items()}
    return {n: checked(n, v, flag_of(n)) for n, v in given.items() if v is not None}


def _merged(*sources: Values) -> Values:
    """The last wins; in a table of tables, entry by entry."""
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
    for name in ("deny", "verify", "disable_plugins"):
        values[name] = tuple(dict.fromkeys(policy.get(name, ()) + values[name]))
    if policy.get("allow") and not set(policy["allow"]) >= set(values["allow"] or ["all"]):
        warn("--allow is ignored: it may only pick from the policy's list.")
        values["allow"] = policy["allow"]
    fixed = policy.get("prices", {})
    if "max_cost" in policy and values["prices"] != fixed:
        warn("Under the policy's max_cost, only the policy may set prices.")
    values["prices"] = fixed if "max_cost" in policy else values["prices"] | fixed
    return values


def _from_user_config(project: Path) -> list[Values]:
    path = user_config_path()
    if not os.path.isfile(path):
        return []
    table = read_table(path)
    tables = [table] + [
        as_table(own, f"{path}: {folder}")
        for folder, own in as_table(table.pop("project", {}), f"{path}: project").items()
        if Path(os.path.expanduser(str(folder))).resolve() == project
    ]
    return [checked_table(each, path) for each in tables]


def _from_project(
    project: Path, root: Path, trusted: Values, warn: Callable[[str], None]
) -> Values:
    paths = (up / name for up in folders_up_to_root(project, root) for name in PROJECT_FILES)
    for path in filter(os.path.isfile, paths):
        if (table := _project_table(path)) is None:
            continue
        values = {}
        for name, value in checked_table(table, path).items():
            about = ABOUT[name]
            is_lower = about.is_limit and value <= (trusted[name] or about.unset)
            if name in PROJECT_MAY_ADD_TO:
                values[name] = trusted[name] + value
            elif name in PROJECT_MAY_SET or is_lower:
                values[name] = value
            else:
                warn(
                    f"{path.name}: a project may not {'raise' if about.is_limit else 'set'}"
                    f' {name}. Put it under [project."{project}"] in {user_config_path()}.'
                )
        return values
    return {}


def _project_table(path: Path) -> Values | None:
    if path.name != "pyproject.toml":
        return read_table(path)
    # Read only if it speaks to us: a broken pyproject.toml may be the bug to fix.
    if not re.search(r"tool\W+devassist\b", text_of(path)):
        return None
    table = as_table(read_table(path).get("tool", {}), f"{path}: tool").get("devassist")
    return None if table is None else as_table(table, f"{path}: tool.devassist")
