// The Activity view: the gateway's history of calls from any client, with a filter.

import { ask, markStale } from "./api.js";
import { drawCharts } from "./chart.js";
import { badge, blank, count, h, redraw } from "./dom.js";
import { duration, statusBadge } from "./result.js";

const ABOUT = "This shows the calls through this gateway, from any client. Arguments and results are not kept.";
/** Reading a long history takes the gateway some time, so the pause after it is this many times as long. */
const PAUSE_FACTOR = 10;
/** @type {Record<Call["outcome"], string>} */
const OUTCOMES = {
  ok: "ok",
  failed: "failed",
  waiting: "needed a yes",
  declined: "declined",
  cancelled: "cancelled",
  running: "running",
};

/** @param {string} time */
const dateAndTime = (time) =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium", hour12: false });

/** @param {Call} call */
function row({ user, server, tool, time, outcome, status, duration_ms, message, project }) {
  const hasRun = status !== null && ["ok", "failed"].includes(outcome);
  const cells = [
    h("time", { dateTime: time }, dateAndTime(time)),
    h(
      "span",
      { className: "facts", title: project ?? "" },
      h("strong", {}, tool),
      h("bdi", {}, server),
      user !== "owner" && badge(user),
    ),
    hasRun
      ? statusBadge(status, outcome === "failed")
      : badge(OUTCOMES[outcome], outcome === "running" ? "accent" : ""),
    duration(duration_ms / 1000),
    message,
  ];
  return h("tr", {}, ...cells.map((cell) => h("td", {}, cell)));
}

/** @param {Answers["activity"]} history */
function draw({ calls, total, is_cut, span, charts, servers }) {
  if (span === null) return [servers.length > 0 ? blank("No call matches") : blank("No calls yet", h("p", {}, ABOUT))];
  const head = h(
    "tr",
    {},
    ...["Time", "Tool", "Outcome", "Duration", "Reason"].map((title) => h("th", { scope: "col" }, title)),
  );
  const period = `${count(total, "call")} from ${dateAndTime(span[0])} to ${dateAndTime(span[1])}.`;
  const limits = [
    is_cut && "Older ones are not counted.",
    calls.length < total && `The table has the latest ${calls.length}.`,
  ];
  return [
    h("p", { className: "quiet" }, [period, ...limits].filter(Boolean).join(" ")),
    h("ul", { className: "card stack", ariaLabel: "By server" }, ...drawCharts(charts)),
    h("div", { className: "card flush" }, h("table", {}, h("thead", {}, head), h("tbody", {}, ...calls.map(row)))),
  ];
}

/**
 * @param {string} label
 * @param {string} any
 */
function filterBy(label, any) {
  const select = h("select", { ariaLabel: label });
  return {
    select,
    /** @param {string[][]} choices Each has a value and its words. */
    offer(choices) {
      const chosen = select.value;
      redraw(select, choices, () =>
        [["", any], ...choices].map(([value, words]) => new Option(words, value, false, value === chosen)),
      );
    },
  };
}

/** @returns {View} */
export function activityView() {
  const content = h("div", { className: "stack" });
  const [server, user, outcome] = [
    filterBy("Server", "All servers"),
    filterBy("Person", "Everyone"),
    filterBy("Outcome", "Any outcome"),
  ];
  const filters = h("search", { className: "row filters" }, server.select, user.select, outcome.select);
  const filter = () => ({
    server: server.select.value || null,
    user: user.select.value || null,
    outcome: outcome.select.value || null,
  });
  let dueAt = 0;
  outcome.offer(Object.entries(OUTCOMES));
  filters.onchange = () => {
    dueAt = 0;
    markStale();
  };
  return {
    element: h("div", { className: "stack" }, h("h1", {}, "Activity"), filters, content),
    async tick() {
      const [began, asked] = [performance.now(), filter()];
      if (began < dueAt) return;
      const history = await ask("activity", asked);
      if (JSON.stringify(asked) !== JSON.stringify(filter())) return;
      dueAt = began + (performance.now() - began) * PAUSE_FACTOR;
      server.offer(history.servers.map((name) => [name, name]));
      user.offer(history.users.map((name) => [name, name]));
      user.select.hidden = history.users.length < 2;
      redraw(content, history, () => draw(history));
    },
  };
}
