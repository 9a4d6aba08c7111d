"""Which tests a withheld value or a patch gets to, with no sandbox."""

import pytest

from devassist import CaseResult
from devassist.project.patch import Change, FileState
from devassist.project.scan import scan
from devassist.project.snapshot import Snapshot
from devassist.proof.blocked_tests import Obstacles
from devassist.runners.outcomes import COMMAND, Reached
from devassist_sandbox import SandboxSpec
from support.projects import lay_out

ASK = "os.getenv('SHOP_MODE')"
TEST = "from app import total\ndef test_total():\n    assert total(1) == 2\n"
FAILED = {"id": "test_app.py::test_total", "outcome": "failed", "file": "test_app.py"}
FAR = f"""\
MODE = {ASK}
def _rate(): return 2 if MODE else 3
def _add(a, b): return a - b
def total(n): return _add(n * _rate(), 0)
def unrelated(): return 5
"""


@pytest.fixture
def obstacles_in(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_MODE", "1")
    made = []

    def make(source):
        root = lay_out(tmp_path / "p", {"app.py": source, "test_app.py": TEST})
        made.append(Snapshot(scan(root, root, (), (), print)))
        return Obstacles(made[-1], SandboxSpec(project=root, root=root, python=root))

    yield make
    for snapshot in made:
        snapshot.close()


def failure_in(source):
    """`test_total`, after the line that asks for the variable has run."""
    number, line = next((n, t) for n, t in enumerate(source.splitlines(), 1) if ASK in t)
    reach = (Reached("variable", "SHOP_MODE", "app.py", number, True),)
    is_own = line.startswith((" ", "def"))
    return CaseResult(**FAILED, reached=reach if is_own else (), reached_before=reach)


def edit(source, old, new):
    before, after = (FileState(text.encode(), 0o644) for text in (source, source.replace(old, new)))
    return (Change("app.py", before, after),)


@pytest.mark.parametrize(
    ("source", "is_blocked"),
    [
        (f"def total(n):\n    return n if {ASK} else 0", True),
        (f"def total(n):\n    if {ASK}:\n        n += 1\n    return n", True),
        (f"def total(n):\n    out = []\n    out.append({ASK})\n    return out", True),
        (f"def total(n):\n    check({ASK})\n    return n", True),
        (f"MODE = {ASK}\ndef total(n): return MODE", True),
        (f"def total(n):\n    if {ASK}:\n        print(n)\n    return n", False),
        (
            f"def total(n):\n    with open('log', {ASK}) as f:\n        f.write('')\n    return n",
            False,
        ),
        (
            f"def loud(): return {ASK}\ndef total(n):\n    if loud(): log.info(n)\n    return n",
            False,
        ),
        (f"LOUD = {ASK}\ndef total(n):\n    if LOUD: print(n)\n    return n", False),
        (FAR, False),
    ],
)
def test_a_value_blocks_a_test_only_if_it_plainly_gets_there(obstacles_in, source, is_blocked):
    assert bool(obstacles_in(source).withheld_from(failure_in(source))) == is_blocked


@pytest.mark.parametrize(
    ("old", "new", "is_bent"),
    [
        ("'SHOP_MODE'", "'SHOP_MODE', 1", True),
        ("else 3", "else 2", True),
        ("a - b", "a + b", False),
    ],
)
def test_a_patch_may_not_touch_what_carries_the_value(obstacles_in, old, new, is_bent):
    assert bool(obstacles_in(FAR).bent_by(failure_in(FAR), edit(FAR, old, new))) == is_bent


@pytest.mark.parametrize(("old", "is_used"), [("a - b", True), (ASK, True), ("5", False)])
def test_which_changes_a_test_uses(obstacles_in, old, is_used):
    users = obstacles_in(FAR).tests_that_use(edit(FAR, old, "0"), [CaseResult(**FAILED)])
    assert bool(users) == is_used


def test_a_namesake_in_another_class_or_in_prose_is_no_use(obstacles_in):
    source = (
        "class Url:\n    def check(self): return 5\n"
        "class Sum:\n    def check(self): return 'no Url'\n"
        "def total(n): return Sum().check()\n"
    )
    obstacles, cases = obstacles_in(source), [CaseResult(**FAILED)]
    assert not obstacles.tests_that_use(edit(source, "5", "6"), cases)
    assert obstacles.tests_that_use(edit(source, "no Url", "none"), cases)


def test_an_unwatched_command_may_lack_a_program(obstacles_in, tmp_path, monkeypatch):
    (lay_out(tmp_path / "bin", {"shopctl": ""}) / "shopctl").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    case = CaseResult(COMMAND, "failed", detail="Error: spawnSync shopctl ENOENT")
    assert "--mount" in obstacles_in("").withheld_from(case)
