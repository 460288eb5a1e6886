// What a call gave back.

import { badge, fill, framed, h, notice, prose } from "./dom.js";

/** Laying out text is what freezes a page, so a long one comes in pieces. */
const PIECE_CHARS = 30_000;

/** @param {number} seconds */
export const duration = (seconds) =>
  seconds < 1 ? `${Math.max(1, Math.round(seconds * 1000))} ms` : `${seconds.toFixed(1)} s`;

/** @param {number} status */
export const statusBadge = (status, hasFailed = status >= 300) =>
  hasFailed ? badge(status < 300 ? "failed" : `${status} failed`, "bad") : badge(`${status} ok`, "good");

/**
 * @param {string} text
 * @param {string} name
 */
function save(text, name) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/**
 * @param {string} text
 * @param {string} name Of the file, if it is saved.
 */
export function longText(text, name) {
  const box = h("pre", { tabIndex: 0 });
  const progress = h("span", { className: "quiet" });
  const more = h("button", { type: "button" }, "Show more");
  let end = 0;
  const showPiece = () => {
    // A piece ends with a line if it can, and never within a character.
    const splitsPair = (text.codePointAt(end + PIECE_CHARS - 1) ?? 0) > 0xffff;
    const piece = text.slice(end, end + PIECE_CHARS + Number(splitsPair));
    const length = end + piece.length < text.length ? piece.lastIndexOf("\n") + 1 || piece.length : piece.length;
    box.append(h("div", {}, piece.slice(0, length)));
    end += length;
    fill(progress, `${end.toLocaleString("en")} of ${text.length.toLocaleString("en")} characters`);
    more.hidden = end === text.length;
  };
  more.onclick = showPiece;
  showPiece();
  const saving = h("button", { type: "button", onclick: () => save(text, name) }, "Save all");
  return h(
    "div",
    { className: "stack" },
    box,
    !more.hidden && h("div", { className: "actions" }, more, saving, progress),
  );
}

/**
 * @param {Result} result
 * @param {number} seconds
 */
export function resultPanel({ status, message, hint, notes, is_json, body, structured, images }, seconds) {
  const kind = images.length > 0 ? "image" : is_json ? "JSON" : "text";
  const facts = [
    h("h3", {}, "Result"),
    statusBadge(status),
    h("span", {}, duration(seconds)),
    !message && h("span", {}, kind),
  ];
  const saysMore = !(images.length === 1 && body === "[image 1]");
  const text = body
    ? longText(body, is_json ? "result.json" : "result.txt")
    : h("p", { className: "quiet" }, "The text is empty.");
  return h(
    "section",
    { className: "stack", ariaLabel: "Result" },
    h("div", { className: "facts", role: "status" }, ...facts),
    message && framed("bad", h("p", {}, message), hint && prose(hint)),
    ...notes.map((note) => notice({ message: note }, "warn")),
    ...images.map((src, at) => h("img", { src, alt: `Image ${at + 1} of the result` })),
    message ? h("details", {}, h("summary", {}, "The whole reply"), text) : saysMore && text,
    structured && h("details", {}, h("summary", {}, "Structured content"), longText(structured, "structured.json")),
  );
}
