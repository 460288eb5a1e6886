// The Pending view: the calls that wait for a person's yes.

import { ask, markStale } from "./api.js";
import { action, arrange, badge, blank, fill, h, notice, redraw, textBox } from "./dom.js";
import { state } from "./state.js";

const ABOUT = "A call that needs a yes waits here when its client cannot ask you. It expires after ten minutes.";

/**
 * It stays in its place once it is answered, so that no other card slides under the pointer.
 * @param {PendingCall} call
 * @param {Fault | null} refusal
 */
function card({ id, server, tool, user, client, project, time, arguments: given, needs_owner }, refusal) {
  const shown = given.replace(` \`mcpo-tools pending ${id}\` prints all of them.`, "");
  const [report, text] = [h("div"), Object.assign(textBox("Arguments", shown), { className: "log" })];
  const actions = h("div", { className: "actions" });
  /** @param {boolean} allowed */
  const decide = (allowed) => async () => {
    await ask("decide", { id, allowed }).finally(markStale);
    finish(
      allowed ? "Allowed. It runs once: now if its client still waits, or else when that sends it again." : "Denied.",
    );
  };
  /** @param {string} words */
  const finish = (words) => fill(actions, h("p", { className: "quiet", role: "status" }, words));
  const allow = action("Allow", report, decide(true));
  allow.className = "primary";
  const whole = action("Show all arguments", report, async () => {
    fill(text, (await ask("pending", { id })).calls[0]?.arguments ?? shown);
  });
  const isCut = shown !== given;
  const waitsForOwner = needs_owner && state.person !== null;
  const allowing = waitsForOwner ? h("p", { className: "quiet" }, "The gateway's owner has to allow this.") : allow;
  fill(actions, !refusal && allowing, !refusal && action("Deny", report, decide(false)), isCut && whole);
  const caller = [
    `with ${client ?? "a program"}`,
    project && `in ${project}`,
    `at ${new Date(time).toLocaleTimeString()}`,
  ];
  const facts = h(
    "div",
    { className: "facts" },
    h("h2", {}, tool),
    h("bdi", {}, server),
    badge(user, "accent"),
    h("span", {}, caller.filter(Boolean).join(" ")),
  );
  return {
    element: h("li", { className: "card stack" }, facts, text, actions, report),
    expire: () => actions.querySelector("button") && finish("It waits no more."),
  };
}

/** @returns {View} */
export function pendingView() {
  const [warning, list, empty] = [h("div"), h("ul", { className: "stack" }), h("div")];
  /** @type {Map<string, ReturnType<typeof card>>} */
  const cards = new Map();
  return {
    element: h("div", { className: "stack" }, h("h1", {}, "Pending"), warning, list, empty),
    show() {
      cards.clear();
      fill(list);
    },
    async tick() {
      const { calls, refusal } = await ask("pending");
      const waiting = new Map(calls.map((call) => [call.id, call]));
      const ids = [...new Set([...cards.keys(), ...waiting.keys()])];
      arrange(list, cards, ids, (id) => card(/** @type {PendingCall} */ (waiting.get(id)), refusal));
      for (const [id, shown] of cards) if (!waiting.has(id)) shown.expire();
      redraw(warning, [refusal, calls.length > 0], () => [refusal && calls.length > 0 && notice(refusal, "warn")]);
      redraw(empty, ids.length, () => [ids.length === 0 && blank("No call waits", h("p", {}, ABOUT))]);
    },
  };
}
