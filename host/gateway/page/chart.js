// Draws each server's calls and failures over time, and how long its calls take.

import { count, h } from "./dom.js";
import { duration } from "./result.js";

/**
 * @param {string} className
 * @param {"width" | "height"} side
 * @param {number} share
 */
function bar(className, side, share) {
  const element = h("i", { className });
  element.style[side] = `${share * 100}%`;
  return element;
}

/** @param {Count} count */
const inWords = ({ calls, failures }) => `${count(calls, "call")}, ${failures.toLocaleString("en")} failed`;

/**
 * All servers are drawn to the same scale.
 * @param {Chart[]} charts
 */
export function drawCharts(charts) {
  const busiest = Math.max(1, ...charts.map(({ periods }) => Math.max(...periods.map(({ calls }) => calls))));
  const slowest = Math.max(1, ...charts.map(({ slow_ms }) => slow_ms ?? 0));
  return charts.map(({ server, total, periods, median_ms, slow_ms }) => {
    const columns = periods.map((period) =>
      h(
        "span",
        { title: inWords(period) },
        bar("failures", "height", period.failures / busiest),
        bar("", "height", (period.calls - period.failures) / busiest),
      ),
    );
    const times = median_ms !== null &&
      slow_ms !== null && [
        h(
          "div",
          { className: "times", ariaHidden: "true" },
          bar("", "width", median_ms / slowest),
          bar("slow", "width", (slow_ms - median_ms) / slowest),
        ),
        h(
          "p",
          { className: "quiet" },
          `Half within ${duration(median_ms / 1000)}, 95% within ${duration(slow_ms / 1000)}`,
        ),
      ];
    return h(
      "li",
      { className: "chart" },
      h("strong", {}, server),
      h(
        "div",
        {},
        h("div", { className: "periods", ariaHidden: "true" }, ...columns),
        h("p", { className: "quiet" }, inWords(total)),
      ),
      h("div", {}, ...(times || [])),
    );
  });
}
