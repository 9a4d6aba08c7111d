"""The real loop under seeded random scripts, budgets, prices, ladders and faults."""

import contextlib
import json
import random
from collections import Counter
from decimal import Decimal

from devassist import (
    ContextOverflow,
    Provider,
    ProviderError,
    Reply,
    TokenUsage,
    ToolCall,
    tool,
)
from devassist.agent.acceptance import Judge
from devassist.agent.actor import ToolActor
from devassist.agent.goals import Goal
from devassist.agent.ladder import Ladder
from devassist.agent.loop import Loop
from devassist.agent.planners import ModelPlanner
from devassist.agent.state import State
from devassist.agent.subagent import Subagent
from devassist.environment.run_environment import RunEnvironment
from devassist.events.bus import Events
from devassist.guard import Budget, Limits
from devassist.guard.time_budget import TimeBudget
from devassist.models.client import ModelClient
from devassist.models.selection import Rung
from devassist.settings.schema import Settings
from devassist.tools.run_context import RunContext
from devassist.tools.toolbox import Toolbox
from devassist_builtin.tools.give_up import give_up

RUNS = 600


class World:
    """Keeps the true bill and the clock, apart from the budget that is under test."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.now = self.tokens = self.tool_calls = self.replies = 0
        self.cost = Decimal()

    def sleep(self, seconds):
        self.now += seconds


class Service:
    """As costly as a real one may be: up to a token a byte, and every reply token it is allowed."""

    def __init__(self, world, rates):
        self.world, self.rates = world, rates
        self.bytes_a_token = world.chance.choice([1, 1, 2, 4])
        if world.chance.random() < 0.3:
            self.count_tokens = self.count

    def count(self, request):
        texts = [request.system, *(json.dumps([t.name, t.schema]) for t in request.tools)]
        texts += [m.text + "".join(c.arguments for c in m.calls) for m in request.messages]
        reasoning = sum(message.raw or 0 for message in request.messages)
        return len("".join(texts).encode()) // self.bytes_a_token + reasoning

    def complete(self, request):
        world, chance = self.world, self.world.chance
        fault = chance.choices(["", "busy", "down", "long", "cut", "hang"], [30, 3, 1, 1, 2, 1])[0]
        if fault in ("busy", "down"):
            wait = chance.choice([None, 3, 50, 10**6])
            raise ProviderError(fault, transient=fault == "busy", retry_after=wait)
        if fault == "long":
            raise ContextOverflow(fault)
        sent = self.count(request)
        written = chance.choice([0, sent, chance.randint(0, sent)])
        output = chance.choice([request.max_output_tokens, chance.randint(1, 200)])
        world.tokens += sent + output
        counts = {"input": sent - written, "cache_write": written, "output": output}
        world.cost += sum(Decimal(self.rates[kind]) * n for kind, n in counts.items()) / 10**6
        # The client stops waiting a second before the time-out that it gives the SDK.
        world.sleep(min(10**6 if fault == "hang" else chance.uniform(0, 9), request.timeout - 1))
        if fault:
            raise ProviderError(fault, transient=True, may_be_billed=True)
        usage = TokenUsage(input_tokens=sent, output_tokens=output, cache_write_tokens=written)
        calls = [
            ToolCall(
                "", "work", json.dumps({"size": chance.choice([0, 9, chance.randint(0, 9000)])})
            )
            for _ in range(chance.choices([0, 1, 6], [1, 12, 6])[0])
        ]
        calls += [ToolCall("", "give_up", '{"reason": ""}')] * (chance.random() < 0.05)
        text = "" if calls else chance.choice(["", "An answer."])
        world.replies += bool(text or calls)
        usage = usage if chance.random() < 0.9 else None
        return Reply(text=text, calls=tuple(calls), usage=usage, raw=output)


class Question(Goal):
    def briefing(self):
        return self.request


def play(seed, folder):
    world = World(seed)
    chance = world.chance

    @tool(scope="read")
    def work(ctx, size: int):
        world.tool_calls += 1
        world.sleep(min(chance.uniform(0, 3), ctx.timeout))
        return chance.choice("x\u00e9\u65e5\n") * size + "x" * (1 // chance.randint(0, 9))

    limits = Limits(
        max_cost=round(10 ** chance.uniform(-2, 1), 4),
        max_tokens=int(10 ** chance.uniform(3, 6.5)),
        max_seconds=10 ** chance.uniform(1, 3.5),
        max_tool_calls=chance.randint(1, 80),
    )
    prices = {
        f"m{n}": {"input": rate, "cache_write": rate * 2, "output": rate * 5}
        for n, rate in enumerate(chance.choices([0, 1, 3, 15], k=chance.randint(1, 3)))
    }
    settings, events = Settings(prices=prices, max_iterations=chance.randint(1, 20)), Events()
    environment = RunEnvironment(folder, folder, settings, {}, (), events)
    environment.time_budget = time_budget = TimeBudget(Budget(limits, lambda: world.now))
    provider = Provider(name="test", create=print)
    rungs = [Rung(f"test:{m}", provider, Service(world, prices[m]), settings) for m in prices]
    clients = [
        ModelClient(rung, time_budget, events, world.sleep, rungs_above=len(rungs) - n)
        for n, rung in enumerate(rungs, 1)
    ]
    context = RunContext(environment, events, "\u00e9" * chance.randint(1, 4000))
    goal = Question(context, str, starts_with_a_model=True)
    toolbox = Toolbox({"work": work, "give_up": give_up}, "ask", settings)
    actor, state = ToolActor(toolbox, context), State()
    planners = [ModelPlanner(client, goal.system, toolbox.specs) for client in clients]
    ladder = Ladder(planners, settings.max_iterations)
    context.worker = Subagent(ladder, toolbox, context, state).answer
    with contextlib.suppress(ProviderError):
        Loop(goal, ladder, actor, Judge(goal, [], context), context).run(state)

    assert world.tokens <= limits.max_tokens, seed
    assert world.cost <= Decimal(str(limits.max_cost)), seed
    assert world.tool_calls <= limits.max_tool_calls, seed
    assert world.now <= limits.max_seconds, seed
    assert world.replies == state.iterations <= settings.max_iterations, seed
    budget = time_budget.budget
    assert budget.input_tokens + budget.output_tokens <= limits.max_tokens, seed
    return state.limit


def test_no_cap_is_passed(tmp_path):
    endings = Counter(play(seed, tmp_path) for seed in range(RUNS))
    for cap in ("max_cost", "max_tokens", "max_seconds", "max_tool_calls", "max_iterations"):
        assert endings[cap] >= 15, f"too few runs met {cap} for this to show anything"
