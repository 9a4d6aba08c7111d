"""The repair benchmark's generator and scoring."""

import difflib
import importlib
import sys
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest

SOURCE = b"""\
LIMIT = 3


def clip(items, size):
    if not items:
        return []
    if size is not None and size < len(items):
        items = items[: size + 1]
    return sorted(items, reverse=True)
"""


@pytest.fixture
def environment(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks" / "repair")
    names = ("syntax", "slips", "workshop", "seeded", "algorithms", "scoring", "summary")
    yield SimpleNamespace(**{name: importlib.import_module(name) for name in names})
    for name in names:
        del sys.modules[name]


def test_a_slip_changes_one_statement_and_repeats_with_its_seed(environment):
    module = environment.slips.Module(SOURCE)
    assert {"missing guard", "truthiness", "wrapping call"} <= set(module.places)
    for kind, statements in module.places.items():
        assert kind in environment.slips.WEIGHTS
        for statement in statements:
            slip = module.draw(kind, statement, Random(1))
            assert slip == module.draw(kind, statement, Random(1))
            if slip:
                assert not environment.syntax.same_tree(slip.apply(SOURCE), SOURCE)
                assert statement.lineno <= module.describe(statement, slip)["line"]


def test_held_back_tests_are_cut_out_and_a_failing_one_stays(environment):
    text = "class T:\n    @mark\n    def test_a(self): ...\ndef test_b(): ...\n"
    failed = ["t.py::T::test_a[1]", "t.py::T::test_a[2]", "t.py::test_b"]
    assert environment.seeded.hold_back(failed[:2], lambda _: text, Random(1)) == {}
    assert len(environment.seeded.hold_back(failed, lambda _: text, Random(1))["t.py"]) == 1
    cut = environment.syntax.without_functions(text.encode(), ["T.test_a"])
    assert cut == b"class T:\n    pass\ndef test_b(): ...\n"


def test_rank_counts_distinct_functions(environment, tmp_path):
    (tmp_path / "a.py").write_bytes(SOURCE)
    suspects = "Suspects:\na.py:5 in clip\na.py:8 in clip\na.py:1 in LIMIT\n"
    assert environment.scoring.rank({"file": "a.py", "function": "LIMIT"}, suspects, tmp_path) == 2
    assert (
        environment.scoring.rank({"file": "b.py", "function": "clip"}, suspects, tmp_path) is None
    )


@pytest.mark.parametrize(
    ("code", "has_hidden", "expected"),
    [
        ("(x*2)", False, "exact"),
        ("x + x", True, "confirmed"),
        ("x + x", False, "unconfirmed"),
        ("x * x", True, "wrong"),
    ],
)
def test_passing_is_not_correct(environment, tmp_path, code, has_hidden, expected):
    bug = {
        "file": "a.py",
        "files": {"a.py": "f = lambda x: x * 2\n", "test_1.py": "import a; assert a.f(2) == 4"},
        "hidden": {"test_2.py": "import a; assert a.f(3) == 6"} if has_hidden else {},
        "slip": (14, 19, "x"),
        "test": f"for t in test_*.py; do '{sys.executable}' $t || exit; done",
    }
    lines = ["f = lambda x: x\n"], [f"f = lambda x: {code}\n"]
    patch = "".join(difflib.unified_diff(*lines, "a/a.py", "b/a.py"))
    result = {"patch": patch, "changed": ["a.py"]}
    workshop = environment.workshop.Workshop(tmp_path)
    assert environment.scoring.verdict(workshop, bug, result, tmp_path / "patched") == expected


def test_applied_and_offered_edits_are_counted_apart(environment, capsys):
    endings = [
        ("fixed", "tests_pass", "exact"),
        ("fixed", "tests_pass", "wrong"),
        ("unverified", "weak_evidence", "wrong"),
        ("unverified", "weak_evidence", "wrong"),
        ("unverified", "weak_evidence", "unconfirmed"),
        ("not_fixed", "gave_up", None),
    ]
    usual = {"split": "held", "rank": None, "seconds": 1}
    rows = [usual | {"status": s, "reason": r, "verdict": v} for s, r, v in endings]
    environment.summary.table(rows, "split")
    assert "| held | 6 | 2 | 1 | 1 | 0 | 3 | 0 | 2 | 1 |" in capsys.readouterr().out


def test_a_third_of_the_algorithms_are_for_tuning(environment):
    splits = [bug["split"] for bug in environment.algorithms.algorithm_bugs()]
    assert (splits.count("dev"), splits.count("held")) == (10, 20)
