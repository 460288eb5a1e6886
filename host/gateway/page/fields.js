// The field for a value of any schema. Each writes JSON as text, so that a number is sent with the digits that were typed.
// Each can hold whatever it starts with: a value that does not suit the schema gets a field for JSON.

import { fill, h } from "./dom.js";
import { problemOf, typeOf } from "./json.js";

/**
 * `json` is empty for a value that is left out.
 * @typedef {{ element: HTMLElement, json(): string }} Field
 * @typedef {Field & { input?: HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement }} Control
 */

/** @type {Record<string, RegExp>} */
const NUMBERS = { integer: /^-?(0|[1-9]\d*)$/, number: /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/ };

/** @type {[keyword: string, words: string, holds: (size: number, bound: number) => boolean][]} */
const BOUNDS = [
  ["minimum", "at least #", (size, bound) => size >= bound],
  ["maximum", "at most #", (size, bound) => size <= bound],
  ["exclusiveMinimum", "above #", (size, bound) => size > bound],
  ["exclusiveMaximum", "below #", (size, bound) => size < bound],
  ["minLength", "at least # characters", (size, bound) => size >= bound],
  ["maxLength", "at most # characters", (size, bound) => size <= bound],
  ["minItems", "at least # items", (size, bound) => size >= bound],
  ["maxItems", "at most # items", (size, bound) => size <= bound],
];

/** @type {(value: unknown) => Schema} */
const asSchema = (value) => (typeOf(value) === "object" ? { .../** @type {object} */ (value) } : {});
/** @type {(value: unknown) => unknown[]} */
const asList = (value) => (Array.isArray(value) ? value : []);
/** @param {unknown} value */
const shown = (value) => (typeof value === "string" && value ? value : JSON.stringify(value));

/** @param {Schema} schema */
function bounds(schema) {
  const suffix = { string: /Length$/, array: /Items$/ }[String(schema.type)] ?? /imum$/;
  const given = BOUNDS.filter(([keyword]) => suffix.test(keyword) && typeOf(schema[keyword]) === "number");
  return given.map(([keyword, words, holds]) => ({
    words: words.replace("#", shown(schema[keyword])),
    holds: (/** @type {number} */ size) => holds(size, Number(shown(schema[keyword]))),
  }));
}

/** @type {(schema: Schema, size: number) => string} */
function breach(schema, size) {
  const broken = bounds(schema).find(({ holds }) => !holds(size));
  return broken ? `This has to be ${broken.words}.` : "";
}

/**
 * The kinds of value that a schema allows, each as a schema with one type.
 * @param {Schema} schema
 * @returns {Schema[]}
 */
function alternatives({ anyOf, oneOf, allOf, ...schema }) {
  if ("const" in schema) return [{ ...schema, enum: [schema.const] }];
  const branches = asList(anyOf ?? oneOf ?? (asList(allOf).length === 1 && allOf)).map(asSchema);
  if (branches.length > 0 && branches.every((branch) => "const" in branch)) {
    return [
      { ...schema, enum: branches.map(({ const: value }) => value), enumNames: branches.map(({ title }) => title) },
    ];
  }
  if (branches.length > 0 && !schema.type) return branches.flatMap((branch) => alternatives({ ...schema, ...branch }));
  const types = asList(schema.enum).length > 0 ? [] : asList(schema.type);
  return types.length > 0 ? types.map((type) => ({ ...schema, type })) : [schema];
}

/** @param {Schema} schema */
const choicesOf = (schema) =>
  asList(schema.enum).length > 0 ? asList(schema.enum) : schema.type === "boolean" ? [true, false] : [];

/** @param {Schema} schema */
function kindOf(schema) {
  if (asList(schema.enum).length > 0) return "choice";
  const hasParts = { object: Object.keys(asSchema(schema.properties)).length > 0, array: !schema.prefixItems };
  const type = typeof schema.type === "string" ? schema.type : "any value";
  const isPlain = ["string", "integer", "number", "boolean", "null"].includes(type);
  return isPlain || hasParts[/** @type {"array"} */ (type)] === true ? type : `${type}, as JSON`;
}

