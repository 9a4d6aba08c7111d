import pytest

from support.projects import lay_out
from support.scripted import FINISH, GIVE_UP, edit

STUCK = "def count(n):\n    steps = 0\n    while n > 0:\n        n = n // 1\n    return steps\n"
RUNAWAY = STUCK.replace("n = n // 1", "n = n // 1\n        steps += 1")
TESTS = """\
import time, unittest
from loops import count

class Count(unittest.TestCase):
    def test_one(self):
        count(8)

    def test_two(self):
        count(9)

    def test_waiting_is_no_loop(self):
        end = time.monotonic() + 0.7
        while time.monotonic() < end:
            time.sleep(0.01)
"""


@pytest.mark.parametrize("command", ["python -m pytest", "python -m unittest"])
@pytest.mark.parametrize(
    ("code", "seconds"), [(STUCK, 20), (RUNAWAY, 0.4)], ids=["stuck", "runaway"]
)
def test_an_endless_loop_fails_its_test_and_the_rest_run(command, code, seconds, tmp_path, fix):
    project = lay_out(tmp_path / "p", {"loops.py": code, "test_loops.py": TESTS})
    options = {"test": command, "loop_timeout": seconds, "deny": ["locate_fault"]}
    result = fix(project, [edit("loops.py", "// 1", "// 2"), FINISH], **options)
    proven = ("tests_pass", 2) if code == STUCK else ("weak_evidence", 0)  # It may be only slow.
    assert (result.reason, len(result.tests.fixed), result.tests.before.passed) == (*proven, 1)
    assert "the while loop at loops.py:3" in fix.model.briefing
    assert any("--loop-timeout" in warning for warning in result.warnings) == (code == RUNAWAY)


HEALTHY = """\
import signal, time, weakref
import pytest

def work(job=None):
    end = time.process_time() + 0.7
    while time.process_time() < end:
        n = 9999
        while n:
            n = 0 * 7**n

def test_a_finished_call_holds_nothing():
    job = weakref.ref(held := type("Job", (), {})())
    work(held)
    del held
    assert job() is None

def test_an_alarm_ends_a_spin():
    signal.signal(signal.SIGALRM, lambda *_: 1 / 0)
    signal.setitimer(signal.ITIMER_REAL, 1.5)
    with pytest.raises(ZeroDivisionError):
        while True:
            pass

def test_signals_may_be_reset():
    for number in (signal.SIGVTALRM, signal.SIGURG):
        signal.signal(number, signal.SIG_DFL)
    work()
"""


def test_healthy_loops_are_left_alone(tmp_path, fix):
    assert fix(lay_out(tmp_path / "p", {"test_busy.py": HEALTHY}), GIVE_UP).status == "clean"


PARSES = """\
import ast, gc, time

PAUSES = [0.5]

def linger(phase, info):
    end = time.process_time() + (PAUSES.pop() if PAUSES else 0)
    while time.process_time() < end:
        pass

def test_parsing():
    gc.collect()
    gc.callbacks.append(linger)
    ast.parse("x = [(1, 2), (3, 4)]\\n" * 1500)
    gc.callbacks.pop()
"""


def test_the_watcher_does_not_parse_inside_a_tests_own_parse(tmp_path, fix):
    """It did so through a collector's callback, such as Hypothesis has, and the test failed."""
    result = fix(lay_out(tmp_path / "p", {"test_parses.py": PARSES}), GIVE_UP)
    assert (result.status, result.tests.flaky) == ("clean", [])


def test_a_long_file_is_parsed_at_most_once_and_only_for_a_loop(tmp_path, fix):
    filler = "".join(
        f"def step_{n}(x):\n    return [y * {n} for y in range(x)]\n" for n in range(3000)
    )
    busy = "def busy():\n    return sum(n * n for n in range(8_000_000))\n"
    loop = "def spin(n=8_000_000):\n    while n:\n        n -= abs(1)\n"
    test = (
        "import ast, long\n\ndef test_it(monkeypatch):\n    parses, parse = [], ast.parse\n"
        "    monkeypatch.setattr(ast, 'parse', lambda text: parses.append(1) or parse(text))\n"
        "    long.busy()\n    assert not parses\n    long.spin()\n    assert len(parses) <= 1\n"
    )
    project = lay_out(tmp_path / "p", {"long.py": filler + busy + loop, "test_long.py": test})
    assert fix(project, GIVE_UP).status == "clean"
