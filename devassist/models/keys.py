"""Where API keys come from: the environment, then `.env` in the current folder."""

import os
from collections.abc import Mapping
from pathlib import Path

from ..messages import Provider
from ..util.dotenv import dotenv_in

OWN_KEY = "DEVASSIST_API_KEY"


class Keys:
    """The API keys of every provider."""

    def __init__(self, providers: Mapping[str, Provider]) -> None:
        theirs = (name for provider in providers.values() for name in provider.key_variables)
        self.variables = {OWN_KEY, *theirs}
        self._sources = (os.environ, dotenv_in(Path.cwd()))

    def find(self, *variables: str) -> tuple[str | None, str | None]:
        """The first variable that is set, in the environment or else in `.env`, and its value."""
        for source in self._sources:
            for name in variables:
                if value := source.get(name, "").strip():
                    return name, value
        return None, None

    def values(self) -> set[str]:
        """Every key that is set, so that it can be hidden."""
        found = (
            source.get(name, "").strip() for source in self._sources for name in self.variables
        )
        return set(filter(None, found))
