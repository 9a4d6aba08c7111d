"""Test counts and test progress in words, the same in the terminal and on the web page."""

NOT_STARTED = ("tests_cannot_start", "missing_dependency")
"""The reasons for which a "failure" is the command's own, and no test ran."""
NEED_A_TEST_COMMAND = ("tests_not_run", "tests_cannot_start", "no_tests")
"""The reasons for which the user is asked for the command."""


def counts_in_words(passed: int, failed: int, skipped: int = 0, not_run: int = 0) -> str:
    """Such as "7 passed, 2 failed, 1 skipped". The last two are left out at 0."""
    parts = [f"{passed} passed", f"{failed} failed"]
    if skipped:
        parts.append(f"{skipped} skipped")
    if not_run:
        parts.append(f"{not_run} not run")
    return ", ".join(parts)


def progress_in_words(done: int, total: int, seconds: float, seconds_left: float | None) -> str:
    """Such as "120 of 800 tests, about 1 min 5 s left". A `total` of 0 is unknown."""
    parts = []
    if total:
        parts.append(f"{done:,} of {max(done, total):,} tests")
    elif done:
        parts.append(f"{done:,} done")
    if seconds_left is None:
        parts.append(f"{duration_in_words(seconds)} so far")
    else:
        parts.append(f"about {duration_in_words(max(1, seconds_left))} left")
    return ", ".join(parts)


def duration_in_words(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
