"""What is left of a long request."""

import random
import subprocess
import sys

import pytest

from devassist.request.cleanup import clean_up
from devassist.request.condenser import MAX_CHARACTERS, MORE_FAILED, condense
from devassist.request.excerpt import MARK
from support.machine import need_program
from support.projects import lay_out

WORDS = "Rebates raise the price since Monday. Please fix tests/test_shop.py::test_rebate"
TRACEBACK = """Traceback (most recent call last):
  File "shop.py", line {0}, in rebate
    return total + amount
KeyError: {0}"""
NOISE = "".join(f"step {n} ok\n" for n in range(3000))
PYTEST = """import pytest, warnings

@pytest.mark.parametrize("n", [*range(200), "ValueError: x", "FAILED"])
def test_passes(n):
    warnings.warn(f"old {n}")

def test_rebate():
    print("noise\\n" * 5000)
    assert 30 + 4 == 26

@pytest.mark.parametrize("n", ["a b", "c"])
def test_lookup(n):
    {}[n]
"""
UNITTEST = """import unittest

class Shop(unittest.TestCase):
    def test_rebate(self):
        self.assertEqual(30 + 4, 26)

for n in range(300):
    setattr(Shop, f"test_passes_{n}", lambda self: None)
"""
NODE = """const {test} = require('node:test'), assert = require('assert');
for (let n = 0; n < 900; n++) {
  test(`test_passes ${n}`, () => {});
  if (n == 450) test('rebate', () => assert.strictEqual(30 + 4, 26));
}
"""
CARGO = """
test tests::index ... FAILED
{passing}
failures:

---- tests::index stdout ----

thread 'tests::index' panicked at src/lib.rs:362:50:
assertion `left == right` failed
  left: 34
 right: 26
stack backtrace:
   0: core::panicking::panic_fmt
             at /rustc/5980/library/core/src/panicking.rs:80:14

failures:
    tests::index

test result: FAILED. 900 passed; 1 failed; 0 ignored
""".format(passing="".join(f"test tests::test_passes_{n} ... ok\n" for n in range(900)))


def output_of(folder, files, *command):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, cwd=lay_out(folder, files), text=True, **streams).stdout


def condensed(log):
    request = clean_up(log)
    text = condense(request)
    assert len(text) <= MAX_CHARACTERS < len(request) and MARK in text
    return text


