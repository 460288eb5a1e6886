// Talks to the gateway, with the key or with the pass that `mcpo-tools open` leads to.

import { parseExactly } from "./json.js";
import { lock, recall, remember } from "./session.js";

const WITH_SCHEMAS = ["schema", "call", "wait"];

/** Says `stale` after an action that changes a server. */
export const gateway = new EventTarget();

export class Refusal extends Error {
  /** @param {Fault} fault */
  constructor({ message, hint }) {
    super(message);
    this.hint = hint;
  }
}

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
    throw new Refusal({ message: "The gateway does not answer.", hint: "This page goes on when it is back." });
  }
}

/**
 * Returns whether the ticket was good.
 * @param {string} ticket
 */
export async function enter(ticket) {
  const reply = await post("enter", ticket).catch(() => null);
  if (!reply?.ok) return false;
  const { pass, project } = await reply.json();
  remember("secret", pass);
  remember("project", project);
  return true;
}

/** Ends the session at the gateway too, so that its pass opens nothing any more. */
export async function leave() {
  await post("leave", recall("secret") ?? "").catch(() => null);
  history.replaceState(null, "", "#");
  lock(null);
}

/**
 * @param {object} request
 * @returns {Promise<{ issuer?: string, address?: string, state?: string, pass?: string }>}
 */
async function login(request) {
  const reply = await post("login", "none", { body: JSON.stringify(request) });
  if (!reply.ok) throw new Refusal(await reply.json());
  return reply.json();
}

/** The OpenID provider at which people sign in, if there is one. */
export const provider = () =>
  login({ ask: "provider" }).then(
    ({ issuer }) => issuer,
    () => undefined,
  );

/** Leaves for the provider, which sends the browser back with a code. */
export async function beginLogin() {
  const { address = "", state } = await login({ ask: "begin" });
  remember("login", JSON.stringify({ state, place: location.hash }));
  location.assign(address);
}

/**
 * Takes the provider's answer, and returns the place that the person had been on their way to.
 * @param {URLSearchParams} answer
 * @returns {Promise<string>}
 */
export async function finishLogin(answer) {
  const { state, place } = JSON.parse(recall("login") ?? "{}");
  remember("login", null);
  if (state !== answer.get("state")) throw new Refusal({ message: "That sign-in was not begun in this tab." });
  const code = answer.get("code");
  if (code === null) throw new Refusal({ message: `The provider has refused: ${answer.get("error")}` });
  remember("secret", (await login({ ask: "finish", state, code })).pass ?? "");
  return place;
}

/**
 * @template {keyof Answers} Topic
 * @param {Topic} topic
 * @param {object} details
 * @param {AbortSignal | null} signal
 * @returns {Promise<Answers[Topic]>}
 */
export async function ask(topic, details = {}, signal = null) {
  const secret = recall("secret") ?? "";
  const body = JSON.stringify({ ask: topic, project: recall("project"), ...details });
  const reply = await post("api", secret, { body, signal });
  if (reply.status === 401 && recall("secret") === secret) {
    lock("The gateway refuses that key, or has restarted since you signed in.");
  }
  if (reply.ok) return WITH_SCHEMAS.includes(topic) ? parseExactly(await reply.text()) : reply.json();
  throw new Refusal({
    message: `The gateway answers with status ${reply.status}.`,
    ...(await reply.json().catch(() => {})),
  });
}

export const markStale = () => gateway.dispatchEvent(new Event("stale"));
