// Numbers and times, in the reader's locale and time zone.

import { h } from "./dom.js";

/** @param {number} n */
export const number = (n) => n.toLocaleString();

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} n */
export const gigabytes = (n) => `${(n / 1e9).toLocaleString(undefined, { maximumFractionDigits: 1 })} GB`;

/** @param {string} url */
export const withoutScheme = (url) => url.replace(/^https?:\/\//, "");

export const timeZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @param {Intl.DateTimeFormatOptions} options */
const timeAs = (options) => (/** @type {string} */ at) =>
  h("time", { datetime: at, title: new Date(at).toString() }, new Date(at).toLocaleString(undefined, options));

export const day = timeAs({ dateStyle: "medium" });
export const moment = timeAs({ dateStyle: "medium", timeStyle: "short" });
export const instant = timeAs({ dateStyle: "medium", timeStyle: "medium" });
export const clock = timeAs({ timeStyle: "medium" });
/** For a day without a zone, such as 2027-06-30. */
export const calendarDay = timeAs({ dateStyle: "medium", timeZone: "UTC" });

/**
 * The value of a datetime-local input for a time, and back.
 * @param {string | null} at
 */
export function toLocalInput(at) {
  if (!at) return "";
  const date = new Date(at);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** @param {string} value */
export const fromLocalInput = (value) => (value ? new Date(value).toISOString() : null);

/** @param {string} text separated by commas */
export const toList = (text) => text.split(",").map((item) => item.trim()).filter(Boolean);
