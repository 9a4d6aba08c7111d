"""The system prompts, one a file."""

from importlib import resources


def prompt(name: str) -> str:
    return (resources.files(__package__) / f"{name}.md").read_text("utf-8")
