"""The system prompts, one a file."""

from importlib import resources


def prompt(name: str) -> str:
    """The text of the system prompt with this name."""
    return (resources.files(__package__) / f"{name}.md").read_text("utf-8")
