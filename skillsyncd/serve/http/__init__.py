"""MCP and REST over HTTP. Only `switch` is imported while HTTP is off."""
