import contextlib
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from devassist import tool
from devassist.environment.run_environment import RunEnvironment
from devassist.events.bus import Events
from devassist.guard import Breaker, BreakerOpen, BreakerPolicy, BreakerState, Guard
from devassist.guard.breaker_stores import FallbackStore, breaker_store_at
from devassist.messages import ToolCall
from devassist.settings.schema import Settings, for_the_record
from devassist.tools.run_context import RunContext
from devassist.tools.toolbox import Toolbox
from support.redis import running_redis

FAIL_THRICE = """
import contextlib, sys
from devassist.guard import Guard
def agent(ctx):
    for _ in range(3):
        with contextlib.suppress(ZeroDivisionError):
            ctx.call_tool("search")
assert not Guard(breaker_store=sys.argv[1], tools={"search": lambda: 1 / 0}).run(agent).warnings
"""


@pytest.fixture
def redis_server():
    with running_redis() as server:
        yield server


@pytest.fixture(params=["sqlite", "redis"])
def address(request):
    return request.getfixturevalue("redis_server").address if request.param == "redis" else "sqlite"


def fail(breaker):
    with contextlib.suppress(OSError), breaker.calling():
        raise OSError


def test_two_processes_share_one_open_breaker(address):
    guard, calls = Guard(breaker_store=address), []
    assert guard.circuit_breakers["search"].state == "closed"
    subprocess.run([sys.executable, "-c", FAIL_THRICE, address], check=True)
    restarted = Guard(breaker_store=address, tools={"search": calls.append})
    assert restarted.run(lambda ctx: ctx.call_tool("search", 1)).stop_reason == "breaker_open"
    assert (guard.circuit_breakers["search"].state, calls) == ("open", [])
    assert guard.circuit_breakers["other"].state == "closed"


def test_one_probe_at_a_time_and_a_dead_one_is_replaced(address):
    now, together = [0], threading.Barrier(8)
    policy = BreakerPolicy(failures=1, seconds=10, probe_seconds=50)
    breakers = [Breaker(policy, lambda: now[0], store=breaker_store_at(address)) for _ in range(8)]

    def begin(breaker):
        together.wait()
        with contextlib.suppress(BreakerOpen):
            (call := breaker.calling()).__enter__()
            return call

    fail(breakers[0])
    with ThreadPoolExecutor(8) as pool:
        now[0] = 10
        (dead,) = filter(None, pool.map(begin, breakers))
        now[0] = 60
        (alive,) = filter(None, pool.map(begin, breakers))
    dead.__exit__(None, None, None)
    assert breakers[0].state == "half_open"
    alive.__exit__(None, None, None)
    assert breakers[0].state == "closed"


def test_no_failure_is_lost_among_parallel_writers(address):
    store = breaker_store_at(address)
    breaker = Breaker(BreakerPolicy(failures=1000), store=store, name="x")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fail, [breaker] * 40))
    assert store.update("x", lambda state: state).failures == 40


def test_a_store_that_goes_down_leaves_its_last_state_and_a_warning(redis_server):
    guard = Guard(breaker_store=redis_server.address, breakers={"default": {"failures": 2}})
    fail(guard.circuit_breakers["int"])
    redis_server.kill()
    redis_server.wait()
    fail(guard.circuit_breakers["int"])
    result = guard.run(lambda ctx: (ctx.call_tool(str), ctx.call_tool(int)))
    assert result.stop_reason == "breaker_open"
    assert len(result.warnings) == 1 and "store is down" in result.warnings[0]


def test_a_store_that_comes_back_is_used_again(tmp_path):
    path, now, warnings = tmp_path / "b.sqlite", [0], []
    path.write_text("damaged" * 99)
    store = FallbackStore(breaker_store_at(f"sqlite:{path}"), warnings.append, lambda: now[0])
    fail(Breaker(store=store))
    path.unlink()
    now[0] = 10
    fail(Breaker(store=store))
    assert warnings and breaker_store_at(f"sqlite:{path}").update("default", lambda s: s).failures


def test_the_stored_state_of_version_1_and_what_is_not_that(redis_server):
    raw, store = redis.from_url(redis_server.address), breaker_store_at(redis_server.address)

    def read(text):
        raw.set("devassist:breaker:x", text)
        return store.update("x", lambda state: state)

    sample = '{"version": 1, "failures": 3, "successes": 0, "opened": 5.5, "probe_until": null}'
    assert read(sample) == BreakerState(failures=3, opened=5.5)
    assert {read(text) for text in ("[]", "{", '{"opened": "x"}', b"\xff")} == {BreakerState()}
    with pytest.raises(ValueError, match="newer"):
        read('{"version": 2}')


def test_runs_of_our_own_loop_share_a_plugins_breaker(project):
    @tool(scope="read")
    def search(ctx):
        raise OSError("down")

    settings, events, decisions = Settings(breaker_store="sqlite"), Events(), []
    context = RunContext(RunEnvironment(project, project, settings, {}, (), events), events)
    for _ in range(4):
        toolbox = Toolbox({"search": search}, "fix", settings)
        decisions.append(toolbox.call(ToolCall("", "search", "{}"), context).decision)
    assert decisions == ["allowed"] * 3 + ["breaker_open"]
    assert "breaker_store" not in for_the_record(settings)
