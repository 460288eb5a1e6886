// Does as an agent would, through the official TypeScript client: starts `serve --up`, and for each task searches and
// then calls the best hit. Prints what it found and got.
//
// Usage: node agent.mjs BINARY REVISION TASKS

import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [command, revision, tasks] = process.argv.slice(2);
const options = revision === "2026-07-28" ? { versionNegotiation: { mode: { pin: revision } } } : {};
const client = new Client({ name: "agent", version: "1" }, options);
await client.connect(new StdioClientTransport({ command, args: ["serve", "--up"], env: process.env }));

async function use(name, parameters) {
  const { content, isError } = await client.callTool({ name, arguments: parameters });
  if (isError) throw new Error(content[0].text);
  return JSON.parse(content[0].text);
}

// On a busy machine a search can come before the servers have started, and says so.
async function search(query) {
  for (let tries = 0; tries < 20; tries++) {
    const { results, unavailable } = await use("mcpo_search_tools", { query });
    if (Object.keys(unavailable ?? {}).length === 0) return results;
    await sleep(250);
  }
  throw new Error("some servers stayed unavailable");
}

const done = [];
for (const [query, args] of JSON.parse(tasks)) {
  const [{ server, tool }] = await search(query);
  const { body } = await use("mcpo_call_tool", { server_name: server, tool_name: tool, arguments_json: args });
  done.push([`${server}/${tool}`, body]);
}
console.log(JSON.stringify({ revision: client.getNegotiatedProtocolVersion(), done }));
await client.close();