def test_a_log_of_pytest(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    command = sys.executable, "-m", "pytest", "-v", "-rA", "--color=yes", "--durations=0"
    text = condensed(f"{WORDS}\n\n" + output_of(tmp_path, {"test_shop.py": PYTEST}, *command))
    assert text.startswith(WORDS) and "::test_passes" not in text
    for name in ("test_rebate", "test_lookup[a b]", "test_lookup[c]"):
        assert f"FAILED test_shop.py::{name} - " in text
    assert ">       assert 30 + 4 == 26" in text and "3 failed, 202 passed" in text


def test_a_log_of_unittest(tmp_path):
    command = sys.executable, "-m", "unittest", "-v"
    text = condensed(output_of(tmp_path, {"test_shop.py": UNITTEST}, *command))
    assert "FAIL: test_rebate (test_shop.Shop" in text and "test_passes" not in text
    assert "self.assertEqual(30 + 4, 26)" in text and "AssertionError: 34 != 26" in text


@pytest.mark.parametrize("reporter", ["tap", "spec"])
def test_a_log_of_node(tmp_path, reporter):
    command = need_program("node"), "--test", f"--test-reporter={reporter}"
    text = condensed(output_of(tmp_path, {"shop.test.js": NODE}, *command))
    assert "rebate" in text and "34 !== 26" in text and "shop.test.js:4" in text
    assert "test_passes" not in text and "node:internal" not in text


def test_a_log_of_cargo():
    text = condensed(CARGO)
    assert "test tests::index ... FAILED" in text and "  left: 34\n right: 26" in text
    assert "test_passes" not in text and "/rustc/" not in text


def test_a_repeated_failure_is_shown_once():
    repeats = "\n".join(TRACEBACK.format(n) for n in range(1000))
    other = TRACEBACK.format(1).replace("KeyError", "OSError")
    text = condensed(f"{NOISE}{repeats}\n{other}\n{repeats}\n{NOISE}")
    assert TRACEBACK.format(0) in text and other in text and text.count("Traceback") == 2


def test_of_a_deep_traceback_the_innermost_frames_are_kept():
    frames = "".join(f'  File "m{n}.py", line 1, in f\n    f{n}()\n' for n in range(900))
    text = condensed(f"{NOISE}Traceback (most recent call last):\n{frames}KeyError: 1\n{NOISE}")
    assert "    f899()\nKeyError: 1" in text and "f400" not in text


def test_many_failed_tests_keep_their_ids_and_leave_room_for_a_report():
    report = "____ test_0 ____\n>   assert total() == 3\nE   assert 4 == 3\n===== summary =====\n"
    ids = [f"tests/test_shop.py::test_{n}" for n in range(200)]
    text = condensed(NOISE + report + "".join(f"FAILED {id} - {'why ' * 30}\n" for id in ids))
    assert "E   assert 4 == 3" in text and set(ids) <= set(text.split())


def test_a_failure_inside_one_giant_line():
    text = condensed(f"{WORDS} {'x' * 10**6} AssertionError: 4 gave 34 {'y' * 10**6} The end.")
    assert text.startswith(WORDS) and "AssertionError: 4 gave 34" in text and text.endswith("end.")


def test_with_no_known_failure_a_telling_word_will_do():
    assert "the linker was Killed" in condensed(f"{NOISE * 2}the linker was Killed\n{NOISE * 2}")


def test_the_words_after_a_log_are_kept():
    closing = "I think that the sign is wrong, but I have not checked."
    assert closing in condensed(f"{NOISE}{TRACEBACK}\n{closing}\n{NOISE}")


@pytest.mark.parametrize("extra", ["", "It ends with KeyError: 4"])
def test_long_prose_is_whole(extra):
    chance, words = random.Random(1), WORDS.split()[:8]
    prose = "\n".join(" ".join(chance.choices(words, k=14)) for _ in range(1100)) + f"\n{extra}"
    assert 80_000 < len(prose) < 100_000 and condense(prose) == prose


def random_log(chance):
    pieces = [
        *(WORDS, TRACEBACK, "", "step {0} ok", "x" * 3000, "___ test_{0} ___", "E   assert {0}"),
        *("a.py::test_passes[{0}] PASSED [ 5%]", "FAILED a.py::test_{0} - no", "not ok {0} - é"),
        *("error: " + "z" * 700, "  indented", "FAIL: test_{0} (a.B)", "=== 3 failed ==="),
    ]
    chosen = chance.sample(pieces, chance.randint(1, len(pieces)))
    lines = chance.choices(chosen, k=chance.choice([5, 200, 3000]))
    return "\n".join(line.format(chance.randrange(500)) for line in lines).strip()


@pytest.mark.parametrize("seed", range(40))
def test_any_log_fits_and_holds_only_its_own_text_in_order(seed):
    log = random_log(random.Random(seed))
    text = condense(log)
    if text == log:
        assert len(log) <= (MAX_CHARACTERS if "FAILED" in log else 100_000)
        return
    assert len(text) <= MAX_CHARACTERS and "test_passes" not in text and condense(text) == text
    position = 0
    for line in text.split("\n"):
        if line not in (MARK, MORE_FAILED):
            position = log.index(line, position) + len(line)


SAVED = {
    "crlf": lambda lines: "\r\n".join(lines),
    "cr": lambda lines: "\r".join(lines),
    "bom": lambda lines: "\ufeff" + "\n".join(lines),
    "colours": lambda lines: "\n".join(f"\x1b[1;31m{line}\x1b[0m\x1b[K" for line in lines),
    "bars": lambda lines: "\r\n".join(f"10%\r99%\r{line or ' '}" for line in lines),
    "github": lambda lines: "\n".join(f"2026-01-01T00:00:00.1234567Z {line}" for line in lines),
    "gh": lambda lines: "\n".join(f"test\tRun it\t2026-01-01T00:00:00Z {line}" for line in lines),
    "gitlab": lambda lines: "\n".join(f"2026-01-01T00:00:00.123Z 01O {line}" for line in lines),
    "jenkins": lambda lines: "\n".join(f"[12:00:01] {line}" for line in lines),
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("noise", ["", NOISE], ids=["short", "long"])
def test_however_it_was_saved_the_result_is_the_same(way, noise):
    log = f"{WORDS}\n{noise}{TRACEBACK}\n{noise}Done"
    assert condense(clean_up(SAVED[way](log.split("\n")))) == condense(log)


def test_a_log_copied_from_a_web_page():
    copied = TRACEBACK.format(1).replace("  ", "\xa0 ").replace("\n", " \n")
    assert "return total + amount \nKeyError: 1" in condensed(f"{NOISE}{copied}\n{NOISE}")


def test_a_time_that_the_bug_is_about_stays():
    request = "2026-01-01T00:00:00Z is read as local time, and so is\n12:00:00 UTC"
    assert clean_up(request) == request
