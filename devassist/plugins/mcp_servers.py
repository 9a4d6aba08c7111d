"""The tools of an MCP server on stdio. Imported only when one is configured."""

import contextlib
import functools
import itertools
import json
import logging
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.stdio import stdio_client

from ..tools.definition import Scope, Tool
from ..tools.run_context import CallContext
from ..util.errors import ToolError
from ..util.text import without_keys

SUPERVISOR = Path(__file__).with_name("mcp_supervisor.py")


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
    """One server's process and its tools.

    It begins to start at once. After a crash or a hang, the next call starts it anew.
    """

    def __init__(
        self,
        name: str,
        loop: BlockingPortal,
        *,
        command: str,
        args: Sequence[str],
        env: Mapping[str, str],
        scope: Scope,
        start_timeout: float,
    ) -> None:
        self._name, self._loop, self._scope = name, loop, scope
        self._command, self._args, self._env = command, args, env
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
        # An empty folder: in the project's, `python -m` or `npx` would run the project's code.
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
            tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log,
        ):
            cause = f"It did not start in {self._start_timeout:g} s."
            try:
                with anyio.move_on_after(self._start_timeout) as starting:
                    async with Client(stdio_client(self._parameters(folder), log)) as client:
                        session.set_result(McpConnection(client, await _tools_of(client)))
                        starting.deadline = float("inf")
                        await anyio.sleep_forever()
            except Exception as error:
                cause = f"It did not start: {_last_line(log) or _innermost(error)}"
            finally:
                if not session.done():
                    session.set_exception(
                        ServerFault(without_keys(self._without_env(cause), self._flag_values))
                    )

    def _parameters(self, folder: str) -> StdioServerParameters:
        program = shutil.which(os.path.expanduser(self._command), path=self._env.get("PATH"))
        if program is None:
            raise ServerFault(f"there is no program {self._command}")
        supervisor = [sys.executable, "-I", "-S", str(SUPERVISOR), str(os.getpid())]
        line = [os.path.abspath(program), *self._args]
        command, *args = supervisor + line if os.name == "posix" else line
        return StdioServerParameters(command=command, args=args, env=dict(self._env), cwd=folder)

    def _call(self, tool: str, context: CallContext, /, **arguments: Any) -> str:
        with context.off_the_clock():
            if self._serving.done():
                self._start()
            serving, client = self._serving, self._session.result().client
        try:
            result = self._loop.call(_call_within, context.timeout, client, tool, arguments)
        except Exception as error:
            cause = self._without_env(_innermost(error))
            if isinstance(error, MCPError) and error.code == types.INVALID_PARAMS:
                raise ToolError(cause) from None
            is_late = isinstance(error, TimeoutError)
            if is_late or (isinstance(error, MCPError) and error.code == types.CONNECTION_CLOSED):
                serving.cancel()
            raise (TimeoutError() if is_late else ServerFault(cause)) from None
        text = self._without_env(_text_of(result))
        if result.is_error:
            raise ToolError(text)
        return text

    @property
    def _flag_values(self) -> list[str]:
        """The values of the server's flags, which are hidden in warnings.

        A server that fails to start may echo `--token=...`, and the warning is recorded.
        """
        pairs = itertools.pairwise(part for arg in self._args for part in arg.split("=", 1))
        return [value for flag, value in pairs if flag.startswith("--")]

    def _without_env(self, text: str) -> str:
        return without_keys(text, sorted(self._env.values(), key=len, reverse=True))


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


def _last_line(log: TextIO) -> str:
    log.seek(0)
    return log.read(1 << 20).strip().rpartition("\n")[2]
