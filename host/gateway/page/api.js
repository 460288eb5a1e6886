// Talks to the gateway, with the key or with the pass that `mcpo-tools open` leads to.

import { parseExactly } from "./json.js";

/** Session storage belongs to one tab and one port, and no request carries it unasked. */
const STORED = `secret ${location.pathname}`;

const WITH_SCHEMAS = ["schema", "call", "answer", "wait"];

/** Says `locked` when the gateway refuses the secret, and `stale` after an action that changes a server. */
export const gateway = new EventTarget();

export class Refusal extends Error {
  /** @param {Fault} fault */
  constructor({ message, hint }) {
    super(message);
    this.hint = hint;
  }
}

export const hasSecret = () => sessionStorage.getItem(STORED) !== null;

/** @param {string} secret */
export const keepSecret = (secret) => sessionStorage.setItem(STORED, secret);

/**
 * @param {string} route
 * @param {string} secret
 * @param {RequestInit} options
 */
async function post(route, secret, options = {}) {
  const headers = { authorization: `Bearer ${secret}`, "content-type": "application/json" };
  try {
    return await fetch(`@page/${route}`, { method: "POST", headers, ...options });
  } catch {
    if (options.signal?.aborted) throw new Refusal({ message: "The call was cancelled." });
    throw new Refusal({ message: "The gateway does not answer.", hint: "`mcpo-tools up` starts it again." });
  }
}

/**
 * Returns whether the ticket was good.
 * @param {string} ticket
 */
export async function enter(ticket) {
  const reply = await post("enter", ticket).catch(() => null);
  if (reply?.ok) keepSecret((await reply.json()).pass);
  return Boolean(reply?.ok);
}

/**
 * @template {keyof Answers} Topic
 * @param {Topic} topic
 * @param {object} details
 * @param {AbortSignal | null} signal
 * @returns {Promise<Answers[Topic]>}
 */
export async function ask(topic, details = {}, signal = null) {
  const secret = sessionStorage.getItem(STORED) ?? "";
  const reply = await post("api", secret, { body: JSON.stringify({ ask: topic, ...details }), signal });
  if (reply.status === 401 && sessionStorage.getItem(STORED) === secret) {
    sessionStorage.removeItem(STORED);
    gateway.dispatchEvent(new Event("locked"));
  }
  if (reply.ok) return WITH_SCHEMAS.includes(topic) ? parseExactly(await reply.text()) : reply.json();
  throw new Refusal({
    message: `The gateway answers with status ${reply.status}.`,
    ...(await reply.json().catch(() => {})),
  });
}

export const markStale = () => gateway.dispatchEvent(new Event("stale"));
