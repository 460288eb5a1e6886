// Load with `node --import`. The conformance suite imports `globSync`, which came with Node 22, though no client
// scenario calls it. Its releases from before that import lack the scenarios of the 2026-07-28 revision.

import fs from "node:fs";
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

const STAND_IN = `
  export * from "node:fs";
  export function globSync() { throw new Error("globSync needs Node 22"); }`;

export function resolve(specifier, context, next) {
  if (specifier === "fs" && context.parentURL?.includes("/@modelcontextprotocol/conformance/dist/")) {
    return { url: `data:text/javascript,${encodeURIComponent(STAND_IN)}`, shortCircuit: true };
  }
  return next(specifier, context);
}

// Node loads this file again, in a thread of its own, for the hook above.
if (isMainThread && !fs.globSync) register(import.meta.url);
