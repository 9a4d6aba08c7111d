"""The tools of a project that has no Python."""

import json

import pytest

import devassist
from devassist.project.syntax_errors import new_syntax_error
from devassist.tools.suited_tools import unsuited_tools
from support.projects import lay_out
from support.scripted import GIVE_UP, write

FILES = {"a.go": "package a\n\nfunc A() {}\n"}


@pytest.mark.parametrize(
    ("paths", "unsuited"),
    [(["a.go", "x/go.mod"], []), (["a.py", "cargo.mod"], ["vet"]), (["data.csv"], [])],
)
def test_a_tool_is_for_the_files_that_it_names(paths, unsuited):
    @devassist.tool(scope="execute", for_files=["go.mod"])
    def vet(ctx):
        """Vet the code."""

    assert unsuited_tools([vet], paths) == unsuited


@pytest.mark.slow
def test_a_model_hears_of_no_python_and_of_a_broken_write(tmp_path, fix):
    broken = write("./a.go", "package a\n\nfunc A( {}\n")
    fix(lay_out(tmp_path / "a", FILES), broken, GIVE_UP, test="false")
    first = fix.model.requests[0]
    offered = json.dumps([first["tools"], first["messages"][0]]).lower()
    assert "run_command" in offered and "python" not in offered
    assert "syntax error at line 3" in fix.model.everything_sent


@pytest.mark.slow
def test_the_offline_planner_says_that_it_cannot_help(tmp_path):
    result = devassist.fix(lay_out(tmp_path / "a", FILES), model="offline", test="false")
    assert "cannot help" in result.summary and result.iterations == 1


def test_syntax_that_never_parsed_is_no_news():
    old = "fn a() { @@ }\n\nfn b() -> u8 { 1 }\n"
    assert not new_syntax_error("a.rs", old, "\n" + old.replace("1", "2"))
    assert new_syntax_error("a.rs", old, old.replace("1", "(1")).startswith("line 3")
