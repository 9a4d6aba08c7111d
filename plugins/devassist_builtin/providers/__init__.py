"""The built-in providers, one a file. None imports its SDK until it is used."""

from devassist import Provider, hookimpl
from devassist_repair import planner

from . import anthropic, chat, gemini, ollama, openai


@hookimpl
def devassist_providers() -> list[Provider]:
    """In the order in which a default is picked."""
    return [module.PROVIDER for module in (gemini, openai, anthropic, ollama, chat, offline)]
