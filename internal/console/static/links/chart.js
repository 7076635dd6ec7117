// Clicks over time as stacked bars, to be read by pointer, by arrow keys, or as a table.

import { table } from "../ui/blocks.js";
import { fill, h } from "../ui/dom.js";
import { count, number } from "../ui/format.js";

/** How a period is named below the axis, and in full. @type {Record<string, Intl.DateTimeFormatOptions[]>} */
const labels = {
  minute: [{ timeStyle: "short" }, { timeStyle: "short" }],
  hour: [{ weekday: "short", hour: "numeric" }, { dateStyle: "medium", timeStyle: "short" }],
  day: [{ month: "short", day: "numeric" }, { dateStyle: "medium" }],
};

/** The top of the axis: round, and even so that its half is whole. @param {number} most */
function ceiling(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  return [2, 4, 6, 8, 10].map((n) => n * unit).find((top) => top >= most) ?? most;
}

/** @param {Period} period */
const people = ({ clicks, botClicks }) => clicks - botClicks;

/** @param {string} kind @param {number} share of the full height */
function segment(kind, share) {
  const element = h("i", { class: kind });
  element.style.height = `${100 * share}%`;
  return share > 0 && element;
}

export function chart() {
  /** @type {Period[]} */
  let series = [];
  let step = "day";
  let chosen = -1;
  const name = (/** @type {Period} */ period, form = 1) => new Date(period.start).toLocaleString(undefined, labels[step][form]);

  const readout = h("p", { class: "readout", "aria-live": "polite" });
  const scale = h("div", { class: "scale", "aria-hidden": "true" });
  const axis = h("div", { class: "axis", "aria-hidden": "true" });
  const rows = h("div");
  const bars = h("div", {
    class: "bars", tabindex: 0, role: "group", "aria-label": "Clicks over time. The arrow keys read each period.",
    onpointerleave: () => choose(-1),
    onblur: () => choose(-1),
    onkeydown(/** @type {KeyboardEvent} */ event) {
      const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!move) return;
      event.preventDefault();
      choose(chosen < 0 ? series.length - 1 : Math.min(Math.max(chosen + move, 0), series.length - 1));
    },
  });

  /** @param {number} index -1 for all periods together */
  function choose(index) {
    chosen = index;
    [...bars.children].forEach((bar, i) => bar.classList.toggle("chosen", i === index));
    const period = series[index];
    const total = series.reduce((sum, { clicks }) => sum + clicks, 0);
    const text = period ? `${name(period)}: ${number(people(period))} from people, ${number(period.botClicks)} from bots`
      : `${total ? count(total, "click") : "No clicks"} in this range`;
    if (readout.textContent !== text) fill(readout, text);
  }

  return {
    node: h("div", { class: "stack" },
      h("div", { class: "chart-key" }, readout, h("p", { class: "legend" }, h("i", { class: "people" }), "People", h("i", { class: "bots" }), "Bots")),
      h("div", { class: "chart" }, scale, bars, axis),
      h("details", {}, h("summary", {}, "As a table"), rows)),

    /** @param {Period[]} periods @param {string} newStep */
    show(periods, newStep) {
      if (step === newStep && JSON.stringify(periods) === JSON.stringify(series)) return;
      [series, step] = [periods, newStep];
      const top = ceiling(Math.max(0, ...series.map((period) => period.clicks)));
      fill(scale, [top, top / 2, 0].map((n) => h("span", {}, number(n))));
      fill(bars, series.map((period, i) =>
        h("div", { onpointerenter: () => choose(i) }, segment("bots", period.botClicks / top), segment("people", people(period) / top))));
      fill(axis, [series[0], series[series.length >> 1], series.at(-1)].map((period) => period && h("span", {}, name(period, 0))));
      const busy = series.filter((period) => period.clicks);
      fill(rows, table("Periods with clicks", busy, { Period: (p) => name(p), People: (p) => number(people(p)), Bots: (p) => number(p.botClicks) }));
      choose(chosen);
    },
  };
}
