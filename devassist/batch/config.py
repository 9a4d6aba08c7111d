"""A batch's flags, checked before any job starts."""

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..session.preflight import check_settings, model_keys
from ..settings.schema import flag_of, lowered_to
from ..settings.sources import settings_for_any_project
from ..settings.validation import checked
from ..util.budget_caps import CAPS

# On Temporal the workers set the pace. But every open job holds a share of the budget.
OPEN_WORKFLOWS = 500
OPEN_UNDER_A_BUDGET = 8


@dataclass(frozen=True, kw_only=True)
class BatchConfig:
    """A batch's checked flags."""

    options: dict[str, Any]
    """For each job."""
    caps: dict[str, float]
    """For all together."""
    deadline: float | None = None
    parallel: int
    again: str | None = None
    mode: str = "apply"
    model: str | None = None
    """None if the workers choose it."""
    keys: frozenset[str] = frozenset()


def batch_config(
    flags: Mapping[str, Any], on_temporal: bool, warn: Callable[[str], None]
) -> BatchConfig:
    """Check the flags that were given. `max_cost` is the whole batch's, and `max_job_cost` each job's."""
    options = dict(flags)
    parallel, again, caps = options.pop("parallel", None), options.pop("again", None), {}
    for name in CAPS:
        if name in options:
            caps[name] = checked(name, options.pop(name), flag_of(name))
        if (own := name.replace("max_", "max_job_")) in options:
            options[name] = checked(name, options.pop(own), flag_of(own))
    settings = lowered_to(caps, settings_for_any_project(options))
    if on_temporal:  # The workers check the settings, and choose the model.
        model, keys = None, model_keys(settings, warn)
    else:
        setup = check_settings(settings, warn)
        model, keys = setup.models.spec, setup.events.secrets.values
    mode = next((name for name in ("check", "dry_run") if getattr(settings, name)), "apply")
    if mode != "apply":
        options[mode] = True  # Wherever it was set: a worker does not see our variables.
    seconds = caps.pop("max_seconds", None)
    if not parallel and on_temporal:
        parallel = OPEN_UNDER_A_BUDGET if caps else OPEN_WORKFLOWS
    return BatchConfig(
        options=options,
        caps=caps,
        deadline=seconds and time.time() + seconds,
        parallel=parallel or cores(),
        again=again,
        mode=mode,
        model=model,
        keys=frozenset(keys),
    )


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