/** @type {(schema: Schema, value: unknown) => boolean} */
function suits(schema, value) {
  const [choices, json] = [choicesOf(schema), JSON.stringify(value)];
  if (choices.length > 0) return choices.some((choice) => JSON.stringify(choice) === json);
  if (schema.type === "integer") return NUMBERS.integer.test(json);
  // A text box would change a carriage return.
  return schema.type === typeOf(value) && !(typeof value === "string" && value.includes("\r"));
}

/**
 * @param {HTMLInputElement | HTMLTextAreaElement} input
 * @param {() => string} json
 * @param {(text: string) => string} complaint
 * @returns {Control}
 */
function typed(input, json, complaint) {
  const check = () => input.setCustomValidity(json() && complaint(json()));
  input.addEventListener("input", check);
  check();
  return { element: input, input, json };
}

/**
 * Enter submits the form, as in any field of one line. Shift-Enter begins a second line, and then Enter adds more.
 * @param {KeyboardEvent} event
 */
function submitOneLine(event) {
  const input = /** @type {HTMLTextAreaElement} */ (event.target);
  const isPlain = !(event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing);
  if (event.key !== "Enter" || !isPlain || input.value.includes("\n")) return;
  event.preventDefault();
  input.form?.requestSubmit();
}

/** @param {string} value */
export function jsonControl(value) {
  const input = h("textarea", { className: "json", spellcheck: false, value });
  return typed(input, () => input.value.trim(), problemOf);
}

/** @type {(schema: Schema, value: unknown, name: string, isRequired: boolean) => Control} */
function control(schema, value, name, isRequired) {
  const [kind, choices, json] = [kindOf(schema), choicesOf(schema), JSON.stringify(value) ?? ""];
  const placeholder = schema.default === undefined || schema.default === null ? "" : shown(schema.default);
  if (kind.endsWith("JSON") || (value !== undefined && !suits(schema, value))) return jsonControl(json);
  if (kind === "null") return { element: h("div"), json: () => "null" };
  if (kind === "array") return list(schema, value, name, isRequired);
  if (kind === "object") return isRequired ? members(schema, value) : optional(schema, value, name);
  if (choices.length > 0) {
    const options = choices.map(
      (choice, at) => new Option(shown(asList(schema.enumNames)[at] ?? choice), JSON.stringify(choice)),
    );
    const usual = options.find((option) => option.value === JSON.stringify(schema.default));
    const input = h("select", {}, new Option(placeholder && `Default: ${usual?.text ?? placeholder}`, ""), ...options);
    input.value = json;
    return { element: input, input, json: () => input.value };
  }
  if (kind === "string") {
    const input = h("textarea", { rows: 1, placeholder, spellcheck: false, value: String(value ?? "") });
    input.onkeydown = submitOneLine;
    const text = () => (input.value || value === "" || isRequired ? JSON.stringify(input.value) : "");
    return typed(input, text, () => breach(schema, [...input.value].length));
  }
  const input = h("input", { placeholder, value: json });
  const wrong = kind === "integer" ? "This has to be a whole number." : "This has to be a number, such as 2.5.";
  return typed(
    input,
    () => input.value.trim(),
    (text) => (NUMBERS[kind].test(text) ? breach(schema, Number(text)) : wrong),
  );
}

/** @type {(text: string, label: string, act: () => void) => HTMLButtonElement} */
function editButton(text, label, act) {
  const button = h("button", { type: "button", ariaLabel: label }, text);
  button.onclick = () => {
    const form = button.form;
    act();
    form?.dispatchEvent(new Event("input"));
  };
  return button;
}

/** @type {(schema: Schema, value: unknown, name: string, isRequired: boolean) => Field} */
function list(schema, value, name, isRequired) {
  const rows = h("div", { className: "stack" });
  /** @type {Set<Field>} */
  const items = new Set();
  const json = () =>
    items.size > 0 || isRequired || value
      ? `[${[...items]
          .map((item) => item.json())
          .filter(Boolean)
          .join(", ")}]`
      : "";
  // Only an input can stop a form, so this one stands for the list.
  const length = h("input", { className: "unseen", tabIndex: -1, ariaLabel: `Length of ${name}` });
  const check = () => length.setCustomValidity(json() && breach(schema, items.size));
  /** @param {unknown} initial */
  function append(initial) {
    const item = field("item", asSchema(schema.items), initial, true);
    const row = h("div", { className: "item" }, item.element);
    row.append(
      editButton("Remove", `Remove this item of ${name}`, () => {
        items.delete(item);
        row.remove();
        check();
        add.focus();
      }),
    );
    items.add(item);
    rows.append(row);
    check();
    return row;
  }
  const add = editButton("Add an item", `Add an item to ${name}`, () => focusWithin(append(undefined)));
  asList(value).forEach(append);
  check();
  return {
    element: h(
      "div",
      { className: "stack" },
      rows,
      h("div", { className: "actions" }, add, bounds(schema).length > 0 && length),
    ),
    json,
  };
}

