import pytest

import devassist
from support.projects import BUGGY
from support.scripted import FINISH, FIX, Fault, Turn, call, write

APPROVE = call("submit_review", approved=True, reason="It is right.")
REJECT = call("submit_review", approved=False, reason="Nothing is documented.")


def test_a_rejection_goes_back_to_the_model_and_costs_no_turn(project, fix):
    steps = [FIX, FINISH], REJECT, [write("NOTES.md", "Mean."), FINISH], APPROVE
    result = fix(project, *steps, request="mean is low", critic="chat:judge", accept=["Has notes"])
    assert (result.status, result.iterations, result.usage.output_tokens) == ("fixed", 2, 40)
    assert "chat:judge approves: It is right." in result.confidence.reasons
    _, review, second, _ = fix.model.requests
    question = review["messages"][1]["content"]
    assert review["model"] == "judge" and len(review["messages"]) == 2
    assert all(part in question for part in ("mean is low", "- Has notes", "+    return sum"))
    assert "Nothing is documented." in second["messages"][-1]["content"]


def test_criteria_alone_are_reviewed_by_the_runs_model(project, script):
    model = script([write("a.md", "x"), FINISH], '```json\n{"approved": true}\n```')
    result = devassist.run(project, "write a.md", accept=["Is short"], **model.options)
    assert result.applied and model.requests[1]["model"] == "scripted"


@pytest.mark.parametrize("reply", ["Looks good!", Fault(401)])
def test_no_verdict_is_no_approval_and_the_review_can_be_resumed(reply, project, fix, cli):
    result = fix(project, [FIX, FINISH], reply, critic="chat:judge")
    assert (result.status, result.changed) == ("provider_error", ["stats.py"])
    assert (project / "stats.py").read_text() == BUGGY
    fix.model.steps = [APPROVE]
    assert cli("resume").returncode == 0
    assert [request["model"] for request in fix.model.requests].count("scripted") == 1


def test_the_review_is_inside_the_budget(project, fix):
    costly = Turn(calls=[FIX, FINISH], usage={"prompt_tokens": 19_500, "completion_tokens": 10})
    result = fix(project, costly, APPROVE, critic="chat:judge", max_tokens=20_000)
    assert (result.reason, result.applied, len(fix.model.requests)) == ("max_tokens", False, 1)


@pytest.mark.parametrize("options", [{"critic": "offline"}, {"accept": ["x"]}, {"critic": "x:y"}])
def test_a_critic_that_cannot_read_is_refused(options, project):
    assert devassist.fix(project, **options).status == "usage_error"
