"""A tiny issue tracker, as an MCP server on stdio. mcp_tools.py starts it."""

from mcp.server.mcpserver import MCPServer

TICKETS = {7: "The total of 3 teas at 5 each is 8, and should be 15."}
server = MCPServer("tracker")


@server.tool()
def read_ticket(number: int) -> str:
    """Read a ticket."""
    return TICKETS.get(number, "There is no such ticket.")


if __name__ == "__main__":
    server.run()
