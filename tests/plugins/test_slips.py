"""Slips that a plugin's author makes, which must neither pass for success nor crash the run."""

import pytest

from support.scripted import FINISH, FIX, call

VERIFIER = """
import asyncio, sys
async def cancelled(candidate):
    raise asyncio.CancelledError
@hookimpl
def devassist_verifiers():
    return [VerifierKind(name="mine", create=lambda _: {})]
"""
PLANNER = """
from devassist import PlannerKind
class Mine:
    def next_calls(self, view):
        return {}
@hookimpl
def devassist_planners():
    return [PlannerKind(name="mine", create=lambda command, request: Mine())]
"""
PROVIDER = """
class Mine:
    def complete(self, request):
        return {}
@hookimpl
def devassist_providers():
    return [Provider(name="mine", create=lambda _: Mine())]
"""
POOLED = """
import asyncio, time
@tool(scope="read")
async def stuck(ctx):
    await asyncio.to_thread(time.sleep, 600)
@hookimpl
def devassist_tools():
    return [stuck]
"""


@pytest.mark.parametrize(
    ("made", "code"),
    [
        ('Verifier("mine", lambda _: ["a problem"])', 1),
        ('Verifier("mine", cancelled)', 1),
        ("sys.exit(0)", 2),
    ],
)
def test_a_faulty_verifier_never_accepts(install, project, fix, made, code):
    install("slip", VERIFIER.format(made))
    result = fix(project, [FIX, FINISH], verify="mine")
    assert result.exit_code == code and "mine:" in result.summary


@pytest.mark.parametrize(
    "reply", ["Reply(text=None)", 'Reply(calls=(ToolCall("1", "finish", {}),))']
)
def test_a_malformed_reply_is_a_provider_error(install, project, fix, reply):
    install("slip", PROVIDER.format(reply))
    result = fix(project, model="mine")
    assert result.exit_code == 4 and "must be str" in result.summary


@pytest.mark.parametrize(
    ("plugin", "cause"),
    [
        (PROVIDER.format("1 / 0"), "ZeroDivision"),
        (PROVIDER.format("None"), "a Reply"),
        (PLANNER.format("1 / 0"), "ZeroDivision"),
        (PLANNER.format("['finish']"), "AttributeError"),
    ],
    ids=["provider raises", "no reply", "planner raises", "no call"],
)
def test_a_fault_of_a_provider_or_a_planner_is_a_provider_error(
    install, project, fix, plugin, cause
):
    install("slip", plugin)
    result = fix(project, model="mine")
    assert result.exit_code == 4 and cause in result.summary


def test_a_call_stuck_in_a_thread_pool_does_not_hold_up_the_exit(install, project, cli, script):
    install("slip", POOLED)
    model = script(call("stuck"), [FIX, FINISH])
    done = cli("fix", project, "--tool-timeout", 1, "--json", *model.flags)
    assert done.returncode == 0 and '"status": "fixed"' in done.stdout
    assert "timed out" in model.results[0]
