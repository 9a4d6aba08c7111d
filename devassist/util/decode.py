"""Turning stored JSON back into dataclasses."""

import functools
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from pydantic import TypeAdapter

T = TypeVar("T")


def decode(cls: type[T], value: object) -> T:
    """The value as an instance of `cls`, without unknown fields. Raises `ValueError` if it is none."""
    decoded: T = _adapter_for(cls).validate_python([value])[0]  # type: ignore[arg-type]
    return decoded


@functools.cache
def _adapter_for(cls: Any) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter  # Slow to import, and many commands decode nothing.

    # In a list, since pydantic takes no config for a bare dataclass.
    return TypeAdapter(list[cls], config={"allow_inf_nan": False})


def without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object. Raises `ValueError` if a key has two values, of which one would be lost."""
    values = dict(pairs)
    for key, value in pairs:
        if values[key] is not value and values[key] != value:
            raise ValueError(f"{key!r} is given twice")
    return values
