// Connects, saves a skill, waits to be told of it, and prints what the calls gave.
import { writeFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const { command, env, skillPath, skill, calls } = JSON.parse(process.argv[2]);
const client = new Client({ name: "typescript", version: "1" }, { capabilities: { elicitation: { form: {} } } });
client.setRequestHandler("elicitation/create", async () => ({ action: "accept", content: { approve: true } }));
const told = new Promise((resolve) => client.setNotificationHandler("notifications/tools/list_changed", resolve));
await client.connect(new StdioClientTransport({ command, args: ["mcp"], env }));
await client.listTools();
writeFileSync(skillPath, skill);
await told;
await client.listTools();
const results = [];
for (const call of calls) results.push(await client.callTool(call));
console.log(JSON.stringify(results));
await client.close();