/** @param {HTMLElement} parent */
const focusWithin = (parent) =>
  /** @type {HTMLElement?} */ (parent.querySelector("input, select, textarea, button"))?.focus();

/** @type {(schema: Schema, value: unknown, name: string) => Field} */
function optional(schema, value, name) {
  const element = h("div", { className: "item" });
  /** @type {Field?} */
  let inner = null;
  /** @param {Field?} next */
  function hold(next) {
    inner = next;
    const words = next ? "Leave out" : "Fill in";
    const toggle = editButton(words, `${words} ${name}`, () => focusWithin(hold(next ? null : members(schema, {}))));
    return fill(element, next?.element, toggle);
  }
  return { element: hold(value === undefined ? null : members(schema, value)), json: () => inner?.json() ?? "" };
}

/**
 * A field for each property, and for any other member that `value` has.
 * @type {(schema: Schema, value: unknown) => Field}
 */
export function members(schema, value) {
  const [properties, given] = [schema.properties, value].map((object) => new Map(Object.entries(asSchema(object))));
  const fields = [...new Set([...properties.keys(), ...given.keys()])].map((name) => {
    const property = asSchema(properties.get(name));
    const isRequired = asList(schema.required).includes(name) && !("default" in property);
    return { name, ...field(name, property, given.get(name), isRequired) };
  });
  const filled = () =>
    fields.filter(({ json }) => json()).map(({ name, json }) => `${JSON.stringify(name)}: ${json()}`);
  const none = fields.length === 0 && h("p", { className: "quiet" }, "It lists no arguments.");
  return {
    element: h("div", { className: "stack" }, ...fields.map(({ element }) => element), none),
    json: () => `{${filled().join(", ")}}`,
  };
}

let fieldsMade = 0;

/** @type {(name: string, schema: Schema, value: unknown, isRequired: boolean) => Field} */
function field(name, schema, value, isRequired) {
  const [id, element] = [`field-${++fieldsMade}`, h("div", { className: "field" })];
  const kinds = alternatives(schema).sort((a, b) => Number(a.type === "null") - Number(b.type === "null"));
  const label = h("label", { id: `${id}-name`, htmlFor: id }, name);
  const chooser = h("select", { ariaLabel: "Type" }, ...kinds.map((kind) => new Option(kindOf(kind))));
  chooser.setAttribute("aria-describedby", label.id);
  chooser.selectedIndex = Math.max(0, value === undefined ? 0 : kinds.findIndex((kind) => suits(kind, value)));
  const [facts, holder] = [h("span"), h("div")];
  const help =
    typeof schema.description === "string" && h("p", { className: "quiet", id: `${id}-help` }, schema.description);
  /** @param {unknown} initial */
  function choose(initial) {
    const kind = kinds[chooser.selectedIndex];
    const made = control(kind, initial, name, isRequired);
    // An empty string is a value.
    if (made.input) Object.assign(made.input, { id, required: isRequired && !made.json().startsWith('"') });
    if (help) made.input?.setAttribute("aria-describedby", help.id);
    const fallback = !made.input && kind.default !== undefined && `default ${shown(kind.default)}`;
    const words = [
      kinds.length === 1 && kindOf(kind),
      isRequired && "required",
      ...bounds(kind).map(({ words }) => words),
      fallback,
    ];
    fill(facts, words.filter(Boolean).join(", "));
    Object.assign(fill(holder, made.element), { className: made.input || kind.type === "null" ? "" : "nested" });
    return made;
  }
  let current = choose(value);
  chooser.oninput = () => {
    current = choose(undefined);
  };
  fill(element, h("div", { className: "facts" }, label, kinds.length > 1 && chooser, facts), holder, help);
  return { element, json: () => current.json() };
}
