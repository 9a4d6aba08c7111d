"""What a `Guard` enforces, checked by the same code as the command's settings."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...settings.files import read_table, versioned
from ...settings.schema import Column
from ...settings.validation import TRUTH, checked, known_name, number, policy_values
from ...util.budget_caps import CAPS, Limits
from ...util.errors import UsageError
from ..prices import Price, listed_price, stated_price
from ..verifiers import Candidate, Verifier, is_json_object, matches_regex, non_empty

NUMBERS = (*CAPS, "max_reply_tokens", "tool_timeout")
COUNTS = ("max_model_calls", "max_attempts")
FILE_KEYS = (*NUMBERS, *COUNTS, "prices", "breakers", "breaker_store", "verify", "strict")
BY_NAME: dict[str, Callable[[str], Verifier]] = {
    "non_empty": lambda _: non_empty,
    "is_json_object": lambda _: is_json_object,
    "matches_regex": matches_regex,
}

Check = Verifier | Callable[[Candidate], Any] | str


@dataclass(frozen=True, kw_only=True)
class Rules:
    """A guard's settings, checked and held under the policy's ceilings."""

    limits: Limits
    needs_prices: bool
    """Whether a cost cap was asked for, so that a model with no price cannot be called."""
    max_model_calls: int | None
    max_attempts: int
    max_reply_tokens: int | None
    tool_timeout: float | None
    prices: Mapping[str, Price]
    verifiers: tuple[Verifier, ...]
    strict: bool
    warnings: tuple[str, ...]

    def price_of(self, provider: str, model: str) -> Price | None:
        """A model's stated or listed price. Raises `UsageError` if `max_cost` needs one in vain."""
        stated = self.prices.get(f"{provider}:{model}") or self.prices.get(model)
        price = stated or _listed(provider, model)
        if price is None and self.needs_prices:
            raise UsageError(
                f"max_cost needs the price of {provider}:{model}: pass"
                f' prices={{"{model}": {{"input": ..., "output": ...}}}}, in dollars per million tokens'
            )
        return price


def checked_rules(given: Mapping[str, Any], prices: object, verify: object, strict: bool) -> Rules:
    """Check a guard's arguments, of which `given` holds the numbers. Raises `UsageError`."""
    values = {name: checked(name, given[name], name) for name in NUMBERS if given[name] is not None}
    counts = {
        n: int(number(given[n], n, Column(whole=True))) for n in COUNTS if given[n] is not None
    }
    rates, warnings = checked_table("prices", prices), []
    policy = policy_values()
    for name in policy.keys() & NUMBERS:
        if values.setdefault(name, policy[name]) > policy[name]:
            warnings.append(f"{name} is lowered to {policy[name]:g}, the policy's ceiling.")
            values[name] = policy[name]
    if "max_cost" in policy:  # The caller's own prices could get round that ceiling.
        rates = {}
    rates = rates | policy.get("prices", {})
    return Rules(
        limits=Limits(**{name: values[name] for name in CAPS if name in values}),
        needs_prices="max_cost" in values,
        max_model_calls=counts.get("max_model_calls"),
        max_attempts=counts.get("max_attempts", 1),
        max_reply_tokens=values.get("max_reply_tokens"),
        tool_timeout=values.get("tool_timeout"),
        prices={model: stated_price(**row) for model, row in rates.items()},
        verifiers=tuple(map(_verifier, one_or_many(verify))),
        strict=bool(strict),
        warnings=tuple(warnings),
    )


def checked_table(name: str, given: object) -> Any:
    """Check the `prices` or `breakers` argument. Raises `UsageError`."""
    return checked(name, dict(given) if isinstance(given, Mapping) else given or {}, name)


def one_or_many(given: object) -> list[Any]:
    """An argument that takes None, one value or several, as a list."""
    if isinstance(given, Iterable) and not (isinstance(given, str) or callable(given)):
        return list(given)
    return [] if given is None else [given]


def read_options(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read a guard's arguments from a TOML or YAML file."""
    file = Path(os.path.expanduser(path))
    table = versioned(read_table(file), file)
    options = {known_name(k, str(file), FILE_KEYS): v for k, v in table.items() if v is not None}
    if "strict" in options:
        if (strict := TRUTH.get(str(options["strict"]).strip().lower())) is None:
            raise UsageError(f"{file}: strict must be true or false")
        options["strict"] = strict
    for name in options.keys() - {"strict", *COUNTS}:
        options[name] = checked(name, options[name], f"{file}: {name}")
    return options


@functools.lru_cache(256)
def _listed(provider: str, model: str) -> Price | None:
    return listed_price(provider, model) if provider else None


def _verifier(check: Check) -> Verifier:
    if isinstance(check, Verifier):
        return check
    if callable(check):
        return Verifier(getattr(check, "__name__", "check").strip("<>"), check)
    name, _, argument = str(check).partition(":")
    if (create := BY_NAME.get(name.strip().lower())) is None:
        raise UsageError(f"verify: no verifier {name!r}; use a function, or {', '.join(BY_NAME)}")
    try:
        return create(argument)
    except Exception as error:
        raise UsageError(f"verify: {name}: {error}") from None
