import { linkHref } from "../app/address.js";
import { empty, heading, table } from "../ui/blocks.js";
import { h } from "../ui/dom.js";
import { field, timeField } from "../ui/fields.js";
import { filters, valuesOf } from "../ui/form.js";
import { fromLocalInput, instant } from "../ui/format.js";
import { pager } from "../ui/pager.js";

/** @param {import("../app/address.js").Visit} visit */
export function auditPage({ params, signal }) {
  const bar = filters(signal, () => list.restart(),
    field("Target", "target", { placeholder: "Code or host", value: params.target }),
    field("Actor", "actor", { placeholder: "Anyone", value: params.actor }),
    field("Action", "action", { placeholder: "link.disable", value: params.action }),
    timeField("Before", "to", Date.parse(params.to ?? "") ? params.to : null));
  const list = pager(signal, {
    route: "audit",
    key: "events",
    query: () => ({ ...valuesOf(bar), to: fromLocalInput(valuesOf(bar).to) ?? "" }),
    none: () => empty("No events", "A filter must match its field in full."),
    draw: (/** @type {AuditEvent[]} */ events) => table("Audit trail", events, {
      When: ({ at }) => instant(at),
      Actor: ({ actor }) => actor,
      Action: ({ action }) => h("code", { class: "whole" }, action),
      Target: ({ action, target, domain = "" }) => [
        action.startsWith("link.") && target ? h("a", { href: linkHref({ code: target, domain }) }, target) : target,
        domain && domain !== "default" && domain !== target && h("small", {}, ` in ${domain}`),
      ],
      Detail: ({ detail }) => detail,
    }),
  });
  return [heading("Audit", "Every change, and who made it. Newest first."), bar, list.node];
}
