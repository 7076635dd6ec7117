// A link's QR code. The route needs a token, which an <img> cannot send, so the image is fetched.

import { linkApi } from "../app/api.js";
import { tell } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { withoutScheme } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { loader } from "../ui/loader.js";

/** @param {Link} link @param {AbortSignal} signal */
export function qrCode(link, signal) {
  /** @param {string} format */
  async function image(format) {
    const url = URL.createObjectURL(await linkApi("GET", link, "qr", { query: { format } }));
    signal.addEventListener("abort", () => URL.revokeObjectURL(url));
    return url;
  }
  /** @param {string} url @param {string} format */
  const download = (url, format) =>
    h("a", { class: "button small", href: url, download: `${link.code}.${format.toLowerCase()}`, "aria-label": `Download ${format}` }, icon("download"), format);

  return h("div", { class: "qr" }, loader(signal, () => Promise.all([image("png"), image("svg")]), ([png, svg]) => [
    h("img", { src: svg, alt: `QR code of ${link.shortUrl}` }),
    h("div", { class: "actions" }, download(png, "PNG"), download(svg, "SVG")),
  ]).node);
}

/** @param {Link} link @param {AbortSignal} signal */
export const showQrCode = (link, signal) => tell(withoutScheme(link.shortUrl), qrCode(link, signal));
