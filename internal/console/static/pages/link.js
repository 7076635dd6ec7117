import { href } from "../app/address.js";
import { linkApi } from "../app/api.js";
import { hasRole, mayChange } from "../app/session.js";
import { editLink, switchLink, switchVerb } from "../links/changes.js";
import { statusBadge, tagsOf } from "../links/list.js";
import { showQrCode } from "../links/qr.js";
import { statsPanel } from "../links/stats.js";
import { facts, heading, notice } from "../ui/blocks.js";
import { copy } from "../ui/copy.js";
import { button, h, outLink } from "../ui/dom.js";
import { moment, withoutScheme } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { loader } from "../ui/loader.js";

/** @param {import("../app/address.js").Visit} visit */
export function linkPage({ params: { code = "", domain = "" }, signal }) {
  /** @type {Node | undefined} */
  let stats;
  const reload = () => view.reload();
  /** @type {ReturnType<typeof loader>} */
  const view = loader(signal, () => linkApi("GET", { code, domain }), (/** @type {Link} */ link) => {
    document.title = `${link.code} · Linkraft`;
    return [
      heading([withoutScheme(link.shortUrl), " ", statusBadge(link)], link.title,
        button([icon("copy"), "Copy"], () => copy(link.shortUrl)),
        button([icon("qr"), "QR code"], () => showQrCode(link, signal)),
        mayChange(link) && [
          button("Edit", () => editLink(link, reload)),
          button(switchVerb(link), () => switchLink(link, reload), { "data-name": "switch" }),
        ]),
      link.disabledAt && notice("bad", `Disabled by ${link.disabledBy} on `, moment(link.disabledAt), link.disabledReason && `: ${link.disabledReason}`),
      h("div", { class: "card padded stack" }, facts({ Destination: outLink(link.destination, link.destination) }), details(link)),
      (stats ??= statsPanel(link, signal)),
    ];
  });
  return view.node;
}

/** @param {Link} link */
function details(link) {
  const host = /^https?:\/\/([^/:?#]+)/.exec(link.destination)?.[1] ?? "";
  return facts({
    Created: moment(link.createdAt),
    Expires: link.expiresAt ? moment(link.expiresAt) : "Never",
    Owner: link.owner,
    Domain: link.domain !== "default" && link.domain,
    Tags: link.tags.length > 0 && tagsOf(link),
    "See also": hasRole("trust") && [
      h("a", { href: href("audit", { target: link.code }) }, "History"), " · ", h("a", { href: href("host", { host }) }, "Links to this host"),
    ],
  });
}
