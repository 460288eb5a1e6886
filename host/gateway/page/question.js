// The dialog in which a person answers a question of the gateway's, or of a server's.

import { fill, h, showDialog, textBox } from "./dom.js";
import { argumentsForm } from "./form.js";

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
 * @returns {Promise<{ action: string, content: string | null }>}
 */
export async function answerTo({ server, is_approval, message, schema, url }) {
  const title = is_approval ? "The gateway asks" : `The server ${server} asks`;
  const dialog = h("dialog", { className: "card", ariaLabel: title });
  const address = url === null ? null : webAddress(url);
  const fields = is_approval || url !== null ? null : argumentsForm(schema ?? {});
  const decline = h(
    "button",
    { type: "button", onclick: () => dialog.close("decline") },
    is_approval ? "Deny" : "Decline",
  );
  const accept = h("button", { className: "primary" }, is_approval ? "Allow" : url === null ? "Send" : "Open it");
  const form = h(
    "form",
    { className: "stack" },
    h("h2", {}, title),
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
  const closing = showDialog(fill(dialog, form));
  // A key that was meant for the page must not answer.
  if (!fields) decline.focus();
  const action = (await closing) || "cancel";
  return { action, content: action === "accept" ? (fields?.json() ?? null) : null };
}
