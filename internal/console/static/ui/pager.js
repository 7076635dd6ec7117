// A long list of the API, a page at a time.

import { api } from "../app/api.js";
import { empty } from "./blocks.js";
import { button, h } from "./dom.js";
import { loader } from "./loader.js";

const pageSize = 25;
/** The server may answer a filtered list with short pages. So many are joined into one. */
const maxRequestsPerPage = 20;

/**
 * @template Item
 * @param {AbortSignal} signal
 * @param {object} list
 * @param {string} list.route below /v1
 * @param {string} list.key of the items in its answer
 * @param {() => Record<string, string>} list.query
 * @param {(items: Item[]) => import("./dom.js").Child} list.draw
 * @param {() => Node} list.none what an empty list shows
 */
export function pager(signal, { route, key, query, draw, none }) {
  /** Where each page up to the current one starts. */
  let cursors = [""];

  async function load() {
    /** @type {Item[]} */
    const items = [];
    const [trail, filters] = [cursors, query()];
    let next = trail[trail.length - 1];
    for (let requests = 0; requests < maxRequestsPerPage && items.length < pageSize; requests++) {
      const answer = await api("GET", [route], { query: { ...filters, cursor: next, limit: pageSize - items.length } });
      items.push(...answer[key]);
      if (!(next = answer.next)) break;
    }
    return { items, next, trail };
  }

  /** @param {string[]} trail */
  async function turn(trail) {
    cursors = trail;
    await view.reload();
    view.node.scrollIntoView({ block: "start" });
  }

  const view = loader(signal, load, ({ items, next, trail }) => {
    const first = trail.length === 1;
    if (first && !next) return items.length ? draw(items) : none();
    return [
      h("div", {}, items.length ? draw(items) : empty("Nothing on this page", next ? "There are older entries to search." : "This is the end of the list.")),
      h("nav", { class: "pager", "aria-label": "Pages of the list" },
        button("Newer", () => turn(trail.slice(0, -1)), { class: "repeats", disabled: first }),
        h("span", {}, `Page ${trail.length}`),
        button("Older", () => turn([...trail, next]), { class: "repeats", disabled: !next })),
    ];
  });

  return {
    ...view,
    restart() {
      cursors = [""];
      view.reload();
    },
  };
}
