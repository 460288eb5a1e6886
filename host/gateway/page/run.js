// Running a tool: the question before it, the questions during it, and the same call as a command.

import { ask } from "./api.js";
import { fill, h, showDialog, textBox } from "./dom.js";
import { indented } from "./json.js";
import { answerTo } from "./question.js";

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

/**
 * The gateway refuses the call if the tool has changed since `version`.
 * @param {Tool} tool
 * @param {string} json
 * @param {boolean} raw
 * @param {AbortSignal} signal
 */
export async function callTool({ server, tool, version }, json, raw, signal) {
  let reply = await ask("call", { server, tool, version, raw, arguments: json }, signal);
  for (;;) {
    if ("running" in reply) reply = await ask("wait", { state: reply.running }, signal);
    else if ("question" in reply) {
      reply = await ask("answer", { state: reply.question.state, ...(await answerTo(reply.question)) }, signal);
    } else return reply;
  }
}
