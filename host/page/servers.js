// The Servers view: each one's state, why it is down, its log, and restarting and signing in.

import { ask, markStale } from "./api.js";
import { action, address, arrange, badge, count, fill, firstSteps, h, notice, redraw } from "./dom.js";

/** @type {Record<string, string>} */
const TONES = { ready: "good", starting: "warn", needs_login: "warn", failed: "bad", unreachable: "bad" };

/** @param {Server} server */
function facts({ state, tool_count, confined, changed_tools, per }) {
  return [
    badge(state === "needs_login" ? "needs sign-in" : state.replace("_", " "), `state ${TONES[state] ?? ""}`),
    tool_count !== undefined && h("span", {}, count(tool_count, "tool")),
    per !== undefined && badge(`per ${per}`, "accent"),
    confined
      ? badge("confined", "accent")
      : h("span", {}, confined === false ? "cannot be confined here" : "not confined"),
    changed_tools !== undefined &&
      h("a", { href: address({ view: "changes" }) }, badge(`${changed_tools} changed`, "warn")),
  ];
}

/**
 * @param {string} server
 * @param {string} page Where the person signs in. The gateway has checked that it is a web address.
 * @param {HTMLElement} report
 */
function signingIn(server, page, report) {
  const redirect = h("input", { autocomplete: "off" });
  return h(
    "div",
    { className: "stack" },
    h(
      "p",
      {},
      h("a", { href: page, target: "_blank", rel: "noreferrer" }, `Continue at ${new URL(page).host}`),
      " to sign in.",
    ),
    h(
      "div",
      { className: "row" },
      h("label", {}, "If you end on a page that does not load, paste its address here", redirect),
      action("Finish", report, () => ask("paste", { server, redirect: redirect.value })),
    ),
  );
}

/** @param {string} server */
function serverCard(server) {
  const [summary, reason, report, login] = [h("div", { className: "facts" }), h("div"), h("div"), h("div")];
  const instances = h("ul", { className: "quiet", ariaLabel: "Instances" });
  const log = h("pre", { className: "log", tabIndex: 0, role: "group", ariaLabel: "Log", hidden: true });
  const logButton = h("button", { type: "button", ariaExpanded: "false" }, "Log");
  const restart = action("Restart", report, () => ask("restart", { server }).then(markStale));
  const signIn = action("Sign in", report, async () => {
    const { address: page } = await ask("sign_in", { server });
    fill(login, signingIn(server, page, report));
    open(page, "_blank", "noreferrer");
  });
  signIn.className = "primary";
  let state = "";

  /** @param {boolean} isOpen */
  function showLog(isOpen) {
    log.hidden = !isOpen;
    logButton.ariaExpanded = String(isOpen);
  }

  async function loadDetails() {
    const isDown = state === "failed" || state === "needs_login";
    if (log.hidden && !isDown) return redraw(reason, null, () => []);
    const details = await ask("server", { server }).catch(() => null);
    if (!details) return;
    const message = state === "failed" ? details.reason : state === "needs_login" && details.sign_in_failure;
    redraw(reason, message || null, () => [message && notice({ message })]);
    const wasAtEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
    redraw(log, details.log, () => [details.log || "Nothing has been logged."]);
    if (wasAtEnd) log.scrollTop = log.scrollHeight;
  }

  logButton.onclick = () => {
    showLog(Boolean(log.hidden));
    loadDetails();
  };
  const name = h("h2", {}, h("a", { href: address({ view: "tools", server }) }, server));
  const top = h(
    "div",
    { className: "server" },
    name,
    summary,
    h("div", { className: "actions" }, signIn, logButton, restart),
  );
  return {
    element: h("li", { className: "card stack" }, top, instances, reason, report, login, log),
    /** @param {Server} latest */
    update(latest) {
      if (latest.state === "failed" && state !== "failed") showLog(true);
      if (latest.state === "ready") fill(login);
      state = latest.state;
      signIn.hidden = state !== "needs_login";
      restart.hidden = state === "disabled";
      redraw(summary, latest, () => facts(latest));
      const running = latest.instances ?? [];
      instances.hidden = running.length === 0;
      redraw(instances, running, () => running.map(({ label, state }) => h("li", {}, `${label}: ${state}`)));
      loadDetails();
    },
    /** A sign-in can fail with no change of state. */
    tick: () => state === "needs_login" && login.hasChildNodes() && loadDetails(),
  };
}

/** @returns {View} */
export function serversView() {
  const [total, list, empty] = [h("p", { className: "quiet" }), h("ul", { className: "stack" }), h("div")];
  /** @type {Map<string, ReturnType<typeof serverCard>>} */
  const cards = new Map();
  return {
    element: h(
      "div",
      { className: "stack" },
      h("div", { className: "title" }, h("h1", {}, "Servers"), total),
      list,
      empty,
    ),
    update(servers) {
      const names = servers.map(({ name }) => name);
      const ready = servers.filter(({ state }) => state === "ready").length;
      arrange(list, cards, names, serverCard);
      for (const server of servers) cards.get(server.name)?.update(server);
      fill(total, servers.length > 0 && `${ready} of ${servers.length} ready`);
      redraw(empty, servers.length, () => [servers.length === 0 && firstSteps()]);
    },
    async tick() {
      await Promise.all([...cards.values()].map((card) => card.tick()));
    },
  };
}
