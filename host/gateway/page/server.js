// One server's card: its state, why it is down, its log, and restarting and signing in.

import { ask, markStale } from "./api.js";
import { action, address, badge, copyable, count, fill, framed, h, lineForm, notice, prose, redraw } from "./dom.js";
import { logBox } from "./log.js";
import { state, stateInWords } from "./state.js";

export const WELL = ["ready", "starting", "idle", "disabled"];

/** @param {Server} server */
const troubledInstances = (server) => (server.instances ?? []).filter(({ state }) => !WELL.includes(state));

/** @param {Server} server */
export const needsAttention = (server) =>
  !WELL.includes(server.state) || Boolean(server.changed_tools) || troubledInstances(server).length > 0;

/** @type {Record<string, string>} */
const TONES = {
  ready: "good",
  starting: "warn",
  needs_login: "warn",
  token_refused: "bad",
  failed: "bad",
  unreachable: "bad",
  unknown: "bad",
};

/**
 * A server is idle for a visitor who has no instance of it, though those of other projects may all have failed.
 * @param {Server} server
 */
function stateBadges(server) {
  const failed = WELL.includes(server.state) ? troubledInstances(server).filter(({ state }) => state === "failed") : [];
  const isTelling = server.state !== "idle" || failed.length === 0;
  return [
    isTelling && badge(stateInWords(server.state), `state ${TONES[server.state] ?? ""}`),
    failed.length > 0 && badge(`${count(failed.length, "instance")} failed`, "state bad"),
  ];
}

/** @param {Server} server */
function facts(server) {
  const { tool_count, confined, changed_tools, per, project } = server;
  const changes = badge(`${changed_tools} changed`, "warn");
  return [
    ...stateBadges(server),
    tool_count !== undefined && h("span", {}, count(tool_count, "tool")),
    project !== undefined && badge("this project's own", "accent"),
    per !== undefined && badge(`per ${per}`, "accent"),
    confined
      ? badge("confined", "accent")
      : h("span", {}, confined === false ? "cannot be confined here" : "not confined"),
    changed_tools !== undefined &&
      (state.person === null ? h("a", { href: address({ view: "changes" }) }, changes) : changes),
  ];
}

/**
 * @param {string} page Where the person signs in. The gateway has checked that it is a web address.
 * @param {HTMLElement} report
 */
function signingIn(page, report) {
  const redirect = h("input", { autocomplete: "off" });
  const link = h("a", { href: page, target: "_blank", rel: "noreferrer" }, `Continue at ${new URL(page).host}`);
  return h(
    "div",
    { className: "stack" },
    h("p", {}, link, " to sign in."),
    lineForm(
      h("label", {}, "If you end on a page that does not load, paste its address here", redirect),
      action("Finish", report, () => ask("paste", { redirect: redirect.value }).then(markStale)),
    ),
  );
}

/** @param {Answers["server"]["refusals"]} refused */
const refusals = (refused) =>
  refused &&
  framed(
    "warn stack",
    h("p", {}, "Its confinement has refused it these in the last hour. If it should have one, run that command."),
    ...refused.flatMap(({ key, target, command }) => [
      h("div", {}, `${key}: `, h("code", {}, target)),
      copyable(command),
    ]),
  );

/** @param {string[]} secrets */
function refusedToken(secrets) {
  const place =
    state.person === null
      ? prose(secrets.map((name) => `\`mcpo-tools secret set ${name}\` replaces it.`).join(" "))
      : h("p", {}, "You can replace it under ", h("a", { href: address({ view: "credentials" }) }, "Credentials"), ".");
  return framed("bad", h("p", {}, `The server refuses the token in the secret ${secrets.join(" or ")}.`), place);
}

/**
 * @param {Answers["server"]} details
 * @returns {Child[]}
 */
function troubles({ state: condition, reason, sign_in_failure, token_secrets = [], failures = [] }) {
  const isRefused = condition === "needs_login" || /\b40[13]\b/.test(reason ?? "");
  if (isRefused && token_secrets.length > 0) return [refusedToken(token_secrets)];
  if (condition === "needs_login") return [sign_in_failure && notice({ message: sign_in_failure })];
  if (!WELL.includes(condition)) return [reason && notice({ message: reason })];
  return failures.map(({ label, message }) => notice({ message: `${label}: ${message}` }));
}

/** @param {string} name */
export function serverCard(name) {
  const [summary, reasons] = [h("div", { className: "facts" }), h("div", { className: "stack" })];
  const [report, login, denied] = [h("div"), h("div"), h("div")];
  const [instances, log] = [h("ul", { className: "quiet", ariaLabel: "Instances" }), logBox(name)];
  const restart = action("Restart", report, () => ask("restart", { server: name }).then(markStale));
  const signOut = action("Undo sign-in", report, () => ask("sign_out", { server: name }).finally(markStale));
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
    const isWanted = !log.element.hidden || form || server.confined || needsAttention(server);
    const details = isWanted ? await ask("server", { server: name }).catch(() => null) : null;
    // The link of a sign-in that is over leads nowhere.
    if (details && !details.is_signing_in) form?.remove();
    const message = !WELL.includes(server.state) && server.openapi_error;
    const shown = details && { ...details, log: "" };
    redraw(reasons, shown ?? message, () => (details ? troubles(details) : [message && notice({ message })]));
    redraw(denied, details?.refusals ?? null, () => [refusals(details?.refusals)]);
    if (details) log.update(details);
  }

  log.button.onclick = () => {
    log.show(Boolean(log.element.hidden));
    loadDetails();
  };
  const title = h("h2", {}, h("a", { href: address({ view: "tools", server: name }) }, name));
  const actions = h("div", { className: "actions" }, signIn, signOut, log.button, restart);
  const top = h("div", { className: "server" }, title, summary, actions);
  return {
    element: h("li", { className: "card stack" }, top, instances, reasons, denied, report, login, log.element),
    /** What the filter looks through. */
    words() {
      const shown = [title, ...summary.children, ...instances.children].map((part) => part.textContent);
      return [...shown, needsAttention(server) ? "needs attention" : ""].join(" ").toLowerCase();
    },
    /** @param {Server} latest */
    update(latest) {
      const isOwners = state.person === null && latest.state !== "unknown";
      if (isOwners && latest.state === "failed" && server.state !== "failed") log.show(true);
      if (["ready", "disabled"].includes(latest.state)) fill(login);
      if (latest.state === "ready" && server.state !== "ready") fill(report);
      server = latest;
      signIn.hidden = latest.state !== "needs_login";
      signOut.hidden = !latest.is_signed_in;
      log.button.hidden = !isOwners;
      restart.hidden = !isOwners || latest.state === "disabled";
      redraw(summary, latest, () => facts(latest));
      const lines = (latest.instances ?? []).map(({ label, state }) => `${label}: ${stateInWords(state)}`);
      redraw(instances, lines, () => lines.map((line) => h("li", {}, line)));
      loadDetails();
    },
    /** A log grows, and a sign-in can fail, with no change of state. */
    tick: () => (!log.element.hidden || login.hasChildNodes()) && loadDetails(),
  };
}
