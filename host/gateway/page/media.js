// The parts of a result that are files: images, sound, and anything else, which can be saved.

import { fill, h, notice, save } from "./dom.js";

/** @type {Record<string, string>} Where the subtype is not the usual extension. */
const EXTENSIONS = { mpeg: "mp3", "x-wav": "wav", "svg+xml": "svg", plain: "txt", "octet-stream": "bin" };

/**
 * @param {string} base64
 * @returns {Uint8Array<ArrayBuffer>}
 */
function decoded(base64) {
  const text = atob(base64);
  return new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
}

/** @param {string} src */
function picture(src) {
  const frame = h(
    "div",
    { className: "picture", tabIndex: 0, role: "group", ariaLabel: "Image" },
    h("img", { src, alt: "An image of the result" }),
  );
  const zoom = h("button", { type: "button", ariaPressed: "false" }, "Full size");
  zoom.onclick = () => {
    zoom.ariaPressed = String(frame.classList.toggle("whole"));
  };
  return [frame, zoom];
}

/**
 * @param {unknown} mimeType As the server gives it.
 * @param {string} base64
 */
export function media(mimeType, base64) {
  const [type, kind, subtype] = /^([\w-]+)\/([\w.+-]+)/.exec(String(mimeType)) ?? ["a file", "", "bin"];
  const [src, report] = [`data:${type};base64,${base64}`, h("div")];
  const [frame, zoom] = kind === "image" ? picture(src) : [];
  const saving = h("button", { type: "button" }, "Save");
  saving.onclick = () => {
    try {
      save(decoded(base64), `result.${EXTENSIONS[subtype] ?? subtype}`);
    } catch {
      fill(report, notice({ message: "The server has sent this file in a form that is not Base64." }));
    }
  };
  const size = h(
    "span",
    { className: "quiet" },
    `${type}, ${Math.ceil((base64.length * 0.75) / 1000).toLocaleString("en")} KB`,
  );
  const sound = kind === "audio" && h("audio", { src, controls: true });
  return h("div", { className: "stack" }, frame, sound, h("div", { className: "actions" }, saving, zoom, size), report);
}
