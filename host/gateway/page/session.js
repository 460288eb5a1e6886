// Who is signed in to this tab, and which project they have chosen. All other state of the page belongs to those two,
// so a change of either loads the page afresh, and nothing of the former person or project is left.

/**
 * Session storage belongs to one tab and one port, and no request carries it unasked.
 * @param {string} name
 */
const keyOf = (name) => `${name} ${location.pathname}`;

/** @param {"secret" | "project" | "complaint" | "login"} name */
export const recall = (name) => sessionStorage.getItem(keyOf(name));

/**
 * @param {Parameters<typeof recall>[0]} name
 * @param {string | null} value
 */
export function remember(name, value) {
  if (value === null) sessionStorage.removeItem(keyOf(name));
  else sessionStorage.setItem(keyOf(name), value);
}

/** @type {Set<object>} The calls that leaving the page would cancel. */
export const running = new Set();

export function reload() {
  running.clear();
  document.body.replaceChildren();
  location.reload();
}

/** @param {string | null} complaint Shown above the form for the next key. */
export function lock(complaint) {
  remember("secret", null);
  remember("project", null);
  remember("complaint", complaint);
  reload();
}

export const mayCancelCalls = () => running.size === 0 || confirm("A tool is still running. Cancel it?");

/** @param {string | null} project */
export function chooseProject(project) {
  if (!mayCancelCalls()) return;
  remember("project", project);
  reload();
}

addEventListener("beforeunload", (event) => {
  if (running.size > 0) event.preventDefault();
});
