"""How much longer a guarded call takes than a bare one. The two take turns.

The model is a transport that answers at once, so no socket's noise is in the difference. No two
requests have the same size, so that a cache of prices cannot flatter it.
"""

import asyncio
import functools
import inspect
import random
import statistics
import sys
import time

import anthropic
import httpx2
import openai

from common import describe_machine, report
from devassist.guard import Guard

ROUNDS, WARM_UP = 600, 50
TEXT = "Why does this test fail? " * 400
REPLY = {"id": "r", "usage": {"input_tokens": 250, "output_tokens": 20}}


def client_of(kind):
    http = httpx2.AsyncClient if kind.__name__.startswith("Async") else httpx2.Client
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, json=REPLY))
    return kind(base_url="http://127.0.0.1", api_key="none", http_client=http(transport=transport))


def responses(client, prompt):
    return client.responses.create(model="gpt-6.2-sol", input=prompt, max_output_tokens=500)


def messages(client, prompt):
    return client.messages.create(model="claude-sonnet-5-5", messages=prompt, max_tokens=500)


def model_calls(kind, call, context):
    client = client_of(kind)
    return functools.partial(call, client), functools.partial(call, context.guarded(client))


def tool_calls(context):
    return len, functools.partial(context.call_tool, len)


async def milliseconds(pair_of, context):
    """The median bare call, and the median of what its guarded twin took beyond it."""
    pair, rows = pair_of(context), []
    sizes = random.Random(0).sample(range(100, len(TEXT)), WARM_UP + ROUNDS)
    for number, size in enumerate(sizes):
        row, prompt = [0, 0], [{"role": "user", "content": TEXT[:size]}]
        for side in (number % 2, 1 - number % 2):
            began = time.perf_counter()
            if inspect.isawaitable(result := pair[side](prompt)):
                await result
            row[side] = (time.perf_counter() - began) * 1000
        rows.append((row[0], row[1] - row[0]))
    return [statistics.median(column) for column in zip(*rows[WARM_UP:], strict=True)]


def main():
    describe_machine()
    cases = {"call_tool": tool_calls} | {
        kind.__name__: functools.partial(model_calls, kind, call)
        for kind, call in (
            (openai.OpenAI, responses),
            (openai.AsyncOpenAI, responses),
            (anthropic.Anthropic, messages),
            (anthropic.AsyncAnthropic, messages),
        )
    }
    guard, met = Guard(max_cost=100, max_tool_calls=WARM_UP + ROUNDS), []
    for name, pair_of in cases.items():
        result = asyncio.run(guard.run(functools.partial(milliseconds, pair_of)))
        assert result.ok and not result.warnings, result
        bare, more = result.output
        met.append(report(name, f"{more:.2f} ms more than {bare:.2f} ms", "under 1 ms", more < 1))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
