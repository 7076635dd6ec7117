import { h } from "./dom.js";
import { icon } from "./icons.js";

const shownForMs = 5000;

/**
 * Confirms what has just been done, to the eye and to a screen reader.
 * @param {string} text
 */
export function toast(text) {
  const message = h("p", { class: "toast" }, icon("check"), text);
  // What lies behind a dialog is dimmed, and hidden from screen readers.
  (document.querySelector("dialog[open] > .toasts") ?? document.querySelector("body > .toasts"))?.replaceChildren(message);
  setTimeout(() => message.remove(), shownForMs);
}
