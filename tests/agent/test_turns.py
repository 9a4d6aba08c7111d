"""What makes twenty turns enough."""

import json
import shutil
from pathlib import Path

import pytest

from devassist.agent import observer
from devassist.plugins.manager import check_tool
from devassist.testing import temporary_sandbox
from devassist_builtin.tools import devassist_tools
from devassist_builtin.tools.run_command import run_command
from devassist_builtin.tools.search_code import search_code
from support.projects import BUGGY, FIXED, commit_all, lay_out
from support.scripted import FINISH, FIX, GIVE_UP, call, edit, shell, write


@pytest.mark.parametrize("tool", devassist_tools(), ids=lambda tool: tool.name)
def test_a_built_in_tool_passes_the_checks_that_plugins_get(tool):
    check_tool(tool)
    assert tool.description and tool.schema["additionalProperties"] is False


@pytest.mark.ranks
def test_the_first_request_has_all_that_an_easy_fix_needs(tmp_path, fix):
    project = shutil.copytree(Path(__file__).parents[2] / "calculator_fixture", tmp_path / "p")
    lay_out(project, {"CLAUDE.md": b"\xef\xbb\xbfKeep it short.\r\n"})
    (project / "agents.md").symlink_to("CLAUDE.md")
    commit_all(project)  # Then every tool is offered.
    assert fix(project, [edit("pkg/calculator.py", '"+": 3', '"+": 1'), FINISH]).iterations == 1
    for needed in ("20.0 != 17", "PRECEDENCE = {", "render.py", "Keep it short.", "20 turns left"):
        assert needed in fix.model.briefing
    assert fix.model.sizes[0] < 12_000


def test_a_flood_of_failures_keeps_the_first_request_small(project, fix):
    many = "import pytest\n@pytest.mark.parametrize('n', range(300))\ndef test_n(n):\n    assert 'x' * 9999 == n\n"
    lay_out(project, {"test_many.py": many} | {f"d{n}/f{n}.txt": "" for n in range(2000)})
    fix(project, GIVE_UP)
    assert fix.model.sizes[0] < 20_000


def test_edits_are_answered_with_syntax_tests_and_lint(project, fix):
    lay_out(project, {"stats.py": "import os\n" + BUGGY})
    steps = (
        edit("stats.py", "values):", "values)"),
        write("stats.py", "import os\n" + FIXED.replace("len(", "size(")),
        [FIX, edit("test_stats.py", "== 3", "> 0")],
        FINISH,
    )
    assert fix(project, *steps).status == "fixed"
    syntax, lint, _, tests = fix.model.results
    assert "syntax error at line 2" in syntax and syntax.endswith("[19 turns left]")
    assert "stats.py:3: F821" in lint and "F401" not in lint
    assert "passed before your edits: test_stats.py::test_zeros" in lint
    assert "2 passed" in tests and "You changed old tests in test_stats.py" in tests


def test_a_slow_suite_reports_only_failing_and_related_tests(project, fix, monkeypatch):
    monkeypatch.setattr(observer, "QUICK_SECONDS", 0)
    lay_out(project, {"test_far.py": "def test_far(): pass\n"})
    assert fix(project, FIX, FINISH).tests.after.passed == 3
    assert "related tests after your edits: 2 passed" in fix.model.results[0]


def test_searching_and_running(project, fix):
    lay_out(
        project, {"a/b.txt": "x" * 50 + "\nneedle\n", "a/c.log": "needle", ".gitignore": "*.log"}
    )
    calls = [
        call("search_code", pattern="ne+dle", path=None),
        call("search_code", pattern="("),
        call("search_code", pattern="(x+x+)+y"),
        call("run_tests", selection="test_zeros"),
        call("run_tests", selection="test_absent"),
        call("get_file_content", file_path="stats.py", start_line=2.0),
        shell("echo out; echo err >&2; exit 4"),
    ]
    fix(project, calls, GIVE_UP, tool_timeout=3)
    found, literal, endless, one, none, line, command = fix.model.results
    assert found == f"a/b.txt-1- {'x' * 50}\na/b.txt:2: needle"
    assert "stats.py:1: def mean(" in literal and endless.startswith("Error: pattern took")
    assert (one, none[:15]) == ("1 passed", "No test matches")
    assert line.startswith("[lines 2-2 of 2]") and command.startswith("Exit code 4\nout\nerr\n")


def test_the_same_failing_edit_is_pointed_out_then_stopped(project, fix):
    result = fix(project, edit("stats.py", "absent", "x"))
    assert (result.status, result.reason, result.iterations) == ("limit", "loop_detected", 4)
    assert ["same result" in text for text in fix.model.results] == [False, True, True]


def test_finish_after_a_failed_edit_is_no_claim_and_costs_no_rejection(project, fix):
    missed = [[edit("stats.py", f"absent {n}", "x"), FINISH] for n in range(3)]
    result = fix(project, *missed, [call("get_files_info", directory="absent"), FIX, FINISH])
    assert (result.status, result.iterations) == ("fixed", 4)
    sent = fix.model.everything_sent
    assert "is not finished" in sent and "Rejected" not in sent


def test_the_models_shell_is_bash_and_a_search_sees_a_notebooks_cells():
    cell = {"cell_type": "markdown", "metadata": {}, "source": ['say "hi"']}
    notebook = {"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    with temporary_sandbox({"a.ipynb": json.dumps(notebook)}) as ctx:
        assert ': say "hi"' in search_code.function(ctx, '"hi"')
        assert run_command.function(ctx, "cat <(echo {a,b} 'c  d')") == "Exit code 0\na b c  d\n"
        assert ctx.sandbox.run("echo $0").output == "/bin/sh\n"
