"""A run with its progress shown, and then its result."""

import contextlib
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .stdout import strays_to_stderr

if TYPE_CHECKING:
    from ..events.bus import Listener
    from ..result import Result

BEGAN = time.monotonic()


def watched(work: "Callable[[list[Listener]], Result]", options: dict[str, Any]) -> int:
    from .progress import Progress
    from .result_display import show_result

    as_json, verbose = options.pop("as_json"), options.pop("verbose")
    quietly = contextlib.nullcontext if options.get("patch") == "/dev/stdout" else strays_to_stderr
    with quietly(), Progress(quiet=as_json and not verbose, verbose=verbose) as progress:
        result = work([progress])
    return show_result(result, as_json, progress.command in ("ask", "run"))
