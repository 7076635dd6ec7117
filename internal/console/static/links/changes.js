// What can be done to a link. Its destination is not among it.

import { linkApi } from "../app/api.js";
import { hasRole } from "../app/session.js";
import { ask } from "../ui/dialog.js";
import { expiryField, field, reasonField } from "../ui/fields.js";
import { fromLocalInput, toList, toLocalInput, withoutScheme } from "../ui/format.js";

/** @param {Link} link */
export const switchVerb = (link) => (link.status === "disabled" ? "Enable" : "Disable");

/** Disables a link, or enables a disabled one. @param {Link} link @param {() => unknown} done */
export function switchLink(link, done) {
  const verb = switchVerb(link);
  const disabling = verb === "Disable";
  ask({
    title: `${verb} ${withoutScheme(link.shortUrl)}?`,
    text: disabling ? "Visitors will be told that the link is no longer active. It can be enabled again." : `It will lead to ${link.destination} again, unless it has expired.`,
    fields: disabling && reasonField("Optional. The link's owner can read it; visitors cannot."),
    verb,
    danger: disabling,
    async run({ reason }) {
      await linkApi("POST", link, verb.toLowerCase(), { body: { reason } });
      return `${verb}d ${link.code}.`;
    },
  }, done);
}

/** @param {Link} [link] */
export const titleAndTags = (link) => [
  field("Title", "title", { value: link?.title, spellcheck: "true" }, { hint: "Visitors do not see it." }),
  field("Tags", "tags", { value: link?.tags.join(", ") }, { hint: "Separated by commas." }),
];

/** @param {Link} link @param {() => unknown} done */
export function editLink(link, done) {
  ask({
    title: `Edit ${withoutScheme(link.shortUrl)}`,
    fields: [expiryField(link.expiresAt), titleAndTags(link), hasRole("trust") && field("Owner", "owner", { value: link.owner, required: true })],
    verb: "Save",
    async run({ expiresAt, title, tags, owner }) {
      // Only what was changed is sent: a past expiry would be refused, and a tag with a comma split.
      const body = {
        ...(expiresAt !== toLocalInput(link.expiresAt) && { expiresAt: fromLocalInput(expiresAt) }),
        ...(title !== link.title && { title }),
        ...(tags !== link.tags.join(", ") && { tags: toList(tags) }),
        ...(owner && owner !== link.owner && { owner }),
      };
      if (!Object.keys(body).length) return "Nothing was changed.";
      await linkApi("PATCH", link, "", { body });
      return `Saved ${link.code}.`;
    },
  }, done);
}
