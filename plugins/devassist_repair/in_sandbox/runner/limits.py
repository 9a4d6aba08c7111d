"""Bounds on a fork whose code may loop for ever or eat memory."""

from __future__ import annotations

import contextlib
import os
import resource
import signal

EXTRA_MEMORY_BYTES = 1536 * 1024**2
MAX_FILE_BYTES = 256 * 1024**2


def limit_space() -> None:
    """Cap this process's memory and the size of the files that it writes."""
    with contextlib.suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE_BYTES, MAX_FILE_BYTES))
        with open("/proc/self/statm") as file:
            most = int(file.read().split()[0]) * resource.getpagesize() + EXTRA_MEMORY_BYTES
        resource.setrlimit(resource.RLIMIT_AS, (most, most))


def die_after(cpu_seconds: float) -> None:
    """Have this process killed once it has used that much more processor time.

    That is not the clock's, so a busy machine fails no candidate. No `except` can catch it.
    """
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)


def usable_cores() -> int:
    """How many cores this process may run on."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1
