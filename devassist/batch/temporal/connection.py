"""Reaching the server. Its namespace, TLS and key come from Temporal's own variables and profile."""

import asyncio
import re

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError

from ...util.errors import EnvironmentProblem, UsageError
from ...util.text import one_line

ADDRESS = re.compile(r"([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}")
QUEUE = re.compile(r"[\w.-]{1,200}")
SECONDS_TO_CONNECT = 10


async def connect(address: str, queue: str) -> Client:
    """Connect to a server, and check that it has our namespace."""
    if not QUEUE.fullmatch(queue):
        raise UsageError("--queue takes a name of letters, digits, dots and dashes")
    if not ADDRESS.fullmatch(address := address.strip()):
        raise UsageError("--temporal takes HOST:PORT, such as localhost:7233")
    try:
        config = ClientConfig.load_client_connect_config()
    except (RuntimeError, ValueError, OSError) as error:
        raise UsageError(f"Temporal's settings: {one_line(str(error), 300)}") from None
    config["target_host"] = address
    quiet = Runtime(telemetry=TelemetryConfig(logging=None))  # Or its core writes to stdout.
    try:
        async with asyncio.timeout(SECONDS_TO_CONNECT):
            client = await Client.connect(**config, runtime=quiet)
            await client.workflow_service.describe_namespace(
                DescribeNamespaceRequest(namespace=client.namespace)
            )
    except (RuntimeError, RPCError, TimeoutError, ValueError) as error:
        raise unreachable(address, error) from None
    return client


def unreachable(address: str, error: Exception) -> EnvironmentProblem:
    """The error for a server that cannot be used, with the innermost cause."""
    innermost = re.findall(r'message: "([^"]+)"', str(error)) or [str(error) or "no answer"]
    cause = one_line(innermost[-1], 300)
    return EnvironmentProblem(f"Cannot use Temporal at {address}: {cause}", "temporal_unreachable")
