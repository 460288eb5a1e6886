// One tool: what it says of itself, its form, and its latest call. The pane follows the tool, and keeps what was typed.

import { ask, markStale } from "./api.js";
import { address, badge, copyable, fill, folded, h, notice, redraw } from "./dom.js";
import { argumentsForm } from "./form.js";
import { longText, progressLine, resultPanel } from "./result.js";
import { callTool, commandFor, concern, confirmed } from "./run.js";
import { state } from "./state.js";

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
 * A long one scrolls, so the keyboard has to reach it.
 * @param {string} text
 */
const description = (text) => h("p", { className: "description", ...(text.length > 600 && { tabIndex: 0 }) }, text);

/** @param {Tool} tool */
function definitions({ request_text, response_text, annotations }) {
  const texts = [
    ["Schema of the arguments", request_text],
    ["Schema of the result", response_text === "{}" ? null : response_text],
    ["Annotations", annotations && JSON.stringify(annotations, null, 2)],
  ];
  return texts.map(([title, text]) => text && folded(String(title), () => longText(text, "schema.json")));
}

/**
 * @param {string} server
 * @param {string} name
 */
export function toolPane(server, name) {
  const [heading, badges] = [h("h2", { tabIndex: -1 }, name), h("span", { className: "facts" })];
  const [status, about, folds] = [h("div", {}, "Loading…"), h("div"), h("div", { className: "folds" })];
  const [inputs, toggle, command, outcome] = [h("div"), h("span"), new Text(), h("div", { className: "outcome" })];
  const run = h("button", { className: "primary" }, "Run");
  const stop = h("button", { type: "button" }, "Stop");
  const shell = copyable(command);
  const form = h(
    "form",
    { className: "stack", hidden: true },
    inputs,
    h("div", { className: "actions" }, run, toggle),
    shell,
  );
  const title = h(
    "div",
    { className: "facts" },
    heading,
    h("a", { href: address({ view: "tools", server }) }, server),
    badges,
  );
  const element = h("section", { className: "card stack" }, title, status, about, form, outcome, folds);
  /** @type {Tool?} */
  let tool = null;
  /** @type {ReturnType<typeof argumentsForm>?} */
  let fields = null;
  let loads = 0;

  function showCommand() {
    shell.hidden = state.person !== null;
    if (tool && fields) command.data = commandFor(tool, fields.json());
  }

  /** @param {Tool} latest */
  function draw(latest) {
    if (!fields || latest.request_text !== tool?.request_text) {
      fields = argumentsForm(latest.request_schema ?? {}, fields?.json());
      fill(inputs, fields.element);
      fill(toggle, fields.toggle);
    }
    tool = latest;
    redraw(badges, latest.version, () => marks(latest, true));
    redraw(about, latest.version, () => [latest.description && description(latest.description)]);
    redraw(folds, latest.version, () => definitions(latest));
    showCommand();
  }

  /** Returns the tool as it is now, unless it cannot be run. */
  async function load() {
    const turn = ++loads;
    const isDisabled = state.servers.some((listed) => listed.name === server && listed.state === "disabled");
    /** @type {Tool | Fault} */
    const found = isDisabled
      ? { message: "Disabled.", hint: state.person === null ? "`mcpo-tools enable` switches this server on." : null }
      : await ask("schema", { server, tool: name }).catch(({ message, hint }) => ({ message, hint }));
    const fault = "version" in found ? null : found;
    if (turn === loads) {
      redraw(status, fault, () => [fault && notice(fault, isDisabled ? "warn" : "bad")]);
      form.hidden = Boolean(fault);
      if ("version" in found) draw(found);
    }
    return "version" in found ? found : null;
  }

  async function submit() {
    const [seen, place] = [tool?.version, location.hash];
    const latest = await load();
    if (!latest || !fields || location.hash !== place || !form.reportValidity()) return;
    const [json, reason] = [fields.json(), concern(latest, latest.version !== seen)];
    if (reason && !(await confirmed(latest, reason, json))) return;
    const [call, started, raw] = [new AbortController(), performance.now(), state.engine === "builtin"];
    const progress = progressLine();
    stop.onclick = () => call.abort();
    fill(outcome, h("div", { className: "actions" }, progress.element, stop));
    const options = { raw, isConfirmed: Boolean(reason), signal: call.signal, onProgress: progress.update };
    const shown = callTool(latest, json, options).then(({ result, remarks }) =>
      resultPanel({ ...result, notes: [...remarks, ...result.notes] }, raw, (performance.now() - started) / 1000),
    );
    fill(outcome, await shown.catch(notice));
    outcome.scrollIntoView({ block: "nearest" });
    markStale();
  }

  form.oninput = showCommand;
  form.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    if (run.ariaDisabled) return;
    run.ariaDisabled = "true";
    submit().finally(() => {
      run.ariaDisabled = null;
    });
  };
  return { element, heading, load, isRunning: () => Boolean(run.ariaDisabled) };
}
