// Running a tool: the question before it, the questions during it, and the same call as a command.

import { ask } from "./api.js";
import { fill, h, showDialog, textBox } from "./dom.js";
import { indented } from "./json.js";
import { answerTo } from "./question.js";
import { running } from "./session.js";

/**
 * As a POSIX shell reads it.
 * @param {string} word
 */
const quoted = (word) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/**
 * @param {Tool} tool
 * @param {string} json
 */
export function commandFor({ server, tool }, json) {
  const words = json === "{}" ? [server, tool] : [server, tool, json];
  const guard = words.some((word) => word.startsWith("-")) ? ["--"] : [];
  return ["mcpo-tools call", ...guard, ...words.map(quoted)].join(" ");
}

/**
 * Why a person has to be asked before the tool runs, if they have to.
 * @param {Tool} tool
 * @param {boolean} isUnread Whether its definition has changed since it was on the screen.
 */
export function concern({ annotations, changed }, isUnread) {
  const reasons = [
    isUnread && "has just changed",
    changed && "has changed since it was approved",
    annotations?.readOnlyHint !== true &&
      (annotations?.destructiveHint === true ? "says that it may destroy data" : "does not say that it only reads"),
  ];
  return reasons.filter(Boolean).join(", and ");
}

/**
 * @param {Tool} tool
 * @param {string} reason
 * @param {string} json
 */
export async function confirmed({ server, tool }, reason, json) {
  const dialog = h("dialog", { className: "card", ariaLabel: "Run this tool?" });
  const cancel = h("button", { autofocus: true, onclick: () => dialog.close() }, "Cancel");
  const run = h("button", { className: "primary", onclick: () => dialog.close("run") }, "Run it");
  const parts = [
    h("h2", {}, "Run this tool?"),
    h("p", {}, h("code", {}, tool), " on ", h("code", {}, server), ` ${reason}.`),
    textBox("What is sent", indented(json)),
    h("div", { className: "actions" }, cancel, run),
  ];
  return (await showDialog(fill(dialog, h("div", { className: "stack" }, ...parts)))) === "run";
}

const WITHDRAWN = "A question of this call was withdrawn, or answered elsewhere.";

/** Keeps the dialog of one call in line with the question that the gateway has for it. */
class Questions {
  /** @type {{ state: string, withdrawal: AbortController, isAnswered: boolean }?} */
  #open = null;
  /** @type {Set<string>} What the person should be told with the result. */
  remarks = new Set();

  /** @param {boolean} isConfirmed Whether the person has just said yes to this very call, and need not do so again. */
  constructor(isConfirmed) {
    this.isConfirmed = isConfirmed;
  }

  /** @param {Question?} question */
  follow(question) {
    if (question?.state === this.#open?.state) return;
    if (this.#open && !this.#open.isAnswered) this.remarks.add(WITHDRAWN);
    this.#open?.withdrawal.abort();
    this.#open = null;
    if (question) this.#put(question);
  }

  /** @param {Question} question */
  async #put(question) {
    const open = { state: question.state, withdrawal: new AbortController(), isAnswered: false };
    const isSettled = question.is_approval && this.isConfirmed;
    // A second approval is about a tool that has changed since the first.
    this.isConfirmed = false;
    this.#open = open;
    const answer = isSettled ? { action: "accept" } : await answerTo(question, open.withdrawal.signal);
    if (open.withdrawal.signal.aborted) return;
    open.isAnswered = true;
    await ask("answer", { state: question.state, ...answer }).catch(() => this.remarks.add(WITHDRAWN));
  }
}

/**
 * The gateway refuses the call if the tool has changed since `version`.
 * @param {Tool} tool
 * @param {string} json
 * @param {{ raw: boolean, isConfirmed: boolean, signal: AbortSignal, onProgress(progress: Progress): void }} options
 */
export async function callTool({ server, tool, version }, json, { raw, isConfirmed, signal, onProgress }) {
  const questions = new Questions(isConfirmed);
  running.add(questions);
  try {
    let reply = await ask("call", { server, tool, version, raw, arguments: json }, signal);
    while ("running" in reply) {
      if (reply.progress) onProgress(reply.progress);
      questions.follow(reply.question);
      reply = await ask("wait", { state: reply.running, news: reply.news }, signal);
    }
    questions.follow(null);
    return { result: reply, remarks: questions.remarks };
  } finally {
    questions.follow(null);
    running.delete(questions);
  }
}
