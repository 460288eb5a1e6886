// The frame around the views: signing in, the tabs, and keeping up with the gateway.

import { activityView } from "./activity.js";
import { enter, finishLogin, gateway } from "./api.js";
import { changesView } from "./changes.js";
import { credentialsView } from "./credentials.js";
import { address, badge, fill, h, isTyping, notice, redraw } from "./dom.js";
import { visitorBar } from "./header.js";
import { lockForm } from "./lock.js";
import { pendingView } from "./pending.js";
import { serversView } from "./servers.js";
import { recall, reload, remember } from "./session.js";
import { changedServers, expire, refreshState, state } from "./state.js";
import { toolsView } from "./tools.js";

const TICK_MS = 1000;
const MAX_DEPARTURES = 50;

const [changeCount, pendingCount] = [h("span"), h("span")];
const tools = toolsView();
const tabs = [
  { name: "servers", label: "Servers", view: serversView() },
  { name: "tools", label: "Tools", view: tools },
  { name: "pending", label: "Pending", view: pendingView(), mark: pendingCount },
  { name: "changes", label: "Changes", view: changesView(), mark: changeCount },
  { name: "activity", label: "Activity", view: activityView() },
  { name: "credentials", label: "Credentials", view: credentialsView() },
].map((tab) => ({ ...tab, link: h("a", { href: address({ view: tab.name }) }, tab.label, tab.mark) }));

const nav = h("nav", { ariaLabel: "Views", hidden: true }, ...tabs.map((tab) => tab.link));
const visitor = visitorBar();
const warnings = h("div", { className: "warnings stack" });
const trouble = h("div", { className: "trouble" });
const main = h("main");

/** @type {View | null} */
let view = null;
/** @type {Map<string, () => void>} How to put back the focus and scrolling of each entry of the history. */
const departures = new Map();
let entry = "";
let isRefreshing = false;

/** @param {string | null} complaint */
function askForKey(complaint) {
  const { form, key } = lockForm(complaint, navigate);
  remember("complaint", null);
  fill(main, form);
  key.focus();
}

/**
 * Signs in with what the address holds: a provider's answer, or the ticket of `mcpo-tools open`. Returns whether it did.
 * @param {URLSearchParams} given
 */
async function signInWith(given) {
  const ticket = given.get("ticket");
  if (given.has("state")) {
    history.replaceState(null, "", "#");
    history.replaceState(null, "", (await finishLogin(given)) || "#");
    return true;
  }
  if (ticket === null) return false;
  given.delete("ticket");
  history.replaceState(null, "", `#${given}`);
  if (await enter(ticket)) return true;
  throw new Error("That address has been used, or is too old.");
}

function noteDeparture() {
  const [focused, top] = [document.activeElement, scrollY];
  const boxes = [...main.querySelectorAll(".hits, pre")].map((box) => ({ box, top: box.scrollTop }));
  departures.set(entry, () => {
    if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
    for (const { box, top } of boxes) box.scrollTop = top;
    scrollTo(0, top);
  });
  for (const old of [...departures.keys()].slice(0, -MAX_DEPARTURES)) departures.delete(old);
}

async function navigate() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  noteDeparture();
  let complaint = recall("complaint");
  const isNewcomer = await signInWith(new URLSearchParams(location.hash.slice(1))).catch((fault) => {
    complaint = fault.message;
  });
  if (isNewcomer && view) return reload();
  if (recall("secret") === null) return askForKey(complaint);
  const place = new URLSearchParams(location.hash.slice(1));
  const tab = tabs.find(({ name }) => name === place.get("view")) ?? tabs[0];
  for (const { link } of tabs) link.ariaCurrent = link === tab.link ? "page" : null;
  document.title = `${tab.label} · mcpo-tools`;
  nav.hidden = false;
  if (view !== tab.view) {
    view = tab.view;
    fill(main, view.element);
    expire();
  }
  entry = history.state ?? String(Math.random());
  const restore = history.state && departures.get(entry);
  history.replaceState(entry, "");
  tab.view.show?.(place, Boolean(restore));
  if (restore) restore();
  else scrollTo(0, 0);
  refresh();
}

async function follow() {
  const wasListed = await refreshState();
  const changed = changedServers().reduce((sum, server) => sum + server.changed_tools, 0);
  visitor.update();
  for (const { name, link } of tabs) link.hidden = name === (state.person === null ? "credentials" : "changes");
  redraw(pendingCount, state.pending, () => [state.pending > 0 && badge(String(state.pending), "warn")]);
  redraw(changeCount, changed, () => [changed > 0 && badge(String(changed), "warn")]);
  redraw(warnings, state.warnings, () => state.warnings.map((message) => notice({ message }, "warn")));
  if (wasListed) view?.update?.();
}

async function refresh() {
  if (isRefreshing || !view || document.hidden) return;
  isRefreshing = true;
  const fault = await Promise.all([follow(), view.tick?.()]).then(
    () => null,
    (fault) => view && fault,
  );
  redraw(trouble, fault?.message ?? null, () => [fault && notice(fault)]);
  isRefreshing = false;
}

gateway.addEventListener("stale", () => {
  expire();
  refresh();
});
addEventListener("hashchange", navigate);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || !view || isTyping() || document.querySelector("dialog"))
    return;
  event.preventDefault();
  if (view !== tools) history.pushState(null, "", address({ view: "tools" }));
  navigate().then(tools.focusSearch);
});
history.scrollRestoration = "manual";
setInterval(refresh, TICK_MS);

const brand = h("span", { className: "brand" }, h("img", { src: "@page/icon.svg", alt: "" }), "mcpo-tools");
fill(document.body, h("header", {}, brand, nav, visitor.element), warnings, trouble, main);
navigate();
