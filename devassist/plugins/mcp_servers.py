"""The tools of an MCP server. Imported only when one is configured."""

import contextlib
import functools
import json
import logging
import re
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any, NamedTuple

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, MCPError, types

from ..tools.definition import Scope, Tool
from ..tools.run_context import CallContext
from ..util.errors import ToolError
from ..util.text import without_keys
from .mcp_transports import HttpTransport, StdioTransport


class ServerFault(Exception):
    """The server cannot start, has died or does not answer."""


class McpConnection(NamedTuple):
    """The client of a started server, and the tools that the server lists."""

    client: Client
    tools: list[types.Tool]


@contextlib.contextmanager
def event_loop() -> Iterator[BlockingPortal]:
    """Run an event loop for the servers in a thread.

    Leaving it stops every server that runs on it.
    """
    for name in ("mcp", "client"):  # Or the SDK prints a traceback for each stray line.
        if not logging.getLogger(name).handlers:
            logging.getLogger(name).addHandler(logging.NullHandler())
    with start_blocking_portal() as loop:
        try:
            yield loop
        finally:
            loop.call(loop.stop, True)


class McpServer:
    """One server and its tools.

    It begins to start at once. After a crash or a hang, the next call starts it anew.
    """

    def __init__(
        self,
        name: str,
        loop: BlockingPortal,
        *,
        scope: Scope,
        start_timeout: float,
        **place: Any,
    ) -> None:
        """`place` is the rest of its settings: a command to start, or a URL."""
        self._name, self._loop, self._scope = name, loop, scope
        self._transport = HttpTransport(**place) if "url" in place else StdioTransport(**place)
        self._start_timeout = start_timeout
        self._start()

    def introduction(self) -> tuple[str, list[Tool]]:
        """Wait for the server to start, and return its version and its tools."""
        client, tools = self._session.result()
        version = client.server_info.version if client.server_info else ""
        return version, [
            Tool(
                name=re.sub(r"[^\w-]", "_", f"{self._name}_{tool.name}", flags=re.ASCII),
                description=tool.description or tool.title or tool.name,
                scope=self._scope,
                schema=tool.input_schema,
                function=functools.partial(self._call, tool.name),
            )
            for tool in tools
        ]

    def _start(self) -> None:
        self._session: Future[McpConnection] = Future()
        self._serving = self._loop.start_task_soon(self._serve, self._session)

    async def _serve(self, session: Future[McpConnection]) -> None:
        transport = self._transport
        cause = f"It did not {transport.verb} in {self._start_timeout:g} s."
        try:
            with anyio.move_on_after(self._start_timeout) as starting:
                async with transport.client() as client:
                    session.set_result(McpConnection(client, await _tools_of(client)))
                    starting.deadline = float("inf")
                    await anyio.sleep_forever()
        except Exception as error:
            cause = f"It did not {transport.verb}: {transport.complaint or _innermost(error)}"
        finally:
            if not session.done():
                cause = without_keys(self._without_secrets(cause), transport.start_secrets)
                session.set_exception(ServerFault(cause))

    def _call(self, tool: str, context: CallContext, /, **arguments: Any) -> str:
        with context.off_the_clock():
            if self._serving.done():
                self._start()
            serving, client = self._serving, self._session.result().client
        try:
            result = self._loop.call(_call_within, context.timeout, client, tool, arguments)
        except Exception as error:
            cause = self._without_secrets(_innermost(error))
            if isinstance(error, MCPError) and error.code == types.INVALID_PARAMS:
                raise ToolError(cause) from None
            is_late = isinstance(error, TimeoutError)
            is_closed = isinstance(error, MCPError) and error.code == types.CONNECTION_CLOSED
            if complaint := self._transport.complaint:  # A server may forget a session.
                cause = f"{cause} ({self._without_secrets(complaint)})"
            if is_late or is_closed or complaint:
                serving.cancel()
            raise (TimeoutError() if is_late else ServerFault(cause)) from None
        text = self._without_secrets(_text_of(result))
        if result.is_error:
            raise ToolError(text)
        return text

    def _without_secrets(self, text: str) -> str:
        return without_keys(text, sorted(self._transport.secrets, key=len, reverse=True))


async def _tools_of(client: Client) -> list[types.Tool]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


async def _call_within(
    seconds: float, client: Client, tool: str, arguments: dict[str, Any]
) -> types.CallToolResult:
    with anyio.fail_after(seconds):
        return await client.call_tool(tool, arguments)


def _text_of(result: types.CallToolResult) -> str:
    parts = []
    for block in result.content:
        holder = block.resource if isinstance(block, types.EmbeddedResource) else block
        text = getattr(holder, "text", None)
        parts.append(f"[{block.type} left out]" if text is None else text)
    if not parts and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(parts)


def _innermost(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return " ".join(str(error).split()) or type(error).__name__
