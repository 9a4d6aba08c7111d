"""Following a change, or a withheld value, to the tests that use it."""

from types import SimpleNamespace

import pytest

from devassist import CaseResult
from devassist.project.patch import Change, FileState
from devassist.proof.data_flow import DataFlow, changed_names

HALF = "def half(n):\n    return n / 2\n"
FIXTURE = "from stats import half\n@pytest.fixture\ndef test_data():\n    return half(4)\n"


def flow_in(files):
    return DataFlow(SimpleNamespace(paths=list(files), text=lambda path: files.get(path, "")))


def change(before, after):
    return Change("stats.py", *(FileState(text.encode(), 0o644) for text in (before, after)))


@pytest.mark.parametrize(
    ("tests", "is_used"),
    [
        ("from stats import half\ndef test_it():\n    assert half(2)\n", True),
        ("from stats import half as halve\ndef test_it():\n    assert halve(2)\n", True),
        (FIXTURE + "def test_it(test_data):\n    assert test_data\n", True),
        (FIXTURE + "def test_it():\n    assert 1\n", False),
    ],
    ids=["directly", "by an alias", "by a fixture", "not at all"],
)
def test_a_test_that_uses_changed_code(tests, is_used):
    flow = flow_in({"stats.py": HALF, "test_stats.py": tests})
    users = flow.users_of((change(HALF, HALF.replace("2", "3")),))
    case = CaseResult("test_stats.py::test_it", "skipped", "test_stats.py")
    assert flow.is_used_by(case, users) == is_used


@pytest.mark.parametrize(
    ("after", "changed"),
    [("from a import y", {"x"}), ("from a import y, x", set()), ("from b import x, y", {"x", "y"})],
)
def test_an_edited_import_changes_only_the_names_that_it_binds_anew(after, changed):
    assert changed_names(change("from a import x, y", after)) == changed


def test_a_value_in_a_dict_does_not_reach_the_readers_of_its_literals():
    source = 'SETTINGS = {"debug": os.getenv("DEBUG"), "places": 2}\n'
    for key in ("debug", "places"):
        source += f'def {key}():\n    return SETTINGS["{key}"]\n'
    flow = flow_in({"stats.py": source})
    reached = flow.spread(flow.at_line("stats.py", 1)).names
    assert {name for _, name in reached} == {"SETTINGS", "debug"}
