import { href } from "../app/address.js";
import { api, domainChoices, toTheEnd } from "../app/api.js";
import { linkList } from "../links/list.js";
import { empty, heading } from "../ui/blocks.js";
import { ask } from "../ui/dialog.js";
import { button, h } from "../ui/dom.js";
import { checkbox, choice, hostField, reasonField } from "../ui/fields.js";
import { form, submitButton } from "../ui/form.js";
import { count, number } from "../ui/format.js";
import { loader } from "../ui/loader.js";

/** Counting stops after so many pages of 1,000 links, and then says "at least". */
const maxCountedPages = 50;

/** @typedef {{host: string, domain: string}} Scope an empty domain is all */

/** @param {import("../app/address.js").Visit} visit */
export function hostPage({ params: { host = "", domain = "" }, signal }) {
  const search = loader(signal, domainChoices, (domains) => form(
    (values) => (location.hash = href("host", values)),
    h("div", { class: "filters" },
      hostField(host),
      choice("Domain", "domain", [["", "All domains"], ...domains.map(({ name }) => /** @type {[string, string]} */ ([name, name]))], domain),
      submitButton("Show links", ""))));
  return [
    heading("Hosts", "Everyone's links to one host, and a switch for all of them."),
    search.node,
    host ? hostLinks({ host, domain }, signal) : empty("Name a host", "Its links will be counted and listed here."),
  ];
}

/** @param {Scope} scope @param {AbortSignal} signal */
function hostLinks(scope, signal) {
  const list = linkList(signal, () => scope, () => empty("No links", "Only this very host is searched, not its subdomains."));
  const reload = () => {
    summary.reload();
    list.restart();
  };
  const summary = loader(signal, () => tally(scope, signal), ({ live, disabled, atLeast }) => live + disabled > 0 &&
    h("div", { class: "card padded heading" },
      h("div", {}, h("h2", {}, `${atLeast}${count(live + disabled, "link")} to ${scope.host}`), h("p", {}, `${number(disabled)} of them disabled.`)),
      h("div", { class: "actions" },
        disabled > 0 && button("Enable again", () => enable(scope, reload)),
        (live > 0 || atLeast) && button(`Disable ${atLeast}${count(live, "link")}`, () => disable(scope, atLeast + count(live, "link"), reload), { class: "danger" }))));
  return [summary.node, list.node];
}

/** @param {Scope} scope @param {AbortSignal} signal */
async function tally(scope, signal) {
  let [live, disabled, cursor, pages] = [0, 0, "", 0];
  do {
    /** @type {{links: Link[], next: string}} */
    const { links, next } = await api("GET", ["links"], { query: { ...scope, cursor, limit: 1000 } });
    const off = links.filter(({ status }) => status === "disabled").length;
    [live, disabled, cursor] = [live + links.length - off, disabled + off, next];
  } while (cursor && ++pages < maxCountedPages && !signal.aborted);
  return { live, disabled, atLeast: cursor ? "at least " : "" };
}

/** @param {Scope} scope @param {string} verb @param {Record<string, string>} values of the dialog */
const switchAll = ({ host, domain }, verb, { reason, subdomains }) =>
  toTheEnd(() => api("POST", ["hosts", host, verb], { query: { domain, subdomains: subdomains ? "true" : "" }, body: { reason } }));

/** @param {Scope} scope @param {string} howMany @param {() => unknown} done */
function disable(scope, howMany, done) {
  ask({
    title: `Disable ${howMany} to ${scope.host}?`,
    text: `They stop redirecting at once, in ${scope.domain || "all domains"}. Their owners cannot undo this; you can.`,
    fields: reasonField("Optional. The links' owners can read it."),
    verb: "Disable",
    danger: true,
    run: async (values) => `Disabled ${count(await switchAll(scope, "disable", values), "link")}.`,
  }, done);
}

/** @param {Scope} scope @param {() => unknown} done */
function enable(scope, done) {
  ask({
    title: `Enable the links to ${scope.host}?`,
    text: "Links that were disabled one by one stay disabled.",
    fields: checkbox("subdomains", "Subdomains too", "as a block disables them"),
    verb: "Enable",
    run: async (values) => `Enabled ${count(await switchAll(scope, "enable", values), "link")}.`,
  }, done);
}
