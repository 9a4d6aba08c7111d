"""The two ways to an MCP server: a process on stdio, and Streamable HTTP."""

import contextlib
import itertools
import os
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

SUPERVISOR = Path(__file__).with_name("mcp_supervisor.py")
THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
CONNECT_SECONDS = 30


class StdioTransport:
    """A server that is started on the host."""

    verb = "start"

    def __init__(self, command: str, args: Sequence[str], env: Mapping[str, str]) -> None:
        self._command, self._args, self._env = command, args, env
        self.complaint = ""
        """The last line that the server wrote to its standard error, if it failed to start."""
        self.secrets = list(env.values())
        """What is hidden in all that the server says."""
        pairs = itertools.pairwise(part for arg in args for part in arg.split("=", 1))
        self.start_secrets = [value for flag, value in pairs if flag.startswith("--")]
        """Also hidden if it fails to start: it may echo `--token=...`, and warnings are recorded."""

    @contextlib.asynccontextmanager
    async def client(self) -> AsyncIterator[Client]:
        """Start the server, and end it after the block."""
        self.complaint = ""
        # An empty folder: in the project's, `python -m` or `npx` would run the project's code.
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
            tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log,
        ):
            try:
                async with Client(stdio_client(self._parameters(folder), log)) as client:
                    yield client
            except Exception:
                log.seek(0)
                self.complaint = log.read(1 << 20).strip().rpartition("\n")[2]
                raise

    def _parameters(self, folder: str) -> StdioServerParameters:
        program = shutil.which(os.path.expanduser(self._command), path=self._env.get("PATH"))
        if program is None:
            raise FileNotFoundError(f"there is no program {self._command}")
        supervisor = [sys.executable, "-I", "-S", str(SUPERVISOR), str(os.getpid())]
        line = [os.path.abspath(program), *self._args]
        command, *args = supervisor + line if os.name == "posix" else line
        return StdioServerParameters(command=command, args=args, env=dict(self._env), cwd=folder)


class HttpTransport:
    """A server at a URL. The SDK follows no redirect to another origin, so the headers stay there."""

    verb = "answer"

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._url, self._headers = url, {name: value.strip() for name, value in headers.items()}
        self.complaint = ""
        """The status with which the last message was refused. The SDK's error leaves it out."""
        parts, values = urlsplit(url), self._headers.values()
        tokens = [value.rpartition(" ")[2] for value in values]  # What follows `Bearer`.
        in_url = [unquote(parts.password or ""), *(value for _, value in parse_qsl(parts.query))]
        self.secrets = [*values, *tokens, *in_url, parts.query]
        self.start_secrets = parts.path.split("/")  # Some services put a key there.

    @contextlib.asynccontextmanager
    async def client(self) -> AsyncIterator[Client]:
        """Connect to the server, and end the session after the block."""
        self.complaint = ""
        is_local = urlsplit(self._url).hostname in THIS_MACHINE
        async with (
            httpx2.AsyncClient(
                headers=self._headers,
                timeout=httpx2.Timeout(CONNECT_SECONDS, read=None),  # A call has its own limit.
                event_hooks={"response": [self._note_status]},
                # With a transport given, no proxy is used. One could not reach this machine.
                transport=httpx2.AsyncHTTPTransport() if is_local else None,
            ) as http,
            Client(streamable_http_client(self._url, http_client=http)) as client,
        ):
            yield client

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            status = response.status_code
            advice = "; check its headers" if status in (401, 403) else ""
            self.complaint = f"HTTP {status}{advice}" if response.is_error else ""
