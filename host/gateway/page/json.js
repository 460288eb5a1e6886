// JSON whose numbers keep their digits.

/**
 * A number that JavaScript would write differently is kept as its text, which JSON.stringify writes as it is.
 * @param {string} text
 * @returns {any}
 */
export const parseExactly = (text) =>
  JSON.parse(text, (_key, value, { source }) =>
    typeof value === "number" && String(value) !== source ? JSON.rawJSON(source) : value,
  );

/** @param {string} text */
export function problemOf(text) {
  try {
    JSON.parse(text);
    return "";
  } catch (error) {
    return `This is not JSON. ${/** @type {Error} */ (error).message}`;
  }
}

/** @param {unknown} value */
export function typeOf(value) {
  if (JSON.isRawJSON(value)) return "number";
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

/**
 * Changes only the white space of valid JSON.
 * @param {string} text
 */
export function indented(text) {
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, 32))}`;
  return text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|[[{]\s*[\]}]|[[\]{},:]|\s+/g, (token) => {
    if (token === "{" || token === "[") depth++;
    else if (token === "}" || token === "]") {
      depth--;
      return newLine() + token;
    } else if (token === ":") return ": ";
    else if (token !== ",") return token.startsWith('"') ? token : token.replace(/\s/g, "");
    return token + newLine();
  });
}
