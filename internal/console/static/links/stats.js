// A link's clicks, kept up to date while they are in view.

import { linkApi } from "../app/api.js";
import { asProblem, serverNow } from "../app/http.js";
import { notice } from "../ui/blocks.js";
import { button, fill, h } from "../ui/dom.js";
import { clock, instant, number, timeZone } from "../ui/format.js";
import { every } from "../ui/loader.js";
import { chart } from "./chart.js";

const refreshEveryMs = 3000;
/** Counts are never further behind than this in a healthy cluster, however busy. */
const lagLimitMs = 15_000;
const rankedRows = 10;
const steps = { minute: "Last hour, by minute", hour: "Last 48 hours, by hour", day: "Last 30 days, by day" };
const regions = new Intl.DisplayNames(undefined, { type: "region" });

/** @param {Link} link @param {AbortSignal} signal */
export function statsPanel(link, signal) {
  const ageHours = (serverNow() - Date.parse(link.createdAt)) / 3_600_000;
  let step = ageHours < 1 ? "minute" : ageHours < 48 ? "hour" : "day";
  let latest = 0;
  let warning = "";
  const plot = chart();
  const banner = h("div", { role: "status" });
  const totals = h("dl", { class: "totals" });
  const title = h("h2");
  const asOf = h("p", { class: "hint" }, "Loading…");
  const stepButtons = Object.keys(steps).map((value) => button(value[0].toUpperCase() + value.slice(1), () => {
    step = value;
    refresh();
  }, { value }));
  const rankings = h("div", { class: "grid" });

  /** @param {string} text */
  function warn(text) {
    if (text !== warning) fill(banner, (warning = text) && notice("warn", text));
  }

  async function refresh() {
    const mine = ++latest;
    for (const b of stepButtons) b.ariaPressed = String(b.value === step);
    try {
      /** @type {Stats} */
      const stats = await linkApi("GET", link, "stats", { query: { step, tz: timeZone } });
      if (mine === latest) show(stats);
    } catch (error) {
      const { message } = asProblem(error);
      if (mine === latest) warn(`The counts cannot be brought up to date. ${message}`);
    }
  }

  /** @param {Stats} stats */
  function show(stats) {
    const lagging = !stats.asOf || serverNow() - Date.parse(stats.asOf) > lagLimitMs;
    warn(lagging ? "The counts are behind: the latest clicks are not in them yet. Redirects are not affected." : "");
    fill(asOf, stats.asOf && ["As of ", (lagging ? instant : clock)(stats.asOf)]);
    fill(title, steps[/** @type {keyof typeof steps} */ (step)]);
    fill(totals, Object.entries({ "All clicks": stats.clicks, People: stats.clicks - stats.botClicks, Bots: stats.botClicks })
      .map(([name, n]) => h("div", { class: "card" }, h("dt", {}, name), h("dd", {}, number(n)))));
    plot.show(stats.series, step);
    fill(rankings,
      ranking("Referrers", "No click has named the page that it came from.", stats.referrers.map((r) => [r.host, r.clicks])),
      ranking("Countries", "No click has a known country.", stats.countries.map((c) => [countryName(c.country), c.clicks])));
  }

  every(refreshEveryMs, signal, refresh);
  return h("section", { class: "stack", "aria-label": "Clicks" }, banner, totals,
    h("div", { class: "card padded stack" },
      h("div", { class: "heading" }, h("div", {}, title, asOf), h("div", { class: "segments", role: "group", "aria-label": "Clicks by" }, stepButtons)),
      plot.node),
    rankings);
}

/** @param {string} code */
const countryName = (code) => (/^[A-Z]{2}$/.test(code) && regions.of(code)) || code;

/** @param {string} title @param {string} none @param {[string, number][]} rows the largest first */
function ranking(title, none, rows) {
  const items = rows.slice(0, rankedRows).map(([name, clicks]) => {
    const item = h("li", {}, h("span", { class: "clip" }, name), h("span", {}, number(clicks)));
    item.style.setProperty("--share", `${(100 * clicks) / rows[0][1]}%`);
    return item;
  });
  return h("div", { class: "card padded stack" }, h("h2", {}, title), items.length ? h("ol", { class: "ranking" }, items) : h("p", { class: "soft" }, none));
}
