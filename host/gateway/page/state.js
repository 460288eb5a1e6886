// The one state that the views are drawn from. It follows the gateway.

import { ask } from "./api.js";

/** Listing the servers pings the remote ones, so it waits for a change, or for this long. */
const LISTING_MS = 10_000;

/** @type {State} */
export const state = {
  pulse: "",
  pending: 0,
  person: null,
  engine: "",
  servers: [],
  elsewhere: [],
  projects: [],
  warnings: [],
};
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
  const {
    servers,
    elsewhere,
    projects,
    warnings = [],
  } = await ask("servers").catch((fault) => {
    expire();
    throw fault;
  });
  Object.assign(state, { pulse, servers, elsewhere, projects, warnings });
  return true;
}

/** The servers that have changed tools, here or in another project. */
export function changedServers() {
  const here = state.servers.map(({ name, changed_tools = 0 }) => ({ name, changed_tools, project: null }));
  return [...here, ...state.elsewhere].filter((server) => server.changed_tools > 0);
}

/** @type {Record<string, string>} */
const STATE_WORDS = {
  needs_login: "needs sign-in",
  token_refused: "token refused",
  unknown: "not running",
  not_mounted: "not applied",
};

/** @param {string} name A server's state, as the tools name it. */
export const stateInWords = (name) => STATE_WORDS[name] ?? name;
