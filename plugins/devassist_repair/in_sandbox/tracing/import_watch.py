"""What the project runs as it is imported, and which imports fail."""

from __future__ import annotations

import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Collection

from ..runner.probe import relative
from ..source import Lines
from .lines import LineTracer, merge, tracing

PATIENCE = 20


class ImportWatch:
    """Traces the project's imports between `start` and `stop`."""

    def __init__(self, sources: Collection[str]) -> None:
        self.lines: Lines = {}
        self.failed: list[Lines] = []
        """The lines that each failed import ran."""
        self.loaded: dict[str, str] = {}
        """Each project file that was imported, tests too, by the name its code carries."""
        self.program: str | None = None
        """`sys.argv[0]` at the first import of a source. It marks this process for the search."""
        self._sources = sources
        self._is_tracing = False
        self._execute = SourceFileLoader.exec_module

    def start(self) -> None:
        """Patch the import system, so that each of the project's modules is traced as it loads."""

        def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
            self._import(loader, module)

        SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign, assignment]

    def stop(self) -> None:
        SourceFileLoader.exec_module = self._execute  # type: ignore[method-assign]

    def _import(self, loader: SourceFileLoader, module: ModuleType) -> None:
        path = relative(loader.path)
        if path:
            self.loaded[loader.path] = path
        if self.program is None and path in self._sources:
            self.program = sys.argv[0]
        if not path or self._is_tracing:
            self._execute(loader, module)
            return
        tracer = LineTracer(self._sources, PATIENCE)
        self._is_tracing = True
        try:
            with tracing(tracer.on_call):
                self._execute(loader, module)
        except (Exception, SystemExit):
            self.failed.append(tracer.lines)
            raise
        finally:
            self._is_tracing = False
            merge(self.lines, tracer.lines)
