"""The built-in providers, one a file. None imports its SDK until it is used."""

from devassist import Provider, hookimpl

from . import chat, offline


@hookimpl
def devassist_providers() -> list[Provider]:
    return [offline.PROVIDER, chat.PROVIDER]
