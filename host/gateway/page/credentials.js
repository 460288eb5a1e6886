// The Credentials view: the secrets that servers want of the person who has signed in.

import { ask, markStale } from "./api.js";
import { action, arrange, badge, blank, fill, h, lineForm, redraw } from "./dom.js";

const ABOUT = "Only your own calls use these. A value is never shown again. To sign in to a server, go to Servers.";

/** @param {string} name */
function secretCard(name) {
  const [facts, report] = [h("div", { className: "facts" }), h("div")];
  const value = h("input", { type: "password", autocomplete: "off" });
  const save = action("Save", report, async () => {
    await ask("set_secret", { name, value: value.value }).finally(markStale);
    value.value = "";
    report.append(h("p", { className: "quiet", role: "status" }, "Saved."));
  });
  const remove = action("Remove", report, async () => {
    await ask("remove_secret", { name }).finally(markStale);
    fill(report, h("p", { className: "quiet", role: "status" }, "Removed."));
  });
  const row = lineForm(h("label", {}, `Your ${name}`, value), save, remove);
  value.oninput = () => fill(report);
  return {
    element: h("li", { className: "card stack" }, facts, row, report),
    /** @param {Answers["secrets"]["secrets"]} uses */
    update(uses) {
      remove.hidden = !uses[0].is_set;
      redraw(facts, uses, () => [
        h("h2", {}, name),
        uses[0].is_set ? badge("set", "good") : badge("missing", "warn"),
        h("span", {}, `for ${uses.map(({ server }) => server).join(", ")}`),
      ]);
    },
  };
}

/** @returns {View} */
export function credentialsView() {
  const [list, empty] = [h("ul", { className: "stack" }), h("div")];
  /** @type {Map<string, ReturnType<typeof secretCard>>} */
  const cards = new Map();
  return {
    element: h(
      "div",
      { className: "stack" },
      h("h1", {}, "Credentials"),
      h("p", { className: "quiet" }, ABOUT),
      list,
      empty,
    ),
    async tick() {
      const { secrets } = await ask("secrets");
      arrange(list, cards, [...new Set(secrets.map(({ name }) => name))], secretCard);
      for (const [name, card] of cards) card.update(secrets.filter((secret) => secret.name === name));
      redraw(empty, cards.size, () => [cards.size === 0 && blank("No server wants a secret from you")]);
    },
  };
}
