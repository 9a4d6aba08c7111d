"""From `--model` and the usual key variables to a ladder of models."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlsplit

from ..guard.prices import Price, listed_price, stated_price
from ..messages import Model, ModelConfig, Provider
from ..settings.files import user_config_path
from ..settings.schema import OTHER_REPLY_TOKENS, VENDOR_REPLY_TOKENS, Settings
from ..util.errors import UsageError
from ..util.text import is_http_url
from .keys import OWN_KEY, Keys


@dataclass
class Rung:
    spec: str
    provider: Provider
    model: Model
    settings: Settings

    @functools.cached_property
    def price(self) -> Price | None:
        name = self.spec.partition(":")[2]
        if rates := self.settings.prices.get(self.spec) or self.settings.prices.get(name):
            return stated_price(**rates)
        if self.provider.is_free:
            return stated_price(input=0, output=0)
        return listed_price(self.provider.price_list, name) if self.provider.price_list else None

    @property
    def max_reply_tokens(self) -> int:
        usual = VENDOR_REPLY_TOKENS if self.provider.price_list else OTHER_REPLY_TOKENS
        return self.settings.max_reply_tokens or usual


class Models(NamedTuple):
    ladder: list[Rung]
    critic: Rung | None

    @property
    def spec(self) -> str:
        return ",".join(rung.spec for rung in self.ladder)


def choose_models(
    settings: Settings,
    providers: Mapping[str, Provider],
    keys: Keys,
    command: str,
    request: str | None,
) -> Models:
    wanted = [
        _parsed(spec, providers) for spec in (settings.model or _default(providers)).split(",")
    ]
    reviewer = _reviewer(settings, providers, wanted) if command != "ask" else None
    _check_url(settings.base_url)
    # A local server claims the endpoint, so that no vendor's key is sent to it.
    names = [provider.name for provider, _ in wanted]
    everyone = [*names, reviewer[0].name] if reviewer else names
    owner = next((name for name in ("chat", "ollama") if name in everyone), None)
    served = [owner] if owner else [p.name for p, _ in wanted if p.reads_text] or everyone

    def rung_of(provider: Provider, name: str) -> Rung:
        url = settings.base_url if provider.name in served else None
        # Our own variable is the key for that endpoint, so it is not sent to a vendor's.
        takes_own_key = bool(url) or not (provider.key_variables or owner)
        key = keys.find(*provider.key_variables, *[OWN_KEY] * takes_own_key)
        if key and provider.reads_text and not (key.isascii() and key.isprintable()):
            raise UsageError(f"the key for {provider.name} holds a character that no key has")
        config = ModelConfig(name=name, base_url=url, api_key=key, command=command, request=request)
        model = provider.create(config)
        return Rung(f"{provider.name}:{name}".rstrip(":"), provider, model, settings)

    rungs = []
    for provider, name in wanted:
        try:
            rungs.append(rung_of(provider, name))
        except UsageError:  # One that cannot read this task is left out, if another can.
            if provider.reads_text or not any(other.reads_text for other, _ in wanted):
                raise
    critic = rung_of(*reviewer) if reviewer else None
    _check_prices([*rungs, critic] if critic else rungs, settings)
    return Models(rungs, critic)


def _reviewer(
    settings: Settings, providers: Mapping[str, Provider], ladder: list[tuple[Provider, str]]
) -> tuple[Provider, str] | None:
    """Criteria with no `--critic` are reviewed by the ladder's strongest model."""
    if not settings.critic or settings.critic.lower() in ("rules", "none"):
        if not settings.accept:
            return None
        if settings.has_no_critic or not ladder[-1][0].reads_text:
            raise UsageError("--accept needs a language model to review with; pass --critic MODEL")
        return ladder[-1]
    provider, name = _parsed(settings.critic, providers, "--critic")
    if "," in settings.critic or not provider.reads_text:
        raise UsageError("--critic takes one language model, rules or none")
    return provider, name


def _default(providers: Mapping[str, Provider]) -> str:
    """Not from `.env`, where a key may be the application's own."""
    for provider in providers.values():
        has_key = any(os.environ.get(name, "").strip() for name in provider.key_variables)
        if has_key and provider.default_model:
            return provider.name
    return "offline"


def _parsed(
    spec: str, providers: Mapping[str, Provider], flag: str = "--model"
) -> tuple[Provider, str]:
    vendor, _, name = (part.strip() for part in spec.partition(":"))
    if vendor.lower() not in providers:
        known = ", ".join(providers)
        raise UsageError(
            f"{flag}: no provider {vendor!r}; write PROVIDER:NAME, with one of {known}"
        )
    provider = providers[vendor.lower()]
    return provider, name or provider.default_model or ""


def _check_prices(rungs: list[Rung], settings: Settings) -> None:
    for rung in rungs if settings.max_cost else ():
        if rung.price is None:
            raise UsageError(
                f"--max-cost needs the price of {rung.spec}: put input and output, in dollars per"
                f' million tokens, under [prices."{rung.spec}"] in {user_config_path()}'
            )


def _check_url(url: str | None) -> None:
    if url and not (is_http_url(url) and url.isprintable()):
        raise UsageError("--base-url must look like http://localhost:8080/v1")
    if url and urlsplit(url).password:
        raise UsageError(f"--base-url must not hold a password; put the key in {OWN_KEY}")
