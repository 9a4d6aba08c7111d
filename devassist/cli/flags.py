"""Gives a command a flag for each setting that applies to it."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import click

HERE = "PATH is the project. Default: here."
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object on stdout.")
verbose = click.option("--verbose", is_flag=True, help="Show every call and reply on stderr.")


class WithSettings(click.Command):
    """Values stay text, so that a flag is checked by the same code as a config key.

    It takes the flags of the command that it is `like`, or `only` some, or all `without` some.
    """

    def __init__(
        self,
        name: str,
        like: str | None = None,
        only: Collection[str] = (),
        without: Collection[str] = (),
        **rest: Any,
    ) -> None:
        super().__init__(name, **rest)
        self._like, self._only, self._without = like or name, only, without
        self._has_settings = False

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        if not self._has_settings:  # Only now, since one command is run and a dozen are not.
            from ..settings.schema import ABOUT

            usual = [name for name, about in ABOUT.items() if self._like in about.commands]
            names = self._only or (*usual, "as_json", "verbose")
            for name in names:
                if name not in self._without:
                    _flag(name)(self)
            self._has_settings = True
        return super().get_params(ctx)


def optional(name: str) -> Callable[[Callable[..., int]], Callable[..., int]]:
    return click.argument(name, required=False)


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def _flag(name: str) -> Callable[[click.Command], click.Command]:
    from ..settings.schema import ABOUT, FIELDS, flag_of

    if name not in FIELDS:
        return {"as_json": as_json, "verbose": verbose}[name]
    field, about = FIELDS[name], ABOUT[name]
    is_list = field.type == tuple[str, ...]
    notes = " Repeatable." * is_list
    notes += f" Default: {field.default}." if about.is_limit and field.default else ""
    return click.option(
        flag_of(name),
        metavar=about.metavar,
        help=about.help + notes,
        is_flag=field.type is bool or None,
        multiple=is_list,
        callback=lambda _context, _flag, value: None if value in ((), False) else value,
    )
