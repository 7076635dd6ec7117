// Content that comes from the server, and what stands in its place until it does.

import { asProblem } from "../app/http.js";
import { empty } from "./blocks.js";
import { button, fill, h } from "./dom.js";

const retryAfterMs = 2000;

/**
 * Loads now, and at each reload. Old content stays until the new is there, and only the
 * latest answer counts. A failure that may pass is tried again without being asked.
 * @template Data
 * @param {AbortSignal} signal
 * @param {() => Promise<Data>} load
 * @param {(data: Data) => import("./dom.js").Child} draw
 */
export function loader(signal, load, draw) {
  const node = h("div", { class: "stack", tabindex: -1 }, h("p", { class: "state loading", role: "status" }, "Loading…"));
  let latest = 0;
  let failure = "";
  async function reload() {
    const mine = ++latest;
    const current = () => mine === latest && !signal.aborted;
    node.ariaBusy = "true";
    try {
      const data = await load();
      if (!current()) return;
      failure = "";
      fill(node, draw(data));
    } catch (error) {
      const problem = asProblem(error);
      if (!current()) return;
      if (failure !== problem.message) fill(node, h("div", { role: "alert" }, failed(problem, reload)));
      failure = problem.message;
      if (problem.passing) setTimeout(() => current() && reload(), retryAfterMs);
    }
    node.ariaBusy = "false";
  }
  reload();
  return { node, reload };
}

/** @param {import("../app/http.js").Problem} problem @param {() => unknown} retry */
function failed(problem, retry) {
  if (!problem.passing) return empty("This could not be loaded", problem.message, button("Try again", retry));
  return empty(problem.reason === "unavailable" ? "Waiting for the cluster" : "Waiting for the server",
    `${problem.message} This page keeps trying.`);
}

/**
 * Runs work now, and again after each pause, while the tab is in view.
 * @param {number} pauseMs
 * @param {AbortSignal} signal
 * @param {() => Promise<unknown>} work
 */
export async function every(pauseMs, signal, work) {
  for (let first = true; !signal.aborted; first = false) {
    if (first || !document.hidden) await work();
    await new Promise((resume) => setTimeout(resume, pauseMs));
  }
}

/**
 * Runs work once the calls have stopped for a moment, as when typing has.
 * @param {AbortSignal} signal
 * @param {() => unknown} work
 */
export function debounce(signal, work) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || work(), 300);
  };
}
