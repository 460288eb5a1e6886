// A server's log. It follows the end, and holds still for a reader who has scrolled up.

import { h, redraw, textBox } from "./dom.js";

/** @param {string} server */
export function logBox(server) {
  const box = Object.assign(textBox("Log"), { className: "log" });
  const cut = h(
    "p",
    { className: "quiet", hidden: true },
    "This is only the end. ",
    h("code", {}, `mcpo-tools logs ${server}`),
    " prints more.",
  );
  const element = h("div", { className: "stack", hidden: true }, cut, box);
  const button = h("button", { type: "button", ariaExpanded: "false" }, "Log");
  // A box that has been off the page comes back at its top, so its position does not say what the reader wants.
  let isFollowing = true;
  box.onscroll = () => {
    if (box.clientHeight > 0) isFollowing = box.scrollTop + box.clientHeight >= box.scrollHeight - 4;
  };
  return {
    element,
    button,
    /** @param {boolean} isOpen */
    show(isOpen) {
      element.hidden = !isOpen;
      button.ariaExpanded = String(isOpen);
      isFollowing = true;
      box.scrollTop = box.scrollHeight;
    },
    /** @param {Answers["server"]} details */
    update({ log, log_is_cut }) {
      if (!isFollowing) return;
      cut.hidden = !log_is_cut;
      redraw(box, log, () => [log || "Nothing has been logged."]);
      box.scrollTop = box.scrollHeight;
    },
  };
}
