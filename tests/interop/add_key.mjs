// A proxy on PORT that adds a key to each request, for a client that cannot send one.
//
// Usage: node add_key.mjs TARGET_PORT KEY

import { createServer, request } from "node:http";

const [port, key] = process.argv.slice(2);
createServer((incoming, outgoing) => {
  const headers = { ...incoming.headers, authorization: `Bearer ${key}` };
  const onward = request({ host: "127.0.0.1", port, path: incoming.url, method: incoming.method, headers }, (reply) => {
    outgoing.writeHead(reply.statusCode, reply.headers).flushHeaders();
    reply.pipe(outgoing);
  });
  onward.on("error", () => outgoing.destroy());
  outgoing.on("close", () => onward.destroy());
  incoming.pipe(onward);
}).listen(Number(process.env.PORT), "127.0.0.1");
