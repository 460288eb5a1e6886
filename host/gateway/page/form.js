// A form for a tool's arguments. It has one value, which is shown either as fields or as JSON.

import { fill, h } from "./dom.js";
import { jsonControl, members } from "./fields.js";
import { parseExactly, problemOf, typeOf } from "./json.js";

/** @param {string} json */
const isObject = (json) => !problemOf(json) && typeOf(JSON.parse(json)) === "object";

/** @param {Schema} schema */
export function argumentsForm(schema, json = "{}") {
  const [element, toggle] = [h("div"), h("button", { type: "button" })];
  // Fields cannot say "these or those".
  let isJson =
    !isObject(json) || (!schema.properties && ["oneOf", "anyOf", "allOf"].some((keyword) => keyword in schema));

  /** @param {string} json */
  function draw(json) {
    const editor = isJson ? jsonControl(json) : members(schema, parseExactly(json));
    fill(
      element,
      isJson
        ? h("label", {}, h("span", { ariaHidden: "true" }, "The arguments, as JSON"), editor.element)
        : editor.element,
    );
    if (isJson) editor.element.ariaLabel = "Arguments";
    fill(toggle, isJson ? "Use the form" : "Edit as JSON");
    return editor;
  }
  let editor = draw(json);
  const current = () => editor.json() || "{}";

  toggle.onclick = () => {
    const input = element.querySelector("textarea");
    if (isJson && input && !isObject(current())) {
      input.setCustomValidity(problemOf(current()) || "The arguments have to be an object.");
      input.reportValidity();
      return;
    }
    isJson = !isJson;
    editor = draw(current());
    toggle.dispatchEvent(new Event("input", { bubbles: true }));
  };
  return { element, toggle, json: current };
}
