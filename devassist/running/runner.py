"""One run, from its arguments to its result. Every way of ending is a result, and is recorded."""

import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..errors import UsageError
from ..events import Events, Listener
from ..journal.store import RunRecord
from ..models.protocol import Provider
from ..plugins.host import PluginHost
from ..project.survey import repository_root
from ..result import Result
from ..settings.schema import Settings, lowered_to
from ..settings.sources import load_settings
from ..text import well_formed
from .assembly import Job, Run
from .ending import FAILURES, result_of_failure
from .recording import Recording

MAX_REQUEST_CHARACTERS = 100_000


def execute(
    command: str,
    path: str | os.PathLike[str],
    request: str | None,
    options: Mapping[str, object] | Settings,
    listeners: Iterable[Listener] = (),
    *,
    providers: Iterable[Provider] = (),
    began: float | None = None,
    ceilings: Mapping[str, float] | None = None,
    run_id: str | None = None,
) -> Result:
    """Whole `Settings` are taken as they are. `providers` join those of the plugins.

    The time cap counts from `began`, by the monotonic clock. No limit is above its ceiling.
    """
    began = began or time.monotonic()
    events = Events(*listeners)
    try:
        project, request = project_at(path), _checked(request, command)
        root = repository_root(project)
        if not isinstance(options, Settings):
            options = load_settings(options, project, root, events.warn)
        options = lowered_to(ceilings or {}, options)
        with PluginHost(events.warn, options) as plugins:
            plugins.providers |= {provider.name: provider for provider in providers}
            run = Run(Job(command, project, root, request), options, plugins, events, began)
            recording, record = Recording(run), RunRecord.create(run_id)
            with record.held():
                return recording.execute(record)
    except FAILURES as error:
        return result_of_failure(error, warnings=events.warnings)


def project_at(path: str | os.PathLike[str]) -> Path:
    given = os.path.expanduser(path)
    if not os.path.exists(given):
        raise UsageError(f"{given}: no such folder")
    if not os.path.isdir(given):
        raise UsageError(f"{given} is a file; give the project's folder")
    if not os.access(given, os.R_OK | os.X_OK):
        raise UsageError(f"{given}: this user may not read it")
    project = Path(given).resolve()
    if project == project.parent:
        raise UsageError(f"{given} is the whole file system; give the project's folder")
    return project


def _checked(request: str | None, command: str) -> str | None:
    request = well_formed(request or "").strip()
    if len(request) > MAX_REQUEST_CHARACTERS:
        raise UsageError(f"the request is over {MAX_REQUEST_CHARACTERS:,} characters")
    if not request and command != "fix":
        raise UsageError(f"{command} needs a {'question' if command == 'ask' else 'task'}")
    return request or None
