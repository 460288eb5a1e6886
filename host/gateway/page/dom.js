// Builds elements. Every string becomes a text node, so nothing from a server is ever parsed as markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  return fill(element, ...children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => child || []));
  return parent;
}

/** @type {WeakMap<Element, string>} */
const drawn = new WeakMap();

/**
 * Fills an element only if its data has changed, so that focus and selection survive a refresh.
 * @param {Element} parent
 * @param {unknown} data
 * @param {() => Child[]} draw
 */
export function redraw(parent, data, draw) {
  const text = JSON.stringify(data);
  if (drawn.get(parent) !== text) fill(parent, ...draw());
  drawn.set(parent, text);
}

/**
 * Keeps one part for each name, in that order. Those that stay keep their content.
 * @template {{ element: HTMLElement }} Part
 * @param {HTMLElement} parent
 * @param {Map<string, Part>} parts
 * @param {string[]} names
 * @param {(name: string) => Part} create
 */
export function arrange(parent, parts, names, create) {
  const focused = document.activeElement;
  for (const [name, part] of parts) {
    if (names.includes(name)) continue;
    part.element.remove();
    parts.delete(name);
  }
  names.forEach((name, at) => {
    const part = parts.get(name) ?? create(name);
    parts.set(name, part);
    if (parent.children[at] !== part.element) parent.insertBefore(part.element, parent.children[at] ?? null);
  });
  // An element that is moved loses the focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/** @param {Record<string, string>} place */
export const address = (place) => `#${new URLSearchParams(place)}`;

/**
 * @param {number} number
 * @param {string} noun
 */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/**
 * @param {string} text
 * @param {string} tone
 */
export const badge = (text, tone = "") => h("span", { className: `badge ${tone}` }, text);

/**
 * Shows what stands between backticks as code.
 * @param {string} text
 */
export function prose(text) {
  return h("p", {}, ...text.split("`").map((part, at) => (at % 2 ? h("code", {}, part) : part)));
}

/**
 * @param {string} tone
 * @param {Child[]} children
 */
export const framed = (tone, ...children) =>
  h("div", { className: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" }, ...children);

/**
 * For the gateway's own messages, which start in lower case.
 * @param {unknown} fault
 * @param {string} tone
 */
export function notice(fault, tone = "bad") {
  const { message, hint } = /** @type {Fault} */ (fault);
  const sentence = message.replace(/^[a-z]+ /, (word) => word.charAt(0).toUpperCase() + word.slice(1));
  return framed(tone, prose(sentence), hint && prose(hint));
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
export const blank = (title, ...children) => h("div", { className: "blank" }, h("h2", {}, title), ...children);

/**
 * A button that is deaf while its action runs, and shows a failure in `report`. It is not disabled, which would lose the focus.
 * @param {string} label
 * @param {HTMLElement} report
 * @param {() => Promise<unknown>} act
 */
export function action(label, report, act) {
  const button = h("button", { type: "button" }, label);
  button.onclick = async ({ detail: clicks }) => {
    // The second click of two may land on a button that was not there for the first.
    if (button.ariaDisabled || clicks > 1) return;
    button.ariaDisabled = "true";
    fill(report);
    await act().catch((fault) => fill(report, notice(fault)));
    button.ariaDisabled = null;
  };
  return button;
}

export const isTyping = () => Boolean(document.activeElement?.matches("input, textarea, select"));

/**
 * Gives the dialog's return value, which is empty if it was closed with Escape or by leaving the view.
 * @param {HTMLDialogElement} dialog
 * @returns {Promise<string>}
 */
export function showDialog(dialog) {
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue);
    };
  });
}

/**
 * A box of text that the keyboard can scroll.
 * @param {string} label
 * @param {Child[]} children
 */
export const textBox = (label, ...children) => h("pre", { tabIndex: 0, role: "group", ariaLabel: label }, ...children);

/**
 * Its content is made when it is first opened.
 * @param {string} title
 * @param {() => Child} draw
 */
export function folded(title, draw) {
  const details = h("details", {}, h("summary", {}, title));
  details.addEventListener("toggle", () => details.append(draw() || ""), { once: true });
  return details;
}

/**
 * A command with a button that copies it.
 * @param {Child} command
 */
export function copyable(command) {
  const code = h("code", { tabIndex: 0 }, command);
  const button = h("button", { type: "button", ariaLive: "polite" }, "Copy");
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(code.textContent ?? "");
      fill(button, "Copied");
    } catch {
      // Only pages on this machine or on HTTPS get the clipboard.
      getSelection()?.selectAllChildren(code);
      fill(button, "Selected");
    }
    setTimeout(() => fill(button, "Copy"), 1500);
  };
  return h("div", { className: "command" }, code, button);
}

/**
 * What to show in place of servers or tools when there are none.
 * @param {State} state
 */
export function firstSteps({ person, elsewhere }) {
  if (person !== null) return blank("No servers for you yet", h("p", {}, "The gateway's owner can give you some."));
  if (elsewhere.length > 0) return blank("No servers here", h("p", {}, "Choose a project at the top of this page."));
  return blank(
    "No servers yet",
    h("p", {}, "Add your first one in a terminal. It appears here as soon as it starts."),
    copyable("mcpo-tools add time -- uvx mcp-server-time"),
    prose("`mcpo-tools import` finds the servers that your MCP clients already have."),
  );
}

/**
 * A field and its button, which Enter presses too.
 * @param {HTMLElement} field
 * @param {HTMLButtonElement} button
 * @param {Child[]} more
 */
export function lineForm(field, button, ...more) {
  const form = h("form", { className: "row" }, field, button, ...more);
  form.onsubmit = (event) => {
    event.preventDefault();
    button.click();
  };
  return form;
}

/**
 * Has the browser save a file. Its type is one that no browser runs.
 * @param {BlobPart} content
 * @param {string} name
 */
export function save(content, name) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}
