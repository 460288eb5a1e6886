// Lists the tools of `mcpo-tools serve` and calls one, with the official TypeScript client, in the
// stateless 2026-07-28 revision.
//
// Usage: node client.mjs BINARY_OR_URL TOOL PARAMETERS

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [target, name, parameters] = process.argv.slice(2);
const headers = { Authorization: `Bearer ${process.env.MCPO_SERVE_TOKEN}` };
const transport = target.startsWith("http")
  ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers } })
  : new StdioClientTransport({ command: target, args: ["serve"], env: process.env });

const client = new Client({ name: "example", version: "1" }, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
await client.connect(transport);
const { tools } = await client.listTools();
const { content } = await client.callTool({ name, arguments: JSON.parse(parameters) });
const protocol = client.getNegotiatedProtocolVersion();
console.log(JSON.stringify({ protocol, tools: tools.map((tool) => tool.name), result: JSON.parse(content[0].text) }));
await client.close();
