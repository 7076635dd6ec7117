// Makes elements. A string always becomes text: nothing in the console parses markup.

import { icon } from "./icons.js";

/**
 * @typedef {Node | string | false | null | undefined} Leaf
 * @typedef {Leaf | (Leaf | Leaf[])[]} Child
 * @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes
 */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes] a function listens, as in onclick; false leaves the attribute out
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's content. If the keyboard was in it, it stays on the control of the same name.
 * @param {HTMLElement} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  const focused = document.activeElement;
  const hadFocus = focused !== element && element.contains(focused);
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.flat(2).filter(Boolean)));
  if (!focused || !hadFocus) return;
  const twin = [...element.querySelectorAll("a, button, input")].find((control) => nameOf(control) === nameOf(focused));
  /** @type {HTMLElement | null} */ (twin ?? element.closest("[tabindex]"))?.focus({ preventScroll: true });
}

/** @param {Element} control */
const nameOf = (control) => control.getAttribute("data-name") ?? control.ariaLabel ?? control.textContent;

/**
 * @param {Child} label
 * @param {(event: MouseEvent) => unknown} onclick
 * @param {Attributes} [attributes]
 */
export const button = (label, onclick, attributes) => h("button", { type: "button", onclick, ...attributes }, label);

/**
 * @param {import("./icons.js").IconName} symbol
 * @param {string} label
 * @param {(event: MouseEvent) => unknown} onclick
 */
export const iconButton = (symbol, label, onclick) => button(icon(symbol), onclick, { class: "icon-button", "aria-label": label, title: label });

/**
 * A link that leaves the console. Anything but a web address stays text.
 * @param {string} url
 * @param {Child} label
 */
export const outLink = (url, label) =>
  /^https?:\/\//i.test(url) ? h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, label) : h("span", {}, label);

export const brand = () => h("div", { class: "brand" }, h("img", { src: "icon.svg", alt: "", width: 26, height: 26 }), "Linkraft");
