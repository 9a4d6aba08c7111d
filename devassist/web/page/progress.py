"""How far a run has come, from its events."""

from dataclasses import dataclass, field

from ...events import types
from ...events.describe import ACTIVITIES, LogLine, log_lines, progress_in_words
from ...events.types import EVENT_TYPES, Event
from ...util.text import clip, one_line

PHASES = {phase: words.capitalize() for phase, words in ACTIVITIES.items()}
BULKY = (types.CheckpointWritten, types.ModelReplied, types.Briefed, types.FeedbackGiven)
SHOWN_EVENTS = [cls for cls in EVENT_TYPES.values() if cls not in BULKY]


@dataclass
class RunProgress:
    """What the page shows of a run while it goes."""

    phase: str = "perceive"
    activity: str = PHASES["perceive"]
    visited: set[str] = field(default_factory=set)
    turn: int = 0
    model: str = ""
    sandbox: str = ""
    steps: list[LogLine] = field(default_factory=list)
    todos: list[types.TodoRow] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def take(self, event: Event) -> None:
        """Bring it up to date with the next event."""
        if not (isinstance(event, types.RunResumed) and event.message):
            self.steps += log_lines(event, self.turn)
        match event:
            case types.SegmentStarted():
                self.model = event.model
                self.warnings += event.warnings
            case types.SandboxStarted():
                self.sandbox = event.kind
            case types.PhaseChanged():
                self.visited.add(self.phase)
                self.phase, self.turn = event.phase, event.turn
                self.activity = PHASES.get(self.phase, "Finishing")
            case types.ToolStarted():
                self.activity = f"Running {one_line(event.name, 60)}"
            case types.SuiteProgress():
                doing = PHASES.get(self.phase, "Running the tests")
                self.activity = f"{doing}: {progress_in_words(event)}"
            case types.ProvingAgain():
                self.activity = "Checking again, since the project changed"
            case types.TodosChanged():
                self.todos = event.todos
            case types.Warned():
                self.warnings.append(clip(event.message, 2000))


def progress_of(events: list[Event]) -> RunProgress:
    """A run's progress after these events, counted from the user's latest message."""
    progress = RunProgress()
    for event in events:
        if isinstance(event, types.RunResumed) and event.message:
            progress = RunProgress(todos=progress.todos)
        progress.take(event)
    return progress
