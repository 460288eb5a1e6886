// The frame around the views: signing in, the tabs, and keeping up with the gateway.

import { activityView } from "./activity.js";
import { ask, enter, gateway, hasSecret, keepSecret } from "./api.js";
import { changesView } from "./changes.js";
import { credentialsView } from "./credentials.js";
import { address, badge, fill, h, notice, prose, redraw } from "./dom.js";
import { pendingView } from "./pending.js";
import { serversView } from "./servers.js";
import { toolsView } from "./tools.js";

const TICK_MS = 1000;
/** Listing the servers pings the remote ones, so it waits for a change of state, or for this long. */
const LISTING_MS = 10_000;

const [changeCount, pendingCount] = [h("span"), h("span")];
const tabs = [
  { name: "servers", label: "Servers", view: serversView() },
  { name: "tools", label: "Tools", view: toolsView() },
  { name: "pending", label: "Pending", view: pendingView(), mark: pendingCount },
  { name: "changes", label: "Changes", view: changesView(), mark: changeCount },
  { name: "activity", label: "Activity", view: activityView() },
  { name: "credentials", label: "Credentials", view: credentialsView() },
].map((tab) => ({ ...tab, link: h("a", { href: address({ view: tab.name }) }, tab.label, tab.mark) }));

const nav = h("nav", { ariaLabel: "Views", hidden: true }, ...tabs.map((tab) => tab.link));
const trouble = h("div", { className: "trouble" });
const main = h("main");

/** @type {View | null} */
let view = null;
let listed = { pulse: "", at: 0 };
let isRefreshing = false;

/** @param {string} complaint */
function askForKey(complaint = "") {
  view = null;
  nav.hidden = true;
  // A header can hold nothing else.
  const key = h("input", { type: "password", required: true, autocomplete: "off", pattern: "[ -~]+" });
  const form = h(
    "form",
    { className: "card lock" },
    h("h1", {}, "Sign in to the gateway"),
    prose("Run `mcpo-tools open` in a terminal, or enter the key that `mcpo-tools key` prints."),
    complaint && notice({ message: complaint }),
    h("label", {}, "API key", key),
    h("button", { className: "primary" }, "Sign in"),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    keepSecret(key.value.trim());
    navigate();
  };
  fill(main, form);
  key.focus();
}

async function navigate() {
  const place = new URLSearchParams(location.hash.slice(1));
  const ticket = place.get("ticket");
  if (ticket !== null) {
    place.delete("ticket");
    history.replaceState(null, "", `#${place}`);
    if (!(await enter(ticket)) && !hasSecret()) return askForKey("That address has been used, or is too old.");
  }
  if (!hasSecret()) return askForKey();
  const tab = tabs.find(({ name }) => name === place.get("view")) ?? tabs[0];
  for (const { link } of tabs) link.ariaCurrent = link === tab.link ? "page" : null;
  document.title = `${tab.label} · mcpo-tools`;
  nav.hidden = false;
  if (view !== tab.view) {
    view = tab.view;
    fill(main, view.element);
    listed.at = 0;
  }
  tab.view.show?.(place);
  refresh();
}

async function listServers() {
  const { pulse, pending, person } = await ask("pulse");
  document.body.classList.toggle("named", person !== null);
  for (const { name, link } of tabs) link.hidden = name === (person === null ? "credentials" : "changes");
  redraw(pendingCount, pending, () => [pending > 0 && badge(String(pending), "warn")]);
  if (pulse === listed.pulse && Date.now() - listed.at < LISTING_MS) return;
  listed = { pulse, at: Date.now() };
  const { servers } = await ask("servers").catch((fault) => {
    listed.at = 0;
    throw fault;
  });
  const changed = servers.reduce((sum, server) => sum + (server.changed_tools ?? 0), 0);
  fill(changeCount, changed > 0 && badge(String(changed), "warn"));
  view?.update?.(servers);
}

async function refresh() {
  if (isRefreshing || !view || document.hidden) return;
  isRefreshing = true;
  const fault = await Promise.all([listServers(), view.tick?.()]).then(
    () => null,
    (fault) => view && fault,
  );
  redraw(trouble, fault?.message ?? null, () => [fault && notice(fault)]);
  isRefreshing = false;
}

gateway.addEventListener("locked", () =>
  askForKey("The gateway refuses that key, or has restarted since you signed in."),
);
gateway.addEventListener("stale", () => {
  listed.at = 0;
  refresh();
});
addEventListener("hashchange", navigate);
setInterval(refresh, TICK_MS);

const brand = h("span", { className: "brand" }, h("img", { src: "@page/icon.svg", alt: "" }), "mcpo-tools");
fill(document.body, h("header", {}, brand, nav), trouble, main);
navigate();
