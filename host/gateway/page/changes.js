// The Changes view: how tools differ from what was approved. No diff changes or moves while it is being read.

import { ask, markStale } from "./api.js";
import { action, arrange, badge, blank, count, fill, h, notice, redraw, textBox } from "./dom.js";
import { changedServers } from "./state.js";

const ABOUT =
  "A tool's description is an instruction to your agent. When a server changes one, the difference shows here.";
/** @type {Record<string, "ins" | "del" | undefined>} */
const TAGS = { added: "ins", removed: "del" };

/** @param {ToolDiff} diff */
function toolDiff({ tool, is_new, seen_at, lines }) {
  const box = Object.assign(textBox("Difference"), { className: "diff" });
  for (const { kind, parts } of lines) {
    const words = parts.map(({ text, is_marked }) => (is_marked ? h("mark", {}, text) : text));
    box.append(h(TAGS[kind] ?? "span", { className: kind }, ...words));
  }
  return [
    h(
      "div",
      { className: "facts" },
      h("h3", {}, tool),
      badge(is_new ? "new" : "changed", "warn"),
      h("bdi", {}, seen_at),
    ),
    box,
  ];
}

/** @param {string} key The server's name, and the other project whose own server it is, as JSON. */
function serverChanges(key) {
  const [server, project] = JSON.parse(key);
  const subject = project === null ? { server } : { server, project };
  const [diffs, actions, report] = [h("div", { className: "stack" }), h("div", { className: "actions" }), h("div")];
  const showLatest = action("Show the new changes", report, () => ask("changes", subject).then(draw));
  const outdated = h(
    "div",
    { className: "actions", hidden: true },
    notice({ message: "This is out of date." }, "warn"),
    showLatest,
  );
  const failure = h("div");
  let [shown, isOver] = ["", false];

  /** @param {string} words */
  const settle = (words) => fill(actions, h("p", { className: "quiet settled", role: "status" }, words));

  /** @param {Answers["changes"]} changes */
  function draw({ tools, digest, refusal }) {
    const approve = action(`Approve ${count(tools.length, "change")}`, report, async () => {
      try {
        await ask("approve", { ...subject, digest });
        settle("Approved.");
      } catch (fault) {
        draw(await ask("changes", subject));
        throw fault;
      } finally {
        markStale();
      }
    });
    approve.className = "primary";
    [shown, isOver, outdated.hidden] = [digest, tools.length === 0, true];
    fill(diffs, ...tools.flatMap(toolDiff));
    if (isOver) settle("Nothing here waits for approval any more.");
    else fill(actions, refusal ? notice(refusal, "warn") : approve);
  }

  /** @param {Answers["changes"]} latest */
  function compare(latest) {
    fill(failure);
    // A change that was undone may be made again.
    if (!shown || (isOver && latest.tools.length > 0)) return draw(latest);
    isOver = latest.tools.length === 0;
    outdated.hidden = latest.digest === shown || latest.tools.length === 0;
    if (latest.tools.length === 0 && actions.querySelector("button"))
      settle("Nothing here waits for approval any more.");
  }

  return {
    element: h("section", { className: "card stack" }, h("h2", {}, server), diffs, actions, outdated, report, failure),
    load: () => ask("changes", subject).then(compare, (fault) => fill(failure, notice(fault))),
  };
}

/** @returns {View} */
export function changesView() {
  const [list, empty] = [h("div", { className: "stack" }), h("div")];
  /** @type {Map<string, ReturnType<typeof serverChanges>>} */
  const sections = new Map();
  return {
    element: h("div", { className: "stack" }, h("h1", {}, "Changes"), list, empty),
    show() {
      sections.clear();
      fill(list);
    },
    update() {
      const names = changedServers().map(({ name, project }) => JSON.stringify([name, project]));
      arrange(list, sections, [...new Set([...sections.keys(), ...names])], serverChanges);
      for (const section of sections.values()) section.load();
      redraw(empty, names.length, () => [names.length === 0 && blank("No tool has changed", h("p", {}, ABOUT))]);
    },
  };
}
