"""One process finds that a service is down, and spares another. It needs the `redis` extra.

    redis-server --bind 127.0.0.1 --save "" &
    python examples/shared_breaker.py redis://127.0.0.1:6379/0

It leaves one key in Redis, devassist:breaker:example-..., and nothing on disk.
"""

import contextlib
import os
import sys
import uuid
from concurrent.futures import ProcessPoolExecutor

from devassist.guard import Guard


def work(address, tool):
    """Calls a dead service until its breaker opens. Returns how many calls reached it."""
    calls = []

    def search(query):
        calls.append(query)
        raise ConnectionError("the search service is down")

    def agent(ctx):
        while True:
            with contextlib.suppress(ConnectionError):
                ctx.call_tool(tool, "capital of France")

    # Breakers are shared by their tool's name.
    result = Guard(breaker_store=address, tools={tool: search}).run(agent)
    print(f"Process {os.getpid()}: {result.stop_reason} after {len(calls)} calls to the service.")
    return len(calls)


def main(address):
    tool = f"example-{uuid.uuid4().hex}"  # So that an earlier run's open breaker does not count.
    with ProcessPoolExecutor(1) as elsewhere:
        first = elsewhere.submit(work, address, tool).result()
    second = work(address, tool)
    # If Redis is down, each process warns and counts by itself.
    if (first, second) != (3, 0):
        sys.exit("The breaker was not shared.")
    print("The second process found the breaker open, and left the service alone.")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if sys.argv[1:] else __doc__)
