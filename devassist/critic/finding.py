"""What the rules read, and what they report."""

from typing import NamedTuple


class EditedFile(NamedTuple):
    """One file's text before and after the patch. A file that is absent is empty."""

    path: str
    old: str
    new: str


class Finding(NamedTuple):
    """A fault that a rule sees: an objection if it has a remedy, or else a doubt."""

    path: str
    line: int
    """0 for the file as a whole."""
    fault: str
    remedy: str = ""
    """Given only where the rule is sure. Without one, the finding is a doubt."""

    @property
    def rejects(self) -> bool:
        return bool(self.remedy)

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.line else self.path
        return f"{place} {self.fault}. {self.remedy}".strip()
