"""The flags that commands share, and a flag for each setting."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import click

from ..settings.schema import ABOUT, FIELDS, Group, flag_of

HERE = "PATH is the project. Default: here."
LATEST = "RUN defaults to this folder's latest that fits."
QUEUE = "devassist"

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object on stdout.")
verbose = click.option("--verbose", is_flag=True, help="Show every call and reply on stderr.")
queue = click.option(
    "--queue", metavar="NAME", default=QUEUE, help=f"Temporal's task queue. Default: {QUEUE}."
)
parallel = click.option(
    "--parallel",
    metavar="N",
    type=click.IntRange(1, 1000),
    help="Jobs at once. Default: one a core.",
)
OUTPUT_FLAGS = {"as_json": as_json, "verbose": verbose}


class WithSettings(click.Command):
    """A command with a flag for each setting that applies to it.

    It takes the flags of the command that it is `like`, or `only` some, or all `without` some.
    Values stay text, so that a flag is checked by the same code as a config key.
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
        usual = [key for key, about in ABOUT.items() if (like or name) in about.commands]
        self._groups: dict[str, Group] = {}
        for key in only or (*usual, *OUTPUT_FLAGS):
            if key not in without:
                (OUTPUT_FLAGS.get(key) or _setting_flag(key))(self)
                self._groups[key] = ABOUT[key].group if key in ABOUT else Group.OUTPUT

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the command's own options, and then the settings under their groups."""
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in ("Options", *Group)}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                sections[self._groups.get(parameter.name or "", "Options")].append(row)
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


def optional(name: str) -> Callable[[Callable[..., int]], Callable[..., int]]:
    """A positional argument that may be left out."""
    return click.argument(name, required=False)


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags that were on the command line."""
    return {name: value for name, value in flags.items() if value is not None}


def _setting_flag(name: str) -> Callable[[click.Command], click.Command]:
    field, about = FIELDS[name], ABOUT[name]
    is_list, text = field.type == tuple[str, ...], about.help
    if is_list:
        text += " Repeatable."
    if about.is_limit and field.default:
        text += f" Default: {field.default}."
    return click.option(
        flag_of(name),
        metavar=about.metavar,
        help=text,
        is_flag=field.type is bool or None,
        multiple=is_list,
        callback=lambda _context, _flag, value: None if value in ((), False) else value,
    )
