// The official TypeScript client, with a person who accepts every question. It makes calls through `serve --up`, and
// prints the questions and the results.
//
// Usage: node person.mjs BINARY REVISION CALLS

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [command, revision, calls] = process.argv.slice(2);
const pinned = revision === "2026-07-28" ? { versionNegotiation: { mode: { pin: revision } } } : {};
const client = new Client({ name: "person", version: "1" }, { capabilities: { elicitation: { form: {} } }, ...pinned });
const [questions, results] = [[], []];
client.setRequestHandler("elicitation/create", ({ params }) => {
  questions.push(params.message);
  return { action: "accept", content: "name" in params.requestedSchema.properties ? { name: "Ada" } : {} };
});
await client.connect(new StdioClientTransport({ command, args: ["serve", "--up"], env: process.env }));

for (const [server_name, tool_name] of JSON.parse(calls)) {
  const { content } = await client.callTool({ name: "mcpo_call_tool", arguments: { server_name, tool_name } });
  results.push(JSON.parse(content[0].text));
}
console.log(JSON.stringify({ questions, results }));
await client.close();
