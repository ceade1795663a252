"""Other MCP servers, local and remote."""
