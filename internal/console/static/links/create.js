// The form that makes a link.

import { linkHref } from "../app/address.js";
import { api, domainChoices } from "../app/api.js";
import { asProblem, Problem } from "../app/http.js";
import { randomText } from "../app/random.js";
import { copy } from "../ui/copy.js";
import { button, fill, h, outLink } from "../ui/dom.js";
import { choice, expiryField, field } from "../ui/fields.js";
import { blame, form, mark, submitButton, valuesOf } from "../ui/form.js";
import { fromLocalInput, toList, withoutScheme } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { debounce, loader } from "../ui/loader.js";
import { titleAndTags } from "./changes.js";
import { qrCode } from "./qr.js";

const destinationReasons = ["length", "scheme", "syntax", "userinfo", "literal-ip", "port", "query-secret", "loop", "blocked", "host"];
const aliasReasons = ["alias", "reserved", "protected", "alias-taken"];

/** @param {AbortSignal} signal @param {() => unknown} created */
export function createForm(signal, created) {
  // One key serves until it has made a link, so no number of tries can make two.
  let key = randomText();
  // A preview is shown only if the form has not changed since it was asked for.
  let changes = 0;
  const preview = h("div", { class: "preview", role: "status" });
  const result = h("div", { role: "status" });
  const element = form(submit,
    h("div", { class: "create-row" },
      field("Destination", "destination", { required: true, inputmode: "url", placeholder: "Paste a long URL" }, { reasons: destinationReasons }),
      submitButton("Shorten")),
    preview,
    h("details", {}, h("summary", {}, "Alias, expiry and more"), h("div", { class: "grid" },
      field("Alias", "alias", { placeholder: "spring-sale" }, { hint: "4 to 32 letters, digits and hyphens. Empty draws a code.", reasons: aliasReasons }),
      expiryField(),
      titleAndTags(),
      loader(signal, domainChoices, (domains) =>
        choice("Domain", "domain", domains.map((d) => [d.name, withoutScheme(d.baseUrl)]), "default", { reasons: ["domain"] })).node)));
  const destinationInput = /** @type {HTMLInputElement} */ (element.elements.namedItem("destination"));

  /** @param {import("../ui/form.js").Values} values */
  async function submit({ destination, alias, expiresAt, title, tags, domain }) {
    const body = { destination, alias, title, domain, tags: toList(tags), expiresAt: fromLocalInput(expiresAt) };
    fill(result);
    /** @type {Link} */
    const link = await api("POST", ["links"], { body, headers: { "Idempotency-Key": key } }).catch(explain);
    key = randomText();
    element.reset();
    if (domain) /** @type {HTMLSelectElement} */ (element.elements.namedItem("domain")).value = domain;
    element.querySelector("details")?.removeAttribute("open");
    dropPreview();
    fill(result, outcome(link, signal));
    result.querySelector("button")?.focus();
    created();
  }

  /** @param {unknown} error @returns {never} */
  function explain(error) {
    const problem = asProblem(error);
    if (problem.passing) throw new Problem("retry", `${problem.message} Press Shorten again: that cannot make a second link`);
    if (problem.reason !== "idempotency-conflict") throw problem;
    key = randomText();
    created();
    throw new Problem("retry", `your earlier try did go through, and made ${problem.code}. Press Shorten again to make this link as well`);
  }

  function dropPreview() {
    changes++;
    fill(preview);
  }

  async function showPreview() {
    const { destination, domain } = valuesOf(element);
    // Nobody is corrected before a host has been typed.
    if (!/^\w+:\/\/.*\.\w\w/.test(destination)) return;
    const asked = changes;
    try {
      /** @type {Link} */
      const link = await api("POST", ["links"], { query: { dryRun: "true" }, body: { destination, domain } });
      if (asked !== changes) return;
      mark(destinationInput, "");
      fill(preview,
        h("p", {}, "Will lead to ", h("code", {}, link.destination)),
        h("p", {}, outLink(link.destination, "Try it"), " first: a destination can never be edited."));
    } catch (error) {
      const problem = asProblem(error);
      if (asked === changes) blame(element, problem);
    }
  }

  const previewSoon = debounce(signal, showPreview);
  element.addEventListener("input", ({ target }) => {
    if (target !== destinationInput && !(target instanceof HTMLSelectElement)) return;
    dropPreview();
    previewSoon();
  });
  return h("section", { class: "card create", "aria-label": "New link" }, element, result);
}

/** @param {Link} link @param {AbortSignal} signal */
function outcome(link, signal) {
  const codeAt = link.shortUrl.lastIndexOf("/") + 1;
  return h("div", { class: "outcome" },
    h("div", { class: "stack" },
      h("div", {},
        h("p", { class: "soft" }, "Your short link is ready"),
        h("p", { class: "short-url" }, link.shortUrl.slice(0, codeAt), h("wbr"), h("code", {}, link.shortUrl.slice(codeAt))),
        h("p", { class: "soft" }, "leads to ", outLink(link.destination, link.destination))),
      h("div", { class: "actions" },
        button([icon("copy"), "Copy link"], () => copy(link.shortUrl), { class: "primary" }),
        h("a", { class: "button", href: linkHref(link) }, icon("bars"), "See clicks"))),
    qrCode(link, signal));
}
