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
  tool("count", { rows: z.array(z.record(z.string(), z.union([z.number(), z.string()]))) }, ({ rows }) => rows.length);
  tool("repeat", { text: z.string(), times: z.number().int() }, ({ text, times }) => text.repeat(times));
  return server;
});
