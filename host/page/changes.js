// The Changes view: how tools differ from what was approved.

import { ask, markStale } from "./api.js";
import { action, arrange, badge, blank, count, fill, h, notice, redraw } from "./dom.js";

/** @type {Record<string, "ins" | "del" | undefined>} */
const TAGS = { added: "ins", removed: "del" };

/** @param {ToolDiff} diff */
function toolDiff({ tool, is_new, lines }) {
  const box = h("pre", { className: "diff", tabIndex: 0 });
  for (const { kind, text } of lines) box.append(h(TAGS[kind] ?? "span", { className: kind }, text));
  return [h("div", { className: "facts" }, h("h3", {}, tool), badge(is_new ? "new" : "changed", "warn")), box];
}

/** @param {string} server */
function serverChanges(server) {
  const [diffs, report] = [h("div", { className: "stack" }), h("div")];

  /** @param {Answers["changes"]} changes */
  function draw({ tools, digest, refusal }) {
    const approve = action(`Approve ${count(tools.length, "change")}`, report, () =>
      ask("approve", { server, digest }).finally(markStale),
    );
    approve.className = "primary";
    return [
      ...tools.flatMap(toolDiff),
      refusal ? notice(refusal, "warn") : h("div", { className: "actions" }, approve),
    ];
  }

  return {
    element: h("section", { className: "card stack" }, h("h2", {}, server), diffs, report),
    load: () =>
      ask("changes", { server }).then(
        (changes) => redraw(diffs, changes, () => draw(changes)),
        (fault) => fill(report, notice(fault)),
      ),
  };
}

/** @returns {View} */
export function changesView() {
  const [list, empty] = [h("div", { className: "stack" }), h("div")];
  const about =
    "A tool's description is an instruction to your agent. When a server changes one, the difference shows here.";
  /** @type {Map<string, ReturnType<typeof serverChanges>>} */
  const sections = new Map();
  return {
    element: h("div", { className: "stack" }, h("h1", {}, "Changes"), list, empty),
    update(servers) {
      const names = servers.filter((server) => server.changed_tools).map(({ name }) => name);
      arrange(list, sections, names, serverChanges);
      for (const section of sections.values()) section.load();
      redraw(empty, names.length, () => [names.length === 0 && blank("No tool has changed", h("p", {}, about))]);
    },
  };
}
