import { Problem, send } from "../app/http.js";
import { beginSignIn } from "../app/oidc.js";
import { keepCredentials } from "../app/session.js";
import { notice } from "../ui/blocks.js";
import { brand, h } from "../ui/dom.js";
import { field } from "../ui/fields.js";
import { form, submitButton } from "../ui/form.js";
import { loader } from "../ui/loader.js";

/** What a header can carry. */
export const tokenPattern = /^[ -~]+$/;

/**
 * @param {string} why the last sign-in failed or ended, if it did
 * @param {() => void} signedIn
 * @param {AbortSignal} signal
 */
export function signInPage(why, signedIn, signal) {
  /** @param {import("../ui/form.js").Values} values */
  async function useToken({ token }) {
    if (!tokenPattern.test(token)) throw new Problem("field", "that is not a token; copy it again", { field: "token" });
    await send("../v1/me", { headers: { Authorization: `Bearer ${token}` } });
    keepCredentials({ token });
    signedIn();
  }

  const ways = loader(signal, () => send("sign-in.json"), ({ oidc }) => [
    oidc && [form(beginSignIn, submitButton("Continue with single sign-on")), h("p", { class: "divider" }, "or")],
    form(useToken,
      field("Token", "token", { type: "password", required: true, autocomplete: "current-password" },
        { hint: "An admin can make one for you. It is kept until this tab closes.", reasons: ["unauthenticated", "unavailable", "network"] }),
      submitButton("Sign in", oidc ? "" : "primary")),
  ]);
  return h("main", { class: "gate" }, brand(),
    h("div", { class: "card padded stack" }, h("h1", {}, "Sign in"), why && h("div", { role: "alert" }, notice("warn", why)), ways.node));
}
