"""How times and prices are written."""


def duration(seconds: float) -> str:
    """A duration as text, in the unit that suits its length."""
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 120:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s"


def dollars(cost: float | None) -> str:
    """A cost as text, to four decimals. None is an unknown price."""
    if cost is None:
        return "unknown"
    if not cost:
        return "$0"
    return "<$0.0001" if cost < 0.00005 else f"${cost:,.4f}"
