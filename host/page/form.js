// A form for a tool's arguments. It writes JSON as text, so that a number is sent with the digits that were typed.

import { h } from "./dom.js";

/** @typedef {{ input: HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement, kind: string, json(): string }} Control */

const NUMBERS = new Map([
  ["integer", String.raw`\s*-?(0|[1-9]\d*)\s*`],
  ["number", String.raw`\s*-?(0|[1-9]\d*)(\.\d+)?([eE][+\-]?\d+)?\s*`],
]);

/**
 * @param {unknown} value
 * @returns {Schema}
 */
const asSchema = (value) => (typeof value === "object" && value !== null ? { ...value } : {});

/**
 * @param {unknown} value
 * @returns {unknown[]}
 */
const asList = (value) => (Array.isArray(value) ? value : []);

/**
 * An optional argument is often "this or null". Leaving its field empty does as well as null.
 * @param {Schema} schema
 * @returns {Schema}
 */
function withoutNull(schema) {
  const branches = asList(schema.anyOf ?? schema.oneOf ?? schema.allOf)
    .map(asSchema)
    .filter(({ type }) => type !== "null");
  if (branches.length === 1) return { ...withoutNull(branches[0]), ...schema };
  if (branches.length > 1 && branches.every((branch) => "const" in branch)) {
    return { ...schema, enum: branches.map((branch) => branch.const) };
  }
  const types = asList(schema.type).filter((type) => type !== "null");
  return types.length === 1 ? { ...schema, type: types[0] } : schema;
}

/** @param {unknown} value */
const shown = (value) => (typeof value === "string" && value ? value : JSON.stringify(value));

/**
 * @param {string} kind
 * @returns {Control}
 */
function jsonControl(kind) {
  const input = h("textarea", { className: "json", spellcheck: false });
  input.oninput = () => {
    try {
      JSON.parse(input.value.trim() || "null");
      input.setCustomValidity("");
    } catch (error) {
      input.setCustomValidity(`This is not JSON. ${/** @type {Error} */ (error).message}`);
    }
  };
  return { input, kind, json: () => input.value.trim() };
}

/**
 * @param {Schema} schema
 * @returns {Control}
 */
function control(schema) {
  const kind = typeof schema.type === "string" ? schema.type : "any value";
  const choices = kind === "boolean" ? [true, false] : asList(schema.enum);
  const placeholder = "default" in schema && schema.default !== null ? shown(schema.default) : "";
  if (choices.length > 0) {
    const options = choices.map((choice) => new Option(shown(choice), JSON.stringify(choice)));
    const input = h("select", {}, new Option(placeholder && `Default: ${placeholder}`, ""), ...options);
    return { input, kind: kind === "boolean" ? kind : "choice", json: () => input.value };
  }
  const pattern = NUMBERS.get(kind);
  if (pattern) {
    const input = h("input", {
      pattern,
      placeholder,
      title: kind === "integer" ? "A whole number" : "A number, such as 2.5",
    });
    return { input, kind, json: () => input.value.trim() };
  }
  if (kind === "string") {
    const input = h("textarea", { rows: 1, placeholder, spellcheck: false });
    return { input, kind, json: () => input.value && JSON.stringify(input.value) };
  }
  return jsonControl(`${kind}, as JSON`);
}

let fieldsMade = 0;

/**
 * @param {string} name
 * @param {Control} control
 * @param {unknown} description
 */
function field(name, { input, kind }, description) {
  input.id = `field-${++fieldsMade}`;
  const help = typeof description === "string" && h("p", { className: "quiet", id: `${input.id}-help` }, description);
  if (help) input.setAttribute("aria-describedby", help.id);
  const label = h("label", { htmlFor: input.id }, name);
  const facts = h("div", { className: "facts" }, label, h("span", {}, input.required ? `${kind}, required` : kind));
  return h("div", { className: "field" }, facts, input, help);
}

/** @param {Schema} schema */
export function argumentsForm(schema) {
  const members = Object.entries(asSchema(schema.properties)).map(([name, given]) => {
    const property = withoutNull(asSchema(given));
    const made = control(property);
    made.input.required = asList(schema.required).includes(name);
    return { name, json: made.json, element: field(name, made, property.description) };
  });
  const fromFields = () => {
    const filled = members.filter(({ json }) => json());
    return `{${filled.map(({ name, json }) => `${JSON.stringify(name)}: ${json()}`).join(", ")}}`;
  };

  const whole = jsonControl("an object, as JSON");
  const none = members.length === 0 && h("p", { className: "quiet" }, "It lists no arguments.");
  const asFields = h("fieldset", { className: "stack" }, ...members.map(({ element }) => element), none);
  const asJson = h("fieldset", {}, field("Arguments", whole, null));
  const toggle = h("button", { type: "button" });
  let copied = "";

  /** @param {boolean} isJson */
  function choose(isJson) {
    // JSON that a person has edited is never overwritten.
    if (isJson && whole.input.value === copied) whole.input.value = copied = fromFields();
    // A disabled field is not validated.
    asFields.hidden = asFields.disabled = isJson;
    asJson.hidden = asJson.disabled = !isJson;
    toggle.textContent = isJson ? "Use the form" : "Edit as JSON";
    toggle.dispatchEvent(new Event("input", { bubbles: true }));
  }
  toggle.onclick = () => choose(asJson.disabled);
  // A form cannot say "these or those".
  choose(members.length === 0 && ["oneOf", "anyOf", "allOf"].some((keyword) => keyword in schema));
  return {
    element: h("div", {}, asFields, asJson),
    toggle,
    json: () => (asJson.disabled ? fromFields() : whole.json() || "{}"),
  };
}
