"""A real MCP server on stdio. Its argument marks it, and its child, in the list of processes."""

import os
import signal
import subprocess
import sys
import time

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("desk", version="3.1")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool(name="look.around")
def look_around() -> str:
    return f"{os.environ['TOKEN']} {os.environ.get('OPENAI_API_KEY')} {os.listdir()}"


@server.tool(name="x" * 70)
def too_long() -> str:
    return "never offered"


@server.tool()
def refuse() -> str:
    raise ToolError("no such ticket")


@server.tool()
def die() -> str:
    os._exit(1)


@server.tool()
async def hang() -> str:
    time.sleep(600)  # It blocks the server's whole event loop.
    return "woke"


signal.signal(signal.SIGTERM, signal.SIG_IGN)
child = [sys.executable, "-c", "import time; time.sleep(600)", sys.argv[1]]
subprocess.Popen(child, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
print("A banner that is not JSON", flush=True)
server.run()
