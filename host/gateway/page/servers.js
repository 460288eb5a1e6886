// The Servers view: each one's state, why it is down, its log, and restarting and signing in.

import { ask, markStale } from "./api.js";
import { action, address, arrange, badge, count, fill, firstSteps, framed, h, notice, redraw } from "./dom.js";
import { logBox } from "./log.js";
import { state } from "./state.js";

/** With more servers than this, there is a filter. */
const FEW = 5;
const WELL = ["ready", "starting", "idle", "disabled"];

/** @param {Server} server */
const needsAttention = (server) => !WELL.includes(server.state) || Boolean(server.changed_tools);

/** @type {Record<string, string>} */
const TONES = {
  ready: "good",
  starting: "warn",
  needs_login: "warn",
  failed: "bad",
  unreachable: "bad",
  unknown: "bad",
};

/** @param {Server} server */
function facts({ state, tool_count, confined, changed_tools, per }) {
  return [
    badge(
      state === "needs_login" ? "needs sign-in" : state === "unknown" ? "not running" : state.replace("_", " "),
      `state ${TONES[state] ?? ""}`,
    ),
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
 * @param {string} page Where the person signs in. The gateway has checked that it is a web address.
 * @param {HTMLElement} report
 */
function signingIn(page, report) {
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
      action("Finish", report, () => ask("paste", { redirect: redirect.value })),
    ),
  );
}

/** @param {Answers["server"]["denials"]} denials */
const refusals = (denials) =>
  denials.length > 0 &&
  framed(
    "warn",
    h("p", {}, "Its confinement has refused it these in the last hour:"),
    h("ul", {}, ...denials.map(({ key, target }) => h("li", {}, `${key}: `, h("code", {}, target)))),
  );

/** @param {string} name */
function serverCard(name) {
  const [summary, reason, report, login, denied] = [
    h("div", { className: "facts" }),
    h("div"),
    h("div"),
    h("div"),
    h("div"),
  ];
  const [instances, log] = [h("ul", { className: "quiet", ariaLabel: "Instances" }), logBox(name)];
  const restart = action("Restart", report, () => ask("restart", { server: name }).then(markStale));
  const signIn = action("Sign in", report, async () => {
    const { address: page } = await ask("sign_in", { server: name });
    fill(login, signingIn(page, report));
    open(page, "_blank", "noreferrer");
  });
  signIn.className = "primary";
  /** @type {Server} */
  let server = { name, state: "" };

  async function loadDetails() {
    const form = login.firstChild;
    const isWanted = !log.element.hidden || server.confined || !WELL.includes(server.state);
    const details = isWanted ? await ask("server", { server: name }).catch(() => null) : null;
    const message =
      server.state === "needs_login"
        ? details?.sign_in_failure
        : !WELL.includes(server.state) && (details?.reason ?? server.openapi_error);
    // The link of a sign-in that has failed leads nowhere.
    if (details?.sign_in_failure) form?.remove();
    redraw(reason, message || null, () => [message && notice({ message })]);
    redraw(denied, details?.denials ?? [], () => [refusals(details?.denials ?? [])]);
    if (details) log.update(details);
  }

  log.button.onclick = () => {
    log.show(Boolean(log.element.hidden));
    loadDetails();
  };
  const title = h("h2", {}, h("a", { href: address({ view: "tools", server: name }) }, name));
  const top = h(
    "div",
    { className: "server" },
    title,
    summary,
    h("div", { className: "actions" }, signIn, log.button, restart),
  );
  return {
    element: h("li", { className: "card stack" }, top, instances, reason, denied, report, login, log.element),
    /** @param {Server} latest */
    update(latest) {
      const isOwners = state.person === null && latest.state !== "unknown";
      if (isOwners && latest.state === "failed" && server.state !== "failed") log.show(true);
      if (latest.state !== "needs_login") fill(login);
      server = latest;
      signIn.hidden = latest.state !== "needs_login";
      log.button.hidden = !isOwners;
      restart.hidden = !isOwners || latest.state === "disabled";
      redraw(summary, latest, () => facts(latest));
      const running = latest.instances ?? [];
      redraw(instances, running, () => running.map(({ label, state }) => h("li", {}, `${label}: ${state}`)));
      loadDetails();
    },
    /** A log grows, and a sign-in can fail, with no change of state. */
    tick: () => (!log.element.hidden || login.hasChildNodes()) && loadDetails(),
  };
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
    for (const { name, state: condition } of state.servers) {
      const card = cards.get(name);
      if (card) card.element.hidden = !`${name} ${condition}`.toLowerCase().includes(wanted);
    }
  }
  filter.oninput = applyFilter;
  return {
    element: h("div", { className: "stack" }, h("h1", { className: "title" }, "Servers ", total), filter, list, empty),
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
      const isNew = servers.length === 0 && state.warnings.length === 0;
      redraw(empty, isNew, () => [isNew && firstSteps()]);
    },
    async tick() {
      await Promise.all([...cards.values()].map((card) => card.tick()));
    },
  };
}
