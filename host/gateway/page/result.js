// What a call gave back.

import { badge, count, fill, folded, framed, h, notice, prose, save, textBox } from "./dom.js";
import { indented, parseExactly, problemOf } from "./json.js";
import { media } from "./media.js";

/** Laying out text is what freezes a page, so a long one comes in pieces. */
const PIECE_CHARS = 30_000;
const SHOWN_BLOCKS = 50;

/** @param {number} seconds */
export const duration = (seconds) =>
  seconds < 1 ? `${Math.max(1, Math.round(seconds * 1000))} ms` : `${seconds.toFixed(1)} s`;

/** @param {number} status */
export const statusBadge = (status, hasFailed = status >= 300) =>
  hasFailed ? badge(status < 300 ? "failed" : `${status} failed`, "bad") : badge(`${status} ok`, "good");

/** How far a running call has come, as far as its server says. */
export function progressLine() {
  const words = h("p", { className: "quiet", role: "status" }, "Running…");
  const bar = h("progress", { hidden: true, ariaLabel: "Progress" });
  return {
    element: h("div", { className: "actions" }, bar, words),
    /** @param {Progress} report */
    update(report) {
      // A number with a fraction of zero has come as its text.
      const { progress, total, message } = JSON.parse(JSON.stringify(report));
      if (total > 0) Object.assign(bar, { hidden: false, max: total, value: progress });
      fill(words, `Running… ${message ?? (total > 0 ? `${progress} of ${total}` : progress)}`);
    },
  };
}

/**
 * @param {string} text
 * @param {string} name Of the file, if it is saved.
 */
export function longText(text, name) {
  const box = textBox("Text");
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

/** @param {string} text */
function textBlock(text) {
  if (!text) return h("p", { className: "quiet" }, "The text is empty.");
  return /^\s*[[{]/.test(text) && !problemOf(text)
    ? longText(indented(text), "result.json")
    : longText(text, "result.txt");
}

/** @param {string} src A `data:` address. */
const image = (src) => media(src.slice("data:".length, src.indexOf(";")), src.slice(src.indexOf(",") + 1));

/**
 * One block of an MCP result. What is neither text nor a file is shown as its JSON.
 * @param {any} block
 */
function drawBlock(block) {
  const { text, mimeType, uri, data, blob } = block?.resource ?? block ?? {};
  const source = typeof uri === "string" && h("p", { className: "quiet" }, h("code", {}, uri));
  if (typeof text === "string") return [source, textBlock(text)];
  return [
    source,
    typeof (data ?? blob) === "string" ? media(mimeType, data ?? blob) : textBlock(JSON.stringify(block)),
  ];
}

/**
 * The parts of a server's own result.
 * @param {string} body
 */
function ownParts(body) {
  const { content, structuredContent, isError } = parseExactly(body) ?? {};
  const all = [content ?? []].flat();
  const blocks = all.slice(0, SHOWN_BLOCKS).flatMap(drawBlock);
  if (all.length > SHOWN_BLOCKS) {
    const saving = h("button", { type: "button", onclick: () => save(body, "result.json") }, "Save all");
    const words = `These are the first ${SHOWN_BLOCKS} of ${count(all.length, "block")}.`;
    blocks.unshift(h("div", { className: "actions" }, saving, h("span", { className: "quiet" }, words)));
  }
  const structured = () => textBlock(JSON.stringify(structuredContent));
  const rest = structuredContent && (blocks.length > 0 ? folded("Structured content", structured) : structured());
  return { hasFailed: isError === true, parts: [...(isError === true ? [framed("bad", ...blocks)] : blocks), rest] };
}

/**
 * The parts of a body in mcpo's form.
 * @param {Result} result
 */
function bodyParts({ status, message, hint, is_json, body, images }) {
  const text = () => (is_json ? longText(body, "result.json") : textBlock(body));
  const failure = message && [framed("bad", h("p", {}, message), hint && prose(hint)), folded("The whole reply", text)];
  return { hasFailed: status >= 300, parts: failure || [...images.map(image), body !== "[image 1]" && text()] };
}

/**
 * @param {Result} result
 * @param {boolean} isRaw
 * @param {number} seconds
 */
export function resultPanel(result, isRaw, seconds) {
  const { hasFailed, parts } = isRaw && result.status === 200 ? ownParts(result.body) : bodyParts(result);
  const facts = [h("h3", {}, "Result"), statusBadge(result.status, hasFailed), h("span", {}, duration(seconds))];
  return h(
    "section",
    { className: "stack", ariaLabel: "Result" },
    h("div", { className: "facts", role: "status" }, ...facts),
    ...result.notes.map((note) => notice({ message: note }, "warn")),
    ...parts,
  );
}
