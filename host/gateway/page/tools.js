// The Tools view: the agent's own search, beside the tool that is chosen.

import { ask } from "./api.js";
import { address, blank, count, fill, firstSteps, h, isTyping, notice, redraw } from "./dom.js";
import { state, stateInWords } from "./state.js";
import { marks, toolPane } from "./tool.js";

const TYPING_MS = 150;
/** How many tools keep their values and results while others are open. */
const MAX_PANES = 30;
/** The most hits of a search, and the most tools of a list. */
const [SEARCH_LIMIT, LIST_LIMIT] = [20, 300];

/**
 * @param {Hit} hit
 * @param {boolean} namesServer
 */
function hitItem(hit, namesServer) {
  return h(
    "li",
    {},
    h(
      "a",
      { href: address({ view: "tools", server: hit.server, tool: hit.tool }) },
      h(
        "span",
        { className: "facts" },
        h("strong", {}, hit.tool),
        namesServer && h("bdi", {}, hit.server),
        ...marks(hit),
      ),
      h("span", { className: "clipped quiet" }, hit.description),
    ),
  );
}

/** @param {string} server Its name, and then its state in brackets. */
const inWords = (server) => server.replace(/(?<=\()\w+(?=\)$)/, stateInWords);

/**
 * A server that is down has no tools to list, and its card says more than the search's error does.
 * @param {string} name
 */
function whyDown(name) {
  const down = state.servers.find(
    (server) => server.name === name && ["failed", "needs_login", "token_refused"].includes(server.state),
  );
  const link = h("a", { href: address({ view: "servers" }) }, "Servers");
  return down && h("p", {}, `Not searched: ${name} (${stateInWords(down.state)}). See `, link, ".");
}

/** @returns {View & { focusSearch(): void }} */
export function toolsView() {
  const query = h("input", { type: "search", ariaLabel: "Search tools", placeholder: "Describe a task (press /)" });
  const filter = h("select", { ariaLabel: "Server" });
  const [status, hits] = [h("div", { className: "quiet", role: "status" }), h("ul", { className: "hits" })];
  const pane = h("div", { className: "pane" });
  const finder = h(
    "div",
    { className: "finder stack" },
    h("search", { className: "row" }, query, filter),
    status,
    hits,
  );
  const columns = h("div", { className: "columns" }, finder, pane);
  const empty = h("div");
  let [server, chosen, searches, timer] = ["", "", 0, 0];
  /** @type {Map<string, ReturnType<typeof toolPane>>} By address, the latest last. */
  const panes = new Map();

  /** @type {(owner: string, tool: string) => ReturnType<typeof toolPane>} */
  function paneOf(owner, tool) {
    const found = panes.get(chosen) ?? toolPane(owner, tool);
    panes.delete(chosen);
    panes.set(chosen, found);
    for (const [key, old] of [...panes].slice(0, -MAX_PANES)) if (!old.isRunning()) panes.delete(key);
    return found;
  }

  function markChosen() {
    for (const link of hits.querySelectorAll("a"))
      link.ariaCurrent = link.getAttribute("href") === chosen ? "true" : null;
  }

  function drawFilter() {
    const names = state.servers.map(({ name }) => name);
    const choices = server && !names.includes(server) ? [...names, server] : names;
    redraw(filter, choices, () => [new Option("All servers", ""), ...choices.map((name) => new Option(name, name))]);
    filter.value = server;
  }

  async function search() {
    const turn = ++searches;
    const limit = query.value.trim() ? SEARCH_LIMIT : LIST_LIMIT;
    const found = await ask("search", { query: query.value, server: server || null, limit }).catch(notice);
    if (turn !== searches) return;
    const results = found instanceof Node ? [] : found.results;
    // A signature is not shown, and changes once its tool has run.
    redraw(hits, [results.map((hit) => ({ ...hit, signature: "" })), server], () =>
      results.map((hit) => hitItem(hit, !server)),
    );
    markChosen();
    if (found instanceof Node) return void fill(status, whyDown(server) ?? found);
    const shown = results.length < found.total ? `The first ${results.length} of ` : "";
    const missing = found.unavailable?.length ? ` Not searched: ${found.unavailable.map(inWords).join(", ")}.` : "";
    fill(status, (found.total ? `${shown}${count(found.total, "tool")}.` : "No tool matches.") + missing);
  }

  query.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(search, TYPING_MS);
  };
  // On a narrow screen the list can stand in front of the chosen tool, whose address would then not change.
  hits.onclick = ({ target }) => {
    if (target instanceof Element && target.closest("a[aria-current]")) {
      columns.classList.add("chosen");
      panes.get(chosen)?.heading.focus();
    }
  };
  filter.onchange = () => {
    location.hash = address({ view: "tools", server: filter.value });
  };
  return {
    element: h("div", { className: "stack" }, h("h1", {}, "Tools"), columns, empty),
    focusSearch() {
      columns.classList.remove("chosen");
      query.focus();
    },
    show(place, isReturn) {
      const [owner, tool] = [place.get("server") ?? "", place.get("tool")];
      // Choosing a tool leaves the list as it is.
      if (tool === null && owner !== server) {
        server = owner;
        drawFilter();
        search();
      }
      chosen = tool === null ? "" : address({ view: "tools", server: owner, tool });
      columns.classList.toggle("chosen", tool !== null);
      const back = h("a", { className: "back", href: address({ view: "tools", server }) }, "← Back to the list");
      const invitation = blank("Choose a tool", h("p", {}, "You will see what it takes, and can try it."));
      const [open, focused] = [tool === null ? null : paneOf(owner, tool), document.activeElement];
      redraw(pane, chosen, () => (open ? [back, open.element] : [invitation]));
      markChosen();
      open?.load().then(() => {
        const isUndisturbed = [focused, document.body].includes(document.activeElement) && !isTyping();
        if (isUndisturbed && !isReturn) open.heading.focus({ preventScroll: true });
      });
    },
    update() {
      const { servers } = state;
      panes.get(chosen)?.load();
      columns.hidden = servers.length === 0;
      redraw(empty, [servers.length, state.elsewhere.length], () => [servers.length === 0 && firstSteps(state)]);
      drawFilter();
      search();
    },
  };
}
