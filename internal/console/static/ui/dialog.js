// Modal dialogs. The browser keeps the keyboard inside, and gives it back on closing.

import { button, h } from "./dom.js";
import { form, submitButton } from "./form.js";
import { toast } from "./toast.js";

/** @typedef {import("./dom.js").Child} Child */

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/** @param {string} title @param {Child} content */
function open(title, content) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", {}, title), content, h("div", { class: "toasts", role: "status" }));
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** @param {string} title @param {...Child} content */
export function tell(title, ...content) {
  const dialog = open(title, h("div", { class: "stack" }, ...content, h("div", { class: "actions end" }, button("Done", () => dialog.close()))));
}

/**
 * Asks before a change, and stays open if it is refused.
 * @param {object} question
 * @param {string} question.title
 * @param {string} [question.text]
 * @param {Child} [question.fields]
 * @param {string} question.verb on the button
 * @param {boolean} [question.danger]
 * @param {(values: import("./form.js").Values) => Promise<string>} question.run returns what to confirm
 * @param {() => unknown} done
 */
export function ask({ title, text, fields, verb, danger, run }, done) {
  /** @param {import("./form.js").Values} values */
  async function submit(values) {
    const confirmation = await run(values);
    dialog.close();
    toast(confirmation);
    done();
  }
  const dialog = open(title, form(submit,
    text && h("p", { class: "soft" }, text),
    fields,
    h("div", { class: "actions end" }, button("Cancel", () => dialog.close()), submitButton(verb, danger ? "danger" : "primary"))));
}
