from support.projects import BUGGY
from support.scripted import FINISH, FIX, Fault, call

DELEGATE = call("delegate", task="What does mean divide by?")
READ = call("get_file_content", file_path="stats.py")


def test_the_worker_reads_in_a_history_of_its_own_and_the_run_pays(project, fix):
    result = fix(project, DELEGATE, [READ, FIX], "By one too many.", call("give_up", reason="."))
    _, first, second, planner = fix.model.requests
    assert {tool["function"]["name"] for tool in first["tools"]} == {
        "get_files_info",
        "get_file_content",
        "search_code",
    }
    assert "FAILED" not in first["messages"][1]["content"]
    assert "is not allowed" in second["messages"][-1]["content"]
    assert len(planner["messages"]) == 4
    assert planner["messages"][-1]["content"] == "By one too many.\n\n[17 turns left]"
    assert (result.iterations, result.usage.tool_calls, result.changed) == (4, 4, [])
    assert (project / "stats.py").read_text() == BUGGY


def test_the_worker_leaves_the_planner_its_last_turn(project, fix):
    other = call("search_code", pattern="mean")
    result = fix(project, DELEGATE, READ, other, [DELEGATE, FIX, FINISH], max_iterations=4)
    assert (result.status, result.iterations, len(fix.model.requests)) == ("fixed", 4, 4)
    assert "no answer after 2 turns" in fix.model.results[0]


def test_a_workers_failure_is_only_a_bad_call(project, fix):
    assert fix(project, DELEGATE, Fault(400), [FIX, FINISH]).status == "fixed"
    assert fix.model.results[0].startswith("Error: the worker's model failed")
