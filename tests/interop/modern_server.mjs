// A server on the official TypeScript SDK that speaks only the 2026-07-28 revision: over HTTP if PORT is set, and
// otherwise over stdio.

import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { acceptedContent, createMcpHandler, fromJsonSchema, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

// Outside the server, since over HTTP each request gets a new one.
const waits = { begun: 0, cancelled: 0 };
const addedTools = [];
let handler;

function build() {
  const server = new McpServer({ name: "modern", version: "1" }, { capabilities: { tools: { listChanged: true } } });
  const tool = (name, properties, run) =>
    server.registerTool(name, { inputSchema: fromJsonSchema({ type: "object", properties }) }, async (...call) => ({
      content: [{ type: "text", text: JSON.stringify(await run(...call)) }],
    }));

  tool("echo", { text: { type: "string" } }, (args) => args);
  const mirrored = {
    region: { type: "string", "x-mcp-header": "Region" },
    shard: { type: "integer", "x-mcp-header": "Shard" },
  };
  tool("route", mirrored, (args, { http }) => ({ args, header: http?.req.headers.get("mcp-param-region") ?? null }));
  tool("waits", {}, () => waits);
  tool("wait", {}, async (_, { mcpReq }) => {
    waits.begun++;
    await new Promise((resolve) => mcpReq.signal.addEventListener("abort", resolve));
    return waits.cancelled++;
  });
  tool("add_tool", { name: { type: "string" } }, ({ name }) => {
    addedTools.push(name);
    // Over stdio, registering a tool is what announces it.
    if (handler) handler.notify.toolsChanged();
    else tool(name, {}, () => name);
    return name;
  });
  server.registerTool("greet", { inputSchema: fromJsonSchema({ type: "object" }) }, (_, { mcpReq }) => {
    const given = acceptedContent(mcpReq.inputResponses, "who");
    if (given) return { content: [{ type: "text", text: `Hello, ${given.name}` }] };
    const requestedSchema = { type: "object", properties: { name: { type: "string" } } };
    return inputRequired({ inputRequests: { who: inputRequired.elicit({ message: "Who is there?", requestedSchema }) } });
  });
  server.registerTool("numbers", { outputSchema: fromJsonSchema({ type: "array", items: { type: "integer" } }) }, () => ({
    content: [{ type: "text", text: "[1,2]" }],
    structuredContent: [1, 2],
  }));
  for (const name of addedTools) tool(name, {}, () => name);
  return server;
}

if (process.env.PORT) {
  handler = createMcpHandler(build, { legacy: "reject" });
  createServer(toNodeHandler(handler)).listen(Number(process.env.PORT), "127.0.0.1");
} else {
  serveStdio(build, { legacy: "reject" });
}
