// The Activity view: the gateway's recent calls, from any client.

import { ask } from "./api.js";
import { badge, blank, h, redraw } from "./dom.js";
import { duration, statusBadge } from "./result.js";

const ABOUT = "The last 200 calls through this gateway, from any client. Arguments and results are not kept.";

/** @param {Call} call */
function row({ user, server, tool, time, outcome, status, duration_ms }) {
  const when = new Date(time);
  const ending =
    status === null ? badge(outcome, outcome === "running" ? "accent" : "") : statusBadge(status, outcome !== "ok");
  const cells = [
    h("time", { dateTime: time, title: when.toLocaleString() }, when.toLocaleTimeString([], { hour12: false })),
    h("span", { className: "facts" }, h("strong", {}, tool), h("bdi", {}, server), user !== "owner" && badge(user)),
    ending,
    duration(duration_ms / 1000),
  ];
  return h("tr", {}, ...cells.map((cell) => h("td", {}, cell)));
}

/** @param {Call[]} calls */
function table(calls) {
  const head = h("tr", {}, ...["Time", "Tool", "Status", "Duration"].map((title) => h("th", { scope: "col" }, title)));
  return h("div", { className: "card flush" }, h("table", {}, h("thead", {}, head), h("tbody", {}, ...calls.map(row))));
}

/** @returns {View} */
export function activityView() {
  const content = h("div", { className: "stack" });
  return {
    element: h("div", { className: "stack" }, h("h1", {}, "Activity"), content),
    async tick() {
      const { calls } = await ask("activity");
      const about = h("p", { className: "quiet" }, ABOUT);
      redraw(content, calls, () => (calls.length > 0 ? [about, table(calls)] : [blank("No calls yet", about)]));
    },
  };
}
