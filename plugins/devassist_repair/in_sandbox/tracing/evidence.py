"""What was seen of the tests, as the ranking takes it."""

from __future__ import annotations

from typing import Collection, NamedTuple, Sequence

from ..source import Lines

Move = Sequence[int]
"""From one line of a frame to its next, and when that last happened. Line 0 is outside it."""


class TracedStep(NamedTuple):
    """What the project did for one line of a test."""

    test_line: int
    moves: dict[str, list[Move]]


class FailingRun(NamedTuple):
    """The trace of one failing test."""

    steps: list[TracedStep]
    test_file: str = ""
    hung: bool = False
    returned: Sequence[tuple[str, str, int]] = ()
    """Each plain value that the project returned, as text, with the first file and line to do so."""
    values: Sequence[str] = ()
    """The plain values that its variables held towards the end."""

    @classmethod
    def of_lines(cls, lines: Lines) -> FailingRun:
        """A run of which only the lines are known, such as a failed import."""
        return cls(
            [TracedStep(0, {path: [(0, n, 0) for n in ran if n] for path, ran in lines.items()})]
        )

    def lines(self) -> Lines:
        """Every line that the test ran."""
        lines: Lines = {}
        for step in self.steps:
            for path, moves in step.moves.items():
                lines.setdefault(path, set()).update(move[1] for move in moves if move[1])
        return lines


class TraceEvidence(NamedTuple):
    """All that tracing found, which is the ranking's input."""

    failing: list[FailingRun]
    passing: list[Lines]
    """The first line of each statement run. Negated, it says that the condition there was false."""
    tracebacks: list[list[tuple[str, int]]]
    """The project's frames, outermost first."""
    run_at_import: Lines
    untraced_failures: int = 0
    cached: Collection[tuple[str, int]] = ()
    """Statements that a failing test no longer runs once the passing tests have run."""
