// The dialog in which a person answers a question of the gateway's, or of a server's.

import { fill, h, showDialog, textBox } from "./dom.js";
import { argumentsForm } from "./form.js";

/** A question comes unasked, so it waits for a pause in typing, and takes no click at first. */
const PAUSE_MS = 700;
let lastKeyAt = Number.NEGATIVE_INFINITY;
addEventListener(
  "keydown",
  () => {
    lastKeyAt = performance.now();
  },
  true,
);

async function pauseInTyping() {
  while (performance.now() - lastKeyAt < PAUSE_MS) await new Promise((resolve) => setTimeout(resolve, PAUSE_MS / 4));
}

/**
 * Any other scheme could run a script, or start a program.
 * @param {string} text
 */
function webAddress(text) {
  const url = URL.parse(text);
  return url && ["http:", "https:"].includes(url.protocol) ? url : null;
}

/**
 * Closing the dialog in any other way, as with Escape or the browser's Back, cancels.
 * @param {Question} question
 * @param {AbortSignal} withdrawal Closes the dialog.
 * @returns {Promise<{ action: string, content: string | null }>}
 */
export async function answerTo({ server, is_approval, message, schema, url }, withdrawal) {
  await pauseInTyping();
  if (withdrawal.aborted) return { action: "cancel", content: null };
  const title = is_approval ? "The gateway asks" : `The server ${server} asks`;
  const dialog = h("dialog", { className: "card", ariaLabel: title });
  const address = url === null ? null : webAddress(url);
  const fields = is_approval || url !== null ? null : argumentsForm(schema ?? {});
  const decline = h(
    "button",
    { type: "button", onclick: () => dialog.close("decline") },
    is_approval ? "Deny" : "Decline",
  );
  const accept = h(
    "button",
    { className: "primary", disabled: true },
    is_approval ? "Allow" : url === null ? "Send" : "Open it",
  );
  setTimeout(() => {
    accept.disabled = false;
  }, PAUSE_MS);
  const form = h(
    "form",
    { className: "stack" },
    // With the focus here, a key that was meant for the page reaches no field and no button.
    h("h2", { tabIndex: -1, autofocus: true }, title),
    is_approval ? textBox("Question", message) : h("p", { className: "description" }, message),
    url !== null && h("p", {}, h("code", {}, address?.href ?? "It gives no web address.")),
    fields?.element,
    h("div", { className: "actions" }, decline, (url === null || address) && accept),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    if (address) open(address, "_blank", "noreferrer");
    dialog.close("accept");
  };
  withdrawal.onabort = () => dialog.close();
  const action = (await showDialog(fill(dialog, form))) || "cancel";
  return { action, content: action === "accept" ? (fields?.json() ?? null) : null };
}
