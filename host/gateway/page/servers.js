// The Servers view: a card for each server, and a line for each that only another project has.

import { arrange, badge, fill, firstSteps, h, redraw } from "./dom.js";
import { needsAttention, serverCard, WELL } from "./server.js";
import { chooseProject } from "./session.js";
import { state } from "./state.js";

/** With more servers than this, there is a filter. */
const FEW = 5;

/** @param {State["elsewhere"]} servers */
function otherProjects(servers) {
  return [...Map.groupBy(servers, ({ project }) => project)].map(([project, own]) => {
    const lines = own.map(({ name, has_failed, changed_tools }) =>
      h(
        "li",
        { className: "facts" },
        h("strong", {}, name),
        has_failed && badge("failed", "state bad"),
        changed_tools > 0 && badge(`${changed_tools} changed`, "warn"),
      ),
    );
    const choose = h("button", { type: "button", onclick: () => chooseProject(project) }, "Choose this project");
    const title = h("div", { className: "actions apart" }, h("h2", {}, `Only in ${project}`), choose);
    return h("section", { className: "card stack" }, title, h("ul", {}, ...lines));
  });
}

/** @param {Server[]} servers */
function tally(servers) {
  const troubled = servers.filter(needsAttention).length;
  const others = WELL.map((well) => [
    servers.filter((server) => server.state === well && !needsAttention(server)).length,
    well,
  ]);
  const counts = [[troubled, troubled === 1 ? "needs attention" : "need attention"], ...others];
  return counts
    .filter(([number]) => number)
    .map((words) => words.join(" "))
    .join(", ");
}

/** @returns {View} */
export function serversView() {
  const [total, list, empty] = [h("span", { className: "quiet" }), h("ul", { className: "stack" }), h("div")];
  const elsewhere = h("div", { className: "stack" });
  const filter = h("input", {
    type: "search",
    ariaLabel: "Filter servers",
    placeholder: "Filter by name or state",
    hidden: true,
  });
  /** @type {Map<string, ReturnType<typeof serverCard>>} */
  const cards = new Map();

  function applyFilter() {
    const wanted = filter.value.trim().toLowerCase();
    for (const card of cards.values()) card.element.hidden = !card.words().includes(wanted);
  }
  filter.oninput = applyFilter;
  return {
    element: h(
      "div",
      { className: "stack" },
      h("h1", { className: "title" }, "Servers ", total),
      filter,
      list,
      empty,
      elsewhere,
    ),
    update() {
      const servers = state.servers.toSorted((a, b) => Number(needsAttention(b)) - Number(needsAttention(a)));
      arrange(
        list,
        cards,
        servers.map(({ name }) => name),
        serverCard,
      );
      for (const server of servers) cards.get(server.name)?.update(server);
      filter.hidden = servers.length <= FEW && !filter.value;
      applyFilter();
      fill(total, tally(servers));
      const isNew = servers.length === 0 && state.warnings.length === 0 && state.elsewhere.length === 0;
      redraw(empty, isNew, () => [isNew && firstSteps(state)]);
      redraw(elsewhere, state.elsewhere, () => otherProjects(state.elsewhere));
    },
    async tick() {
      await Promise.all([...cards.values()].map((card) => card.tick()));
    },
  };
}
