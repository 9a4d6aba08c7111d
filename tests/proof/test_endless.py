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
    ("code", "seconds"), [(STUCK, 1000), (RUNAWAY, 0.4)], ids=["stuck", "runaway"]
)
def test_an_endless_loop_fails_its_test_and_the_rest_run(command, code, seconds, tmp_path, fix):
    project = lay_out(tmp_path / "p", {"loops.py": code, "test_loops.py": TESTS})
    options = {"test": command, "loop_timeout": seconds, "deny": ["locate_fault"]}
    result = fix(project, [edit("loops.py", "// 1", "// 2"), FINISH], **options)
    assert (result.status, result.tests.before.passed, len(result.tests.fixed)) == ("fixed", 1, 2)
    assert "the while loop at loops.py:3" in fix.model.briefing
    assert any("--loop-timeout" in warning for warning in result.warnings) == (code == RUNAWAY)


def test_a_busy_loop_that_ends_is_left_alone(tmp_path, fix):
    test = (
        "import time\n\ndef test_busy():\n    end = time.process_time() + 0.8\n"
        "    while time.process_time() < end:\n"
        "        n = 9999\n        while n:\n            n = 0 * 7**n\n"
    )
    assert fix(lay_out(tmp_path / "p", {"test_busy.py": test}), GIVE_UP).status == "clean"
