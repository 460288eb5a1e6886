// The one state that the views are drawn from. It follows the gateway.

import { ask } from "./api.js";

/** Listing the servers pings the remote ones, so it waits for a change, or for this long. */
const LISTING_MS = 10_000;

/** @type {State} */
export const state = { pulse: "", pending: 0, person: null, engine: "", servers: [], warnings: [] };
let listedAt = 0;

/** Has the next refresh list the servers. */
export function expire() {
  listedAt = 0;
}

/** Returns whether the servers were listed. */
export async function refreshState() {
  const { pulse, ...latest } = await ask("pulse");
  Object.assign(state, latest);
  if (pulse === state.pulse && Date.now() - listedAt < LISTING_MS) return false;
  listedAt = Date.now();
  const { servers, warnings = [] } = await ask("servers").catch((fault) => {
    expire();
    throw fault;
  });
  Object.assign(state, { pulse, servers, warnings });
  return true;
}
