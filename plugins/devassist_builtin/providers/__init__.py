"""The built-in providers, one a file. None imports its SDK until it is used."""

from devassist import Provider, hookimpl

from . import anthropic, chat, gemini, ollama, openai


@hookimpl
def devassist_providers() -> list[Provider]:
    """The providers, in the order in which a default is picked."""
    return [module.PROVIDER for module in (gemini, openai, anthropic, ollama, chat)]
