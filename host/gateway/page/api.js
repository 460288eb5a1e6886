// Talks to the gateway, with the key or with the pass that `mcpo-tools open` leads to.

import { parseExactly } from "./json.js";

/** Session storage belongs to one tab and one port, and no request carries it unasked. */
const STORED = `secret ${location.pathname}`;

const LOGIN = `login ${location.pathname}`;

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
  sessionStorage.setItem(LOGIN, JSON.stringify({ state, place: location.hash }));
  location.assign(address);
}

/**
 * Takes the provider's answer, and returns the place that the person had been on their way to.
 * @param {URLSearchParams} answer
 * @returns {Promise<string>}
 */
export async function finishLogin(answer) {
  const { state, place } = JSON.parse(sessionStorage.getItem(LOGIN) ?? "{}");
  sessionStorage.removeItem(LOGIN);
  if (state !== answer.get("state")) throw new Refusal({ message: "That sign-in was not begun in this tab." });
  const code = answer.get("code");
  if (code === null) throw new Refusal({ message: `The provider has refused: ${answer.get("error")}` });
  keepSecret((await login({ ask: "finish", state, code })).pass ?? "");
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
