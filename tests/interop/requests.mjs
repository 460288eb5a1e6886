// The official TypeScript client. It sends each request to a server on stdio, and prints the replies.
//
// Usage: node requests.mjs ENTRY REVISION REQUESTS

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [entry, revision, requests] = process.argv.slice(2);
const pinned = revision === "2026-07-28" ? { versionNegotiation: { mode: { pin: revision } } } : { supportedProtocolVersions: [revision] };
const client = new Client({ name: "requests", version: "1" }, pinned);
await client.connect(new StdioClientTransport({ ...JSON.parse(entry), stderr: "ignore" }));

const replies = [[client.getServerVersion(), client.getServerCapabilities(), client.getInstructions()]];
for (const [method, params] of JSON.parse(requests)) {
  replies.push(await client.request({ method, params }).catch(({ code, message }) => ({ code, message })));
}
console.log(JSON.stringify(replies));
await client.close();
