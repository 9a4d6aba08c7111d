"""The built-in providers. None imports its SDK until it is used."""

from devassist import Provider, hookimpl

from . import anthropic, chat, clouds, gemini, ollama, openai


@hookimpl
def devassist_providers() -> list[Provider]:
    """The providers, in the order in which a default is picked."""
    direct = [module.PROVIDER for module in (gemini, openai, anthropic, ollama, chat)]
    return [*direct, *clouds.PROVIDERS]
