import { linkHref } from "../app/address.js";
import { domainChoices, linkApi } from "../app/api.js";
import { heading } from "../ui/blocks.js";
import { h } from "../ui/dom.js";
import { choice, field } from "../ui/fields.js";
import { form, submitButton } from "../ui/form.js";
import { loader } from "../ui/loader.js";

/** @param {import("../app/address.js").Visit} visit */
export function lookupPage({ signal }) {
  return [
    heading("Look up", "Find any link, whoever made it."),
    loader(signal, domainChoices, (domains) => h("div", { class: "card padded" }, form(
      async ({ code, domain }) => {
        location.hash = linkHref(await linkApi("GET", identify(code, domain, domains)));
      },
      h("div", { class: "filters" },
        field("Code or short link", "code", { required: true }, { reasons: ["not-found"] }),
        choice("Domain", "domain", domains.map(({ name }) => [name, name])),
        submitButton("Look up"))))).node,
  ];
}

/**
 * Reads a code, or a short link as it was reported, with or without its scheme.
 * @param {string} text @param {string} chosen the domain, unless the text tells @param {DomainChoice[]} domains
 */
function identify(text, chosen, domains) {
  const [, scheme, host, path] = /^(https?:\/\/)?([^/]+)\/(?:s\/)?([^?#]+)/i.exec(text) ?? [];
  const known = domains.find(({ baseUrl }) => new URL(baseUrl).host === host?.toLowerCase());
  if (!scheme && !known) return { code: text, domain: chosen };
  const domain = known?.name ?? chosen;
  try {
    return { code: decodeURIComponent(path), domain };
  } catch {
    return { code: path, domain };
  }
}
