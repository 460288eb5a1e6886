// One tool: what it says of itself, and running it.

import { ask, markStale } from "./api.js";
import { address, badge, copyable, fill, h, notice } from "./dom.js";
import { argumentsForm } from "./form.js";
import { answerTo } from "./question.js";
import { longText, resultPanel } from "./result.js";

const HINTS = [
  ["readOnlyHint", "read-only", "good"],
  ["destructiveHint", "destructive", "bad"],
  ["idempotentHint", "idempotent", ""],
  ["openWorldHint", "open world", ""],
];

/**
 * The badges of a tool. A list has room only for those with a colour.
 * @param {Marks} tool
 */
export function marks({ annotations, changed }, all = false) {
  const claimed = HINTS.filter(([hint, , tone]) => annotations?.[hint] === true && (all || tone));
  return [...claimed.map(([, label, tone]) => badge(label, tone)), changed && badge("changed", "warn")];
}

/**
 * As a POSIX shell reads it.
 * @param {string} word
 */
const quoted = (word) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/**
 * @param {Tool} tool
 * @param {string} json
 */
function commandFor({ server, tool }, json) {
  const words = json === "{}" ? [server, tool] : [server, tool, json];
  const guard = words.some((word) => word.startsWith("-")) ? ["--"] : [];
  return ["mcpo-tools call", ...guard, ...words.map(quoted)].join(" ");
}

/**
 * @param {Tool} tool
 * @returns {Promise<boolean>}
 */
function confirmed({ server, tool, annotations, changed }) {
  const claim =
    annotations?.destructiveHint === true ? "says that it may destroy data" : "does not say that it only reads";
  const dialog = h("dialog", { className: "card", ariaLabel: "Run this tool?" });
  const cancel = h("button", { onclick: () => dialog.close() }, "Cancel");
  const run = h("button", { className: "primary", onclick: () => dialog.close("run") }, "Run it");
  const warning = changed ? " has changed since it was approved." : ` ${claim}.`;
  const question = h("p", {}, h("code", {}, tool), " on ", h("code", {}, server), warning);
  fill(
    dialog,
    h(
      "div",
      { className: "stack" },
      h("h2", {}, "Run this tool?"),
      question,
      h("div", { className: "actions" }, cancel, run),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "run");
    };
  });
}

/**
 * @param {Tool} tool
 * @param {string} json
 * @param {AbortSignal} signal
 */
async function callTool({ server, tool }, json, signal) {
  let reply = await ask("call", { server, tool, arguments: json }, signal);
  while ("question" in reply) {
    reply = await ask("answer", { state: reply.question.state, ...(await answerTo(reply.question)) }, signal);
  }
  return reply;
}

/** @param {Tool} tool */
function runner(tool) {
  const fields = argumentsForm(tool.request_schema ?? {});
  const [command, outcome] = [new Text(), h("div", { className: "outcome" })];
  const run = h("button", { className: "primary" }, "Run");
  const stop = h("button", { type: "button", hidden: true }, "Stop");
  const actions = h("div", { className: "actions" }, run, stop, fields.toggle);
  const form = h("form", { className: "stack" }, fields.element, actions, copyable(command));
  const showCommand = () => {
    command.data = commandFor(tool, fields.json());
  };
  form.oninput = showCommand;
  form.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    const isSafe = tool.annotations?.readOnlyHint === true && !tool.changed;
    if (run.ariaDisabled || !(isSafe || (await confirmed(tool)))) return;
    const [call, started] = [new AbortController(), performance.now()];
    stop.onclick = () => call.abort();
    [run.ariaDisabled, stop.hidden] = ["true", false];
    fill(outcome, h("p", { className: "quiet", role: "status" }, "Running…"));
    const calling = callTool(tool, fields.json(), call.signal);
    fill(outcome, await calling.then((result) => resultPanel(result, (performance.now() - started) / 1000), notice));
    [run.ariaDisabled, stop.hidden] = [null, true];
    outcome.scrollIntoView({ block: "nearest" });
    markStale();
  };
  showCommand();
  return [form, outcome];
}

/**
 * @param {string} title
 * @param {string | null | undefined} text
 */
const folded = (title, text) => text && h("details", {}, h("summary", {}, title), longText(text, "schema.json"));

/**
 * @param {string} server
 * @param {string} name
 */
export function toolPane(server, name) {
  const heading = h("h2", { tabIndex: -1 }, name);
  const pane = h("section", { className: "card stack" }, heading, h("p", { className: "quiet" }, "Loading…"));
  /** @param {Tool} tool */
  const parts = (tool) => [
    h(
      "div",
      { className: "facts" },
      heading,
      h("a", { href: address({ view: "tools", server }) }, server),
      ...marks(tool, true),
    ),
    tool.description && h("p", { className: "description" }, tool.description),
    ...runner(tool),
    h(
      "div",
      { className: "folds" },
      folded("Schema of the arguments", tool.request_text),
      folded("Schema of the result", tool.response_text === "{}" ? null : tool.response_text),
      folded("Annotations", tool.annotations && JSON.stringify(tool.annotations, null, 2)),
    ),
  ];
  ask("schema", { server, tool: name })
    .then(parts, (fault) => [heading, notice(fault)])
    .then((children) => {
      fill(pane, ...children);
      heading.focus({ preventScroll: true });
    });
  return pane;
}
