// The form for someone who has not signed in.

import { beginLogin, provider } from "./api.js";
import { action, h, notice, prose } from "./dom.js";
import { remember } from "./session.js";

/**
 * @param {string | null} complaint
 * @param {() => void} goOn
 */
export function lockForm(complaint, goOn) {
  // A header can hold nothing else.
  const key = h("input", { type: "password", required: true, autocomplete: "off", pattern: "[ -~]+" });
  const form = h(
    "form",
    { className: "card lock" },
    h("h1", {}, "Sign in to the gateway"),
    prose("Enter the key that you were given. If you run this gateway yourself, `mcpo-tools open` signs you in."),
    complaint && notice({ message: complaint }),
    h("label", {}, "API key", key),
    h("button", { className: "primary" }, "Sign in"),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    remember("secret", key.value.trim());
    goOn();
  };
  provider().then((issuer) => {
    if (!issuer) return;
    const report = h("div");
    form.firstElementChild?.after(action(`Continue with ${new URL(issuer).host}`, report, beginLogin), report);
  });
  return { form, key };
}
