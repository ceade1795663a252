from mcp.server.mcpserver import MCPServer
from tools import add, filler, length

server = MCPServer("peer", log_level="ERROR")
server.add_tool(add)
server.add_tool(length)
server.add_tool(filler, structured_output=False)  # at its best: otherwise it sends the text twice
server.run()
