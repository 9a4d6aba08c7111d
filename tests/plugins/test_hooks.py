import pytest

from devassist.testing import ScriptedModel, call, temporary_sandbox
from support.projects import BUGGY, FIXED

TOOLS = """
import asyncio, threading

@tool(scope="read")
async def later(ctx, path: str):
    await asyncio.sleep(0)
    return {"size": len(ctx.sandbox.read_text(path))}

@tool(scope="read", schema={"type": "object", "properties": {"a-b": {"type": "integer"}}})
def given(ctx, **arguments):
    return arguments

@tool(scope="read")
def raises(ctx):
    raise SystemExit("down")

@tool(scope="read")
async def cancelled(ctx):
    raise asyncio.CancelledError

@tool(scope="read")
def hangs(ctx):
    threading.Event().wait()

@hookimpl
def devassist_tools():
    yield from (later, given, raises, cancelled, hangs)
"""


def offering(hook, item):
    return f"@hookimpl\ndef devassist_{hook}():\n    return [{item}]\n"


def test_a_tool_that_raises_or_hangs_costs_that_call_only(install, project):
    install("various", TOOLS)
    failing = [call("raises"), call("cancelled"), call("hangs"), call("given", **{"a-b": "x"})]
    working = [call("later", path="stats.py"), call("given", **{"a-b": 1})]
    model = ScriptedModel(failing + working, "Done.")
    assert model.run("ask", project, "Why?", tool_timeout=1).status == "done"
    causes = ["down", "cancelled", "timed out", "a-b"]
    for cause, text in zip(causes, model.results[:4], strict=True):
        assert text.startswith("Error:") and cause in text
    assert model.results[4:] == [f'{{"size": {len(BUGGY)}}}', '{"a-b": 1}']


def test_the_context_type_may_be_imported_for_type_checkers_alone(install, project):
    source = "del ToolContext\n@tool(scope='read')\ndef one(ctx: 'ToolContext'): return 1\n"
    install("typed", source + offering("tools", "one"))
    model = ScriptedModel(call("one"), "Done.")
    model.run("ask", project, "Why?")
    assert model.results == ["1"]


def test_a_fix_is_proven_in_a_sandbox_started_by_the_plugins_own_command(
    install, project, tmp_path
):
    log = tmp_path / "starts"
    command = ["sh", "-c", 'echo start >> "$LOG"; exec "$@"', "sh"]
    start = f"lambda spec: start_under({command}, spec, env={{'LOG': {str(log)!r}}})"
    install("own", offering("sandboxes", f"SandboxKind(name='own', start={start})"))
    write = call("write_file", file_path="stats.py", content=FIXED)
    result = ScriptedModel(write, "Done.").run("fix", project, sandbox="own", dry_run=True)
    assert (result.status, result.sandbox) == ("fixed", "own")
    assert log.read_text().count("start") >= 2
    assert (project / "stats.py").read_text() == BUGGY


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("None", "must return a Sandbox"),
        ("start_builtin('jail', spec)", "not 'jail'"),
        ("start_under(['no-such-jail'], spec)", "cannot start no-such-jail"),
    ],
)
def test_a_sandbox_that_cannot_start_is_an_environment_error(install, project, start, cause):
    install("own", offering("sandboxes", f"SandboxKind(name='own', start=lambda spec: {start})"))
    result = ScriptedModel("Done.").run("fix", project, sandbox="own")
    assert result.status == "environment_error" and cause in result.summary


@pytest.mark.parametrize(
    ("create", "status", "cause"),
    [
        ("1 / 0", "usage_error", "own raised ZeroDivisionError"),
        ("None", "provider_error", "complete"),
        ("SimpleNamespace(complete=str)", "provider_error", "must return a Reply"),
    ],
)
def test_a_faulty_provider_ends_the_run_with_its_cause(install, project, create, status, cause):
    source = offering("providers", f"Provider(name='own', create=lambda config: {create})")
    install("own", "from types import SimpleNamespace\n" + source)
    result = ScriptedModel().run("ask", project, "Why?", model="own")
    assert result.status == status and cause in result.summary


def test_a_verifier_kind_that_gives_no_verifier_is_a_usage_error(install, project):
    install("own", offering("verifiers", "VerifierKind(name='own', create=str)"))
    result = ScriptedModel("Done.").run("ask", project, "Why?", verify="own")
    assert result.status == "usage_error" and "must return a Verifier" in result.summary


def test_a_listener_that_raises_or_hangs_is_dropped_and_others_go_on(install, project):
    listener = "import threading\n@hookimpl\n{}def devassist_on_event(event):\n    {}\n"
    install("a_raises", listener.format("", "event.clear(); 1 / 0"))
    install("b_hangs", listener.format("", "threading.Event().wait()"))
    install("c_notes", "seen = []\n" + listener.format("async ", "seen.append(event['type'])"))
    result = ScriptedModel("Done.").run("ask", project, "Why?", tool_timeout=1)
    assert result.status == "done"
    dropped = [each.split()[1] for each in result.warnings if "no more events" in each]
    assert sorted(dropped) == ["a_raises", "b_hangs"]
    from c_notes import seen

    assert "run_started" in seen and seen[-1] == "loop_complete"


def test_the_testing_kit_ignores_the_users_config_and_records_nothing(configure, project, tmp_path):
    configure("not toml")
    result = ScriptedModel(call("get_files_info")).run("ask", project, "Why?")
    assert result.status == "provider_error" and "no more turns" in result.summary
    with temporary_sandbox({"pkg/a.txt": "text"}) as ctx:
        assert ctx.sandbox.run("cat pkg/a.txt").output == "text"
    assert not (tmp_path / "home").exists()
