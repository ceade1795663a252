import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

serveStdio(() => {
  const server = new McpServer({ name: "peer", version: "1" });
  const tool = (name, shape, run) =>
    server.registerTool(name, { description: name, inputSchema: z.object(shape) }, async (given) => ({
      content: [{ type: "text", text: String(run(given)) }],
    }));
  tool("add", { a: z.number().int(), b: z.number().int() }, ({ a, b }) => a + b);
  tool("length", { text: z.string() }, ({ text }) => text.length);
  tool("filler", { size: z.number().int() }, ({ size }) => "lorem ipsum 123\n".repeat(size / 16));
  return server;
});
