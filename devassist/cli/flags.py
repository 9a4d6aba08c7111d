"""Gives a command a flag for each setting that applies to it."""

from collections.abc import Callable

import click

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object on stdout.")


class WithSettings(click.Command):
    """Values stay text, so that a flag is checked by the same code as a config key."""

    _has_settings = False

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        if not self._has_settings:  # Only now, since one command is run and a dozen are not.
            self._has_settings = True
            self.params += _flags_of(str(self.name))
        return super().get_params(ctx)


def optional(name: str) -> Callable[[Callable[..., int]], Callable[..., int]]:
    return click.argument(name, required=False)


def _flags_of(command: str) -> list[click.Parameter]:
    from ..settings.schema import ABOUT, FIELDS, flag_of

    like = "fix" if command in ("hook", "resume") else command
    names = [name for name, about in ABOUT.items() if like in about.commands]
    if command == "replay":
        names = ["sandbox", "image", "python", "env"]  # What may differ on this machine.
    flags: list[click.Parameter] = []
    for name in names:
        field, about = FIELDS[name], ABOUT[name]
        is_list = field.type == tuple[str, ...]
        notes = " Repeatable." * is_list
        notes += f" Default: {field.default}." if about.is_limit and field.default else ""
        flag = click.Option(
            [flag_of(name)],
            metavar=about.metavar,
            help=about.help + notes,
            is_flag=field.type is bool or None,
            multiple=is_list,
            callback=lambda _context, _flag, value: None if value in ((), False) else value,
        )
        flags.append(flag)
    return [
        *flags,
        click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object on stdout."),
        click.Option(["--verbose"], is_flag=True, help="Show every call and reply on stderr."),
    ]
