"""From `--model` and the usual key variables to a model."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from ..errors import UsageError
from ..settings.schema import Settings
from ..settings.sources import dotenv_in
from .protocol import Model, ModelConfig, Provider

OWN_KEY = "DEVASSIST_API_KEY"
# Never passed to a sandbox or written down, whether or not their provider is installed.
WELL_KNOWN_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY")


@dataclass(frozen=True)
class ChosenModel:
    spec: str
    provider: Provider
    model: Model


class Keys:
    def __init__(self, providers: Mapping[str, Provider]) -> None:
        theirs = (name for provider in providers.values() for name in provider.key_variables)
        self.variables = {OWN_KEY, *WELL_KNOWN_KEYS, *theirs}
        self._sources = (os.environ, dotenv_in(Path.cwd()))

    def find(self, *variables: str) -> str | None:
        """The environment comes before `.env`."""
        found = (source.get(name, "").strip() for source in self._sources for name in variables)
        return next(filter(None, found), None)

    def values(self) -> set[str]:
        found = (
            source.get(name, "").strip() for source in self._sources for name in self.variables
        )
        return set(filter(None, found))


def choose_model(
    settings: Settings,
    providers: Mapping[str, Provider],
    keys: Keys,
    command: str,
    request: str | None,
) -> ChosenModel:
    spec = settings.model or "offline"
    vendor, _, name = (part.strip() for part in spec.partition(":"))
    provider = providers.get(vendor.lower())
    if provider is None:
        raise UsageError(f"--model: no provider {vendor!r}; use one of {', '.join(providers)}")
    name = name or provider.default_model or ""
    key = keys.find(*provider.key_variables, OWN_KEY)
    if key and not (key.isascii() and key.isprintable()):
        raise UsageError(f"the key for {provider.name} holds a character that no key has")
    _check_url(settings.base_url)
    config = ModelConfig(
        name=name, base_url=settings.base_url, api_key=key, command=command, request=request
    )
    return ChosenModel(f"{provider.name}:{name}".rstrip(":"), provider, provider.create(config))


def _check_url(url: str | None) -> None:
    try:
        parts = urlsplit(url or "http://unset")
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not (url or "").isprintable():
        raise UsageError("--base-url must look like http://localhost:8080/v1")
    if parts.password:
        raise UsageError(f"--base-url must not hold a password; put the key in {OWN_KEY}")
