"""Those that fix many projects."""

import click


@click.command(hidden=True)
def carry_out() -> int:
    """Internal: one run of a batch, a worker or the server."""
    from ..carry_out import answer_order

    return answer_order()
