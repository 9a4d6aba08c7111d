"""Loading plugins and MCP servers, listing them, and starting a new one."""
