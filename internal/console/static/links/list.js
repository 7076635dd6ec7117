// Links as rows, a page at a time.

import { linkHref } from "../app/address.js";
import { mayChange, maySee, me } from "../app/session.js";
import { badge } from "../ui/blocks.js";
import { copy } from "../ui/copy.js";
import { h, iconButton } from "../ui/dom.js";
import { count, day, moment, withoutScheme } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { pager } from "../ui/pager.js";
import { editLink, switchLink, switchVerb } from "./changes.js";
import { showQrCode } from "./qr.js";

/** @param {Link} link */
export const statusBadge = ({ status }) => badge(status === "active" ? "good" : status === "disabled" ? "bad" : "warn", status);

/** @param {Link} link */
export const tagsOf = ({ tags }) => tags.map((tag) => h("span", { class: "tag" }, tag));

/**
 * @param {AbortSignal} signal
 * @param {() => Record<string, string>} query
 * @param {() => Node} none
 */
export function linkList(signal, query, none) {
  const list = pager(signal, {
    route: "links", key: "links", query, none,
    draw: (/** @type {Link[]} */ links) => h("ul", { class: "card links", "aria-label": "Links" }, links.map(row)),
  });

  /** @param {Link} link @returns {HTMLElement} */
  function row(link) {
    const name = withoutScheme(link.shortUrl);
    const reload = () => list.reload();
    const toggle = iconButton(link.status === "disabled" ? "play" : "pause", `${switchVerb(link)} ${link.code}`, () => switchLink(link, reload));
    toggle.dataset.name = `switch ${name}`;
    return h("li", { class: link.status },
      h("div", { class: "link-text" },
        h("div", { class: "link-name" },
          maySee(link) ? h("a", { class: "clip", href: linkHref(link) }, name) : h("strong", { class: "clip" }, name),
          iconButton("copy", `Copy ${link.code}`, () => copy(link.shortUrl)),
          link.status !== "active" && statusBadge(link),
          link.title && h("span", { class: "clip link-title" }, link.title)),
        h("p", { class: "clip soft", title: link.destination }, withoutScheme(link.destination)),
        h("p", { class: "link-meta" },
          day(link.createdAt),
          link.owner !== me().subject && h("span", {}, `by ${link.owner}`),
          link.expiresAt && h("span", {}, link.status === "expired" ? "expired " : "expires ", moment(link.expiresAt)),
          tagsOf(link))),
      h("span", { class: "clicks" }, icon("bars"), count(link.clicks, "click")),
      h("div", { class: "actions" },
        maySee(link) && iconButton("qr", `QR code of ${link.code}`, () => showQrCode(link, signal)),
        mayChange(link) && [iconButton("edit", `Edit ${link.code}`, () => editLink(link, reload)), toggle]));
  }
  return list;
}
