"""The driver that searches. It takes over just before the project's first module is imported."""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import sys
import time
import traceback
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any, Callable, NoReturn

from .edits.candidates import CandidateEdit, candidates_for
from .runner import pytest_setup
from .runner.probe import PROJECT, ProbeSession, params, relative, tell_host
from .scheduling.cores import search_on_all_cores
from .source import compile_quietly, read_source
from .trials.trial_runner import Resume

GENERATING_SHARE = 0.25

deadline = time.monotonic() + params["seconds"]
sources = frozenset(params["sources"])
read = functools.partial(read_source, PROJECT)


class Takeover:
    """Interrupts the test runner's first import of the project, to search from there."""

    def __init__(self) -> None:
        self.drive: Callable[[ProbeSession], NoReturn] | None = None
        """Set in each fork that went back to the runner: what it does with the tests."""
        self._edited: CandidateEdit | None = None
        self._compiled: dict[str, CodeType | None] = {}
        self._get_code = SourceFileLoader.get_code

    def hook_imports(self) -> None:
        """Patch the import system to start the search, and to serve the edit under trial."""

        def get_code(loader: SourceFileLoader, name: str) -> Any:
            path = relative(loader.path)
            if not self.drive and path in sources and sys.argv[0] == params["program"]:
                self.search()
            if self._edited and self._edited.path == path:
                text = self._edited.edit.applied_to(read(path).text)
                return compile(text, loader.path, "exec", dont_inherit=True)
            return self._compiled.get(loader.path) or self._get_code(loader, name)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]

    def search(self) -> None:
        """Make the candidates, try them and exit.

        It returns only in the forks that are to go on importing and collecting.
        """
        try:
            share = GENERATING_SHARE * params["seconds"]
            candidates = candidates_for(params, read, time.monotonic() + share)
            tell_host(candidates=len(candidates))
            self._compile_the_project()
            gc.freeze()  # A collection in a fork would copy every page.
            search_on_all_cores(candidates, deadline, read, self._serve_edit)
        except Resume as resume:
            self.drive, self._edited = resume.drive, resume.candidate
            return
        except Exception:
            tell_host(error=traceback.format_exc())
        os._exit(0)

    def _serve_edit(self, candidate: CandidateEdit) -> None:
        self._edited = candidate

    def _compile_the_project(self) -> None:
        """Compile the project once, instead of in every fork: the sandbox keeps no bytecode."""
        for filename in params["loaded"]:
            with contextlib.suppress(OSError), open(filename, "rb") as file:
                self._compiled[filename] = compile_quietly(file.read(), filename)


def drive(session: ProbeSession) -> None:
    """The probe's entry point, once the tests are collected: do this fork's job with them."""
    if not takeover.drive:  # The tests import the project only as they run.
        takeover.search()
    if takeover.drive:
        takeover.drive(session)


takeover = Takeover()
takeover.hook_imports()
pytest_setup.add_options()
