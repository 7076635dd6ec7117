import { href } from "../app/address.js";
import { api, toTheEnd } from "../app/api.js";
import { badge, empty, facts, heading, notice, rowButton, table } from "../ui/blocks.js";
import { ask } from "../ui/dialog.js";
import { button, h } from "../ui/dom.js";
import { count, moment, number } from "../ui/format.js";
import { loader } from "../ui/loader.js";
import { overrideFeeds } from "./blocklist.js";

/** @type {Record<string, import("../ui/blocks.js").Tone>} */
const tones = { ok: "good", held: "warn", failing: "bad" };
/** The server counts no further. */
const maxCounted = 10_000;

/** @param {import("../app/address.js").Visit} visit */
export function feedsPage({ signal }) {
  /** @type {() => unknown} */
  const reload = () => list.reload();
  const list = loader(signal, () => api("GET", ["feeds"]), (/** @type {{feeds: Feed[]}} */ { feeds }) => feeds.length === 0
    ? empty("No feeds", "An operator adds a threat feed by starting the nodes with --feed.")
    : feeds.map((feed) => feedCard(feed, reload)));
  return [heading("Feeds", "Threat feeds disable links by themselves. A large sweep waits for you.", button("Refresh", reload)), list.node];
}

/** @param {Feed} feed @param {() => unknown} reload */
function feedCard(feed, reload) {
  const held = (feed.held >= maxCounted ? "at least " : "") + count(feed.held, "link");
  return h("section", { class: "card padded stack" },
    h("h2", {}, `Feed ${feed.id} `, badge(tones[feed.status] ?? "plain", feed.status)),
    facts({ Source: feed.source, Entries: number(feed.entries), Updated: feed.updatedAt ? moment(feed.updatedAt) : "Never" }),
    feed.error && notice("bad", `The last refresh failed: ${feed.error}`),
    feed.held > 0 && [
      notice("warn", `This feed would disable ${held}. They keep working until you decide. Spare any host that is listed by mistake.`),
      table("Hosts with held-back links", feed.heldHosts, {
        Host: ({ host }) => h("a", { href: href("host", { host }) }, host),
        Links: ({ links }) => number(links),
        Actions: ({ host }) => rowButton("Spare", host, () => overrideFeeds(host, reload)),
      }),
      h("div", { class: "actions end" }, button(`Disable ${held}`, () => approve(feed, held, reload), { class: "danger" })),
    ]);
}

/** @param {Feed} feed @param {string} held @param {() => unknown} done */
function approve({ id }, held, done) {
  ask({
    title: `Disable ${held}?`,
    text: "They stop redirecting at once. The audit trail will name you.",
    verb: "Disable",
    danger: true,
    run: async () => `Disabled ${count(await toTheEnd(() => api("POST", ["feeds", String(id), "approve"])), "link")}.`,
  }, done);
}
