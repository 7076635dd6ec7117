import { href } from "../app/address.js";
import { api, toTheEnd } from "../app/api.js";
import { badge, empty, heading, rowButton, table } from "../ui/blocks.js";
import { ask } from "../ui/dialog.js";
import { button, h } from "../ui/dom.js";
import { hostField, reasonField } from "../ui/fields.js";
import { count, day } from "../ui/format.js";
import { loader } from "../ui/loader.js";

/** @param {import("../app/address.js").Visit} visit */
export function blocklistPage({ signal }) {
  /** @type {() => unknown} */
  const reload = () => list.reload();
  const list = loader(signal, () => api("GET", ["blocklist"]), (/** @type {{hosts: BlockedHost[]}} */ { hosts }) => hosts.length === 0
    ? empty("No host is blocked", "What the feeds list is blocked without an entry here.")
    : table("Blocklist", hosts, {
      Host: ({ host }) => h("a", { href: href("host", { host }) }, host),
      Rule: ({ allow }) => (allow ? badge("good", "overrides feeds") : badge("bad", "blocked")),
      Reason: ({ reason }) => reason,
      Added: ({ addedAt, addedBy }) => [day(addedAt), ` by ${addedBy}`],
      Actions: (entry) => rowButton("Remove", entry.host, () => remove(entry, reload)),
    }));
  return [
    heading("Blocklist", "Hosts to which no link may lead, subdomains included.",
      button("Override the feeds", () => overrideFeeds("", reload)),
      button("Block a host", () => block(reload), { class: "primary" })),
    list.node,
  ];
}

/** @param {() => unknown} done */
function block(done) {
  ask({
    title: "Block a host",
    text: "Every link to it or to its subdomains is disabled at once, and new ones are refused.",
    fields: [hostField(), reasonField("Optional.")],
    verb: "Block",
    danger: true,
    async run({ host, reason }) {
      const disabled = await toTheEnd(() => api("PUT", ["blocklist", host], { body: { reason } }));
      return `Blocked ${host}, and disabled ${count(disabled, "link")}.`;
    },
  }, done);
}

/** @param {string} suggested @param {() => unknown} done */
export function overrideFeeds(suggested, done) {
  ask({
    title: "Override the feeds",
    text: "Links to this host are allowed even if a feed lists it. Those already disabled can then be enabled on the host's page.",
    fields: [hostField(suggested), reasonField("Optional.")],
    verb: "Allow",
    async run({ host, reason }) {
      await api("PUT", ["blocklist", host], { body: { allow: true, reason } });
      return `Allowed ${host}.`;
    },
  }, done);
}

/** @param {BlockedHost} entry @param {() => unknown} done */
function remove({ host, allow }, done) {
  ask({
    title: `Remove ${host}?`,
    text: allow ? "The feeds will apply to it again." : "New links to it will be accepted. Disabled ones stay so until you enable them on the host's page.",
    verb: "Remove",
    danger: true,
    async run() {
      await api("DELETE", ["blocklist", host]);
      return `Removed ${host}.`;
    },
  }, done);
}
