// oidc-provider, with an MCP server on the same origin that takes its tokens. A person always agrees.
import { createServer } from "node:http";
import Provider from "oidc-provider";

const origin = `http://127.0.0.1:${process.env.PORT}`;
const provider = new Provider(origin, {
  features: {
    deviceFlow: { enabled: true },
    registration: { enabled: true },
    revocation: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo: () => ({ scope: "use", accessTokenFormat: "opaque" }),
      useGrantedResource: () => true,
    },
  },
  scopes: ["openid", "offline_access", "use"],
  rotateRefreshToken: true,
  ttl: { AccessToken: 2 },
});
const events = [];
provider.on("grant.success", (context) => events.push(context.oidc.params.grant_type));
provider.on("grant.revoked", () => events.push("revoked"));

const results = {
  initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } }),
  "tools/list": () => ({ tools: [{ name: "whoami", inputSchema: { type: "object" } }] }),
  "tools/call": (token) => ({ content: [{ type: "text", text: token.accountId }] }),
  ping: () => ({}),
};

async function mcp(request, send) {
  const token = await provider.AccessToken.find(request.headers.authorization?.slice(7));
  if (!token) return send(401, {}, { "www-authenticate": `Bearer resource_metadata="${origin}/resource"` });
  const { id, method } = JSON.parse(Buffer.concat(await request.toArray()).toString() || "{}");
  if (!results[method]) return send(method?.startsWith("notifications/") ? 202 : 405, {});
  send(200, { jsonrpc: "2.0", id, result: results[method](token) });
}

createServer((request, response) => {
  const send = (status, body, headers) =>
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
  if (request.url === "/mcp") return mcp(request, send);
  if (request.url === "/events") return send(200, events);
  if (request.url !== "/resource") return provider.callback()(request, response);
  send(200, { resource: `${origin}/mcp`, authorization_servers: [origin], scopes_supported: ["use"] });
}).listen(process.env.PORT, "127.0.0.1");
