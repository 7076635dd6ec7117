import { createForm } from "../links/create.js";
import { linkList } from "../links/list.js";
import { empty, heading } from "../ui/blocks.js";
import { choice, field } from "../ui/fields.js";
import { filters, valuesOf } from "../ui/form.js";

/** @typedef {import("../app/address.js").Visit} Visit */

/** @param {Visit} visit */
export function myLinksPage(visit) {
  const { bar, list } = filteredLinks(visit, "me", () => empty("No links yet", "Paste a URL above to make your first."));
  return [heading("My links", "Short links that you have made."), createForm(visit.signal, list.restart), bar, list.node];
}

/** @param {Visit} visit */
export function allLinksPage(visit) {
  const { bar, list } = filteredLinks(visit, "*", () => empty("No links yet", "Nobody has made one."));
  return [heading("All links", "Everyone's links, newest first."), bar, list.node];
}

/** @param {Visit} visit @param {"me" | "*"} whose @param {() => Node} none */
function filteredLinks({ params, signal }, whose, none) {
  const bar = filters(signal, () => list.restart(),
    field("Search", "q", { type: "search", placeholder: "Code, title or destination", value: params.q }),
    whose === "*" && field("Owner", "owner", { placeholder: "Anyone", value: params.owner }),
    field("Tag", "tag", { placeholder: "Any", value: params.tag }),
    choice("Status", "status", [["", "Any"], ["active", "Active"], ["expired", "Expired"], ["disabled", "Disabled"]], params.status));
  const list = linkList(signal,
    () => ({ ...valuesOf(bar), owner: valuesOf(bar).owner || whose }),
    () => (Object.values(valuesOf(bar)).some(Boolean) ? empty("No link matches", "Try fewer words, or clear a filter.") : none()));
  return { bar, list };
}
