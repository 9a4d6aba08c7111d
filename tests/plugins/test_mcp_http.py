"""MCP servers over HTTP, against the SDK's own server on loopback."""

import socket
import threading
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import uvicorn
from mcp.server.mcpserver import MCPServer
from starlette.responses import Response

from devassist.plugins.manager import PluginManager
from devassist.plugins.mcp_servers import ServerFault
from devassist.settings.schema import Settings
from devassist.settings.sources import from_options
from devassist.testing import ScriptedModel, call
from devassist.util.errors import UsageError
from support.machine import eventually

TOKEN = "hush-hush-hush"
HEADERS = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
def desk():
    """A server that wants the token. While `is_down` is set, it answers 503."""
    tools, state = (
        MCPServer("desk", version="3.1", log_level="ERROR"),
        SimpleNamespace(is_down=False),
    )

    @tools.tool()
    def greet(name: str) -> str:
        return f"Hello {name}, of {TOKEN}"

    inner = tools.streamable_http_app()

    async def app(scope, receive, send):
        answer = inner
        if scope["type"] == "http" and state.is_down:
            answer = Response(status_code=503)
        elif (
            scope["type"] == "http"
            and (b"authorization", f"Bearer {TOKEN}".encode()) not in scope["headers"]
        ):
            answer = Response(status_code=401)
        await answer(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        state.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            assert eventually(lambda: server.started)
            yield state
        finally:
            server.should_exit = True
            thread.join()


def test_its_tools_are_called_with_the_headers_which_are_never_shown(desk, project):
    servers = {
        "desk": {"url": desk.url, "headers": HEADERS},
        "locked": {"url": f"{desk.url}?key={TOKEN}"},
    }
    model = ScriptedModel(call("desk_greet", name="you"), "Done.")
    result = model.run("ask", project, "Why?", mcp_servers=servers)
    assert model.results == ["Hello you, of [key]"]
    (warning,) = [each for each in result.warnings if "mcp:locked" in each]
    assert "HTTP 401; check its headers" in warning and TOKEN not in warning


def test_an_outage_costs_one_call(desk):
    settings = Settings(
        **from_options({"mcp_servers": {"desk": {"url": desk.url, "headers": HEADERS}}})
    )
    context = SimpleNamespace(timeout=30, off_the_clock=nullcontext)
    with PluginManager(print, settings) as plugins:
        plugins.start_mcp_servers()
        greet, desk.is_down = plugins.tools["desk_greet"].function, True
        with pytest.raises(ServerFault, match="HTTP 503"):
            greet(context, name="you")
        desk.is_down = False
        assert greet(context, name="you").startswith("Hello")


@pytest.mark.parametrize(
    "table",
    [
        {"url": f"ftp://{TOKEN}"},
        {"url": f"http://[{TOKEN}"},
        {"headers": HEADERS},
        {"url": "http://127.0.0.1/", "command": "desk"},
        {"url": "http://127.0.0.1/", "headers": {"Key": f"{TOKEN}\nOther: 1"}},
    ],
)
def test_a_bad_table_is_refused_without_being_quoted(table):
    with pytest.raises(UsageError, match=r"url|headers") as caught:
        from_options({"mcp_servers": {"desk": table}})
    assert TOKEN not in str(caught.value)
