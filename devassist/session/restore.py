"""What `resume` and `replay` share: a recorded run's job, settings and point to go on from."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..agent.ladder import account_of
from ..agent.state import Phase
from ..events.bus import OPENINGS, Event
from ..project.patch import Change, Patch
from ..project.scan import repository_root
from ..project.snapshot import Snapshot
from ..result import Status
from ..settings.schema import ABOUT, Settings
from ..settings.sources import load_settings
from ..util.errors import Conflict, UsageError
from .checkpoint import Checkpoint, restored
from .session import Job


def job_of(opening: Event) -> Job:
    project = Path(opening["project"])
    root = Path(opening["root"]) if "root" in opening else repository_root(project)
    return Job(opening["command"], project, root, opening["request"])


def settings_of(
    opening: Event, job: Job, options: Mapping[str, object], warn: Callable[[str], None]
) -> Settings:
    """As recorded, under the flags and the policy of today. Secrets come from today's config."""
    recorded = {
        name: value
        for name, value in opening["settings"].items()
        if name in ABOUT and not ABOUT[name].is_private and name != "env"
    }
    recorded |= {"model": opening["model"]} | _absolute_paths(recorded, opening["cwd"])
    settings = load_settings(options, job.project, job.root, warn, recorded)
    stated = {variable.partition("=")[0].strip(): variable for variable in settings.env}
    inherited = {name: name for name in opening.get("env_from_host", ())}
    names = [name.strip() for name in opening["settings"]["env"]]
    for name in names:
        if name not in stated | inherited:  # The host's own value may be a live database's.
            raise UsageError(f"the value of --env {name} was not recorded; give that flag again")
    env = stated if options.get("env") else {n: v for n, v in stated.items() if n in names}
    return dataclasses.replace(settings, env=tuple((inherited | env).values()))


def _absolute_paths(recorded: dict[str, Any], cwd: str) -> dict[str, object]:
    def placed(path: str) -> str:
        return os.path.join(cwd, os.path.expanduser(path))

    def placed_if_there(path: str) -> str:
        return placed(path) if os.path.exists(placed(path)) else path

    return {
        "patch": recorded["patch"] and placed(recorded["patch"]),
        "python": recorded["python"] and placed_if_there(recorded["python"]),
        "mount": [placed_if_there(path) for path in recorded["mount"]],
    }


def point_after(events: list[Event], ladder: str) -> tuple[Checkpoint | None, list[Event]]:
    """The last checkpoint, with a fresh allowance, and the paid replies that it has yet to use."""
    point, replies, made_by, current = restored(events), [], ladder, ladder
    for event in events:
        if event["type"] in OPENINGS:
            current = event["model"]
        elif event["type"] == "model_call" and current == ladder:
            replies.append(event)
        elif event["type"] == "checkpoint":
            replies, made_by = replies[max(0, len(replies) - event["unused_replies"]) :], current
        elif (
            event["type"] == "loop_complete" and event["result"]["status"] == Status.PROVIDER_ERROR
        ):
            replies = [each for each in replies if each.get("role") != "critic"]  # No verdicts.
    if point is None:
        return None, replies
    state = point.state
    if state.limit == "loop_detected":
        state.repeats = {}
    state.limit, state.rung_began = None, state.iterations
    if made_by == ladder:
        return point, replies
    # Another model starts from a briefing: one vendor's signed history is no use to another.
    state.attempts.append(account_of("The run was paused.", [], point.patch, is_kept=True))
    state.phase, state.rung, state.rejections, state.has_asked = Phase.PERCEIVE, 0, 0, False
    return point, []


def rebased(patch: Patch, now: Snapshot) -> Patch:
    changes = []
    for path, before, after in patch:
        file = now.file(path)
        content = file and file.content
        if content == (before and before.content):
            if file and before and after and before.mode == after.mode:
                after = after._replace(mode=file.mode)
            changes.append(Change(path, file, after))
        elif content != (after and after.content):
            raise Conflict(f"the run had edited {path}, and so have you since; start a new run")
    return tuple(changes)
