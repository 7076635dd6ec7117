import { api } from "../app/api.js";
import { serverNow } from "../app/http.js";
import { me } from "../app/session.js";
import { badge, empty, heading, rowButton, table } from "../ui/blocks.js";
import { copy } from "../ui/copy.js";
import { ask, tell } from "../ui/dialog.js";
import { button, h } from "../ui/dom.js";
import { checkbox, expiryField, field } from "../ui/fields.js";
import { day, fromLocalInput, moment, number } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { loader } from "../ui/loader.js";

const roles = {
  analyst: "sees everyone's links and clicks",
  reviewer: "keeps the allowlist",
  trust: "disables any link, keeps the blocklist",
  backup: "takes backups",
  admin: "may do everything",
};

/** @param {import("../app/address.js").Visit} visit */
export function tokensPage({ signal }) {
  /** @type {() => unknown} */
  const reload = () => list.reload();
  const list = loader(signal, () => api("GET", ["tokens"]), (/** @type {{tokens: Token[]}} */ { tokens }) => tokens.length === 0
    ? empty("No tokens yet", "Make one for each person or program. Those in the admin token file are not listed.")
    : table("Tokens", tokens, {
      Subject: ({ subject, id }) => [h("strong", {}, subject), h("small", { class: "line" }, id)],
      Roles: ({ roles, createLimit }) => [
        roles.map((role) => (role !== "user" || roles.length === 1) && h("span", { class: "tag" }, role)),
        Boolean(createLimit) && h("small", { class: "line" }, `${number(createLimit ?? 0)} links a second`),
      ],
      Created: ({ createdAt }) => day(createdAt),
      Expires: ({ expiresAt }) => (expiresAt ? [moment(expiresAt), " ", Date.parse(expiresAt) < serverNow() && badge("warn", "expired")] : "Never"),
      Actions: (token) => rowButton("Revoke", token.subject, () => revoke(token, reload)),
    }));
  return [heading("Tokens", "They sign people in here, and programs in to the API.", button("New token", () => create(reload), { class: "primary" })), list.node];
}

/** @param {() => unknown} done */
function create(done) {
  let secret = "";
  ask({
    title: "New token",
    fields: [
      field("Subject", "subject", { required: true }, { hint: "Whose it is. Tokens with one subject share their links." }),
      h("fieldset", {}, h("legend", {}, "Roles, besides making links"), Object.entries(roles).map(([role, hint]) => checkbox(role, role, hint))),
      expiryField(),
      field("New links a second", "createLimit", { type: "number", min: 1 }, { hint: "Empty leaves it to the node." }),
    ],
    verb: "Create",
    async run(values) {
      ({ token: secret } = await api("POST", ["tokens"], { body: {
        subject: values.subject,
        roles: Object.keys(roles).filter((role) => role in values),
        expiresAt: fromLocalInput(values.expiresAt),
        createLimit: Number(values.createLimit) || null,
      } }));
      return `Made a token for ${values.subject}.`;
    },
  }, () => {
    done();
    tell("Copy the token now",
      h("p", { class: "soft" }, "It is shown only this once."),
      h("code", { class: "secret" }, secret),
      button([icon("copy"), "Copy token"], () => copy(secret), { class: "primary" }));
  });
}

/** @param {Token} token @param {() => unknown} done */
function revoke({ id, subject }, done) {
  ask({
    title: `Revoke the token of ${subject}?`,
    text: id === me().tokenId ? "You are signed in with it, and will be signed out." : "It stops working at once, for good. The links that it made stay.",
    verb: "Revoke",
    danger: true,
    async run() {
      await api("DELETE", ["tokens", id]);
      return "Revoked the token.";
    },
  }, done);
}
