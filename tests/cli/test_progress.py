"""What is shown while a run waits."""

from dataclasses import replace

import pytest

from devassist import Status
from devassist.cli.progress import ProgressDisplay
from devassist.events import types
from devassist.web.page.progress import progress_of
from support.machine import eventually

PLANNING = types.PhaseChanged(phase="plan", iterations=0)
TESTING = types.SuiteProgress(label="final check", done=120, total=800, seconds=12, seconds_left=65)


@pytest.fixture
def shown(capsys):
    """All of stderr so far. Nothing may reach stdout."""
    parts = []

    def read():
        out, err = capsys.readouterr()
        assert not out
        parts.append(err)
        return "".join(parts)

    return read


@pytest.mark.parametrize("quiet", [False, True])
def test_a_silent_wait_is_named(shown, quiet):
    with ProgressDisplay(quiet=quiet, verbose=False, interval=0.01) as progress:
        assert eventually(lambda: "wait     starting, " in shown())
        progress(PLANNING)
        assert eventually(lambda: shown().count("wait     waiting for the model, ") > 1)
        progress(TESTING)
        line = "wait     final check: 120 of 800 tests, about 1 min 5 s left\n"
        assert eventually(lambda: line in shown())
        progress(replace(TESTING, total=0, seconds_left=None))
        assert eventually(lambda: "final check: 120 done, 12 s so far" in shown())


def test_a_short_wait_prints_nothing(shown):
    with ProgressDisplay(quiet=False, verbose=False) as progress:
        progress(PLANNING)
        progress(TESTING)
    assert shown() == ""


@pytest.mark.parametrize(
    "ending",
    [
        PLANNING,
        types.ToolEnded(name="run_tests"),
        types.Verified(status=Status.FIXED, reason="tests_pass"),
    ],
    ids=lambda event: event.type,
)
def test_a_terminal_has_a_bar_until_the_tests_end(capsys, monkeypatch, ending):
    for name, value in {"TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)

    def frame_after(event):
        progress(event)
        progress(types.Warned(message="redraw"))
        return capsys.readouterr().err.rpartition("redraw")[2]

    with ProgressDisplay(quiet=False, verbose=False) as progress:
        assert eventually(lambda: "120 of 800 tests" in frame_after(TESTING))
        assert "━" in frame_after(TESTING)
        assert eventually(lambda: "120 of 800" not in frame_after(ending))


def test_skipped_tests_and_those_not_run_are_counted(shown):
    counts = types.SuiteRan(passed=3, failed=1)
    with ProgressDisplay(quiet=False, verbose=False) as progress:
        progress(counts)
        progress(replace(counts, skipped=2, not_run=40))
    assert shown().splitlines() == [
        "tests    3 passed, 1 failed",
        "tests    3 passed, 1 failed, 2 skipped, 40 not run",
    ]


def test_the_web_page_says_how_far_the_tests_are():
    events = [types.RunStarted(), TESTING]
    assert "120 of 800 tests" in progress_of(events).activity
    assert "120" not in progress_of([*events, PLANNING]).activity
