// Starts the console: finds a token, asks whose it is, and shows the shell or the sign-in page.

import { signInPage, tokenPattern } from "../pages/signin.js";
import { closeDialogs } from "../ui/dialog.js";
import { button, fill, h } from "../ui/dom.js";
import { loader } from "../ui/loader.js";
import { api } from "./api.js";
import { asProblem } from "./http.js";
import { finishSignIn } from "./oidc.js";
import { credentials, keepCredentials, setCaller, signOut } from "./session.js";
import { shell } from "./shell.js";

const root = /** @type {HTMLElement} */ (document.getElementById("app"));
let screen = new AbortController();

/** @param {string} [why] the last sign-in failed or ended */
function start(why = "") {
  screen.abort();
  screen = new AbortController();
  const { signal } = screen;
  closeDialogs();
  if (!credentials()) {
    document.title = "Sign in · Linkraft";
    fill(root, signInPage(why, start, signal));
    return;
  }
  const confirming = loader(signal, () => api("GET", ["me"]), (/** @type {Caller} */ caller) => {
    setCaller(caller);
    shell(root, signal);
    return null;
  });
  fill(root, h("main", { class: "gate" }, confirming.node, button("Sign out", () => signOut(), { class: "quiet" })));
}

/** Moves the token of a sign-in link out of the address, and so out of sight. */
function takeTokenFromAddress() {
  if (!location.hash.startsWith("#token=")) return false;
  const token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token") ?? "";
  history.replaceState(null, "", location.pathname);
  if (tokenPattern.test(token)) keepCredentials({ token });
  return true;
}

addEventListener("signedout", (event) => start(/** @type {CustomEvent<string>} */ (event).detail));
addEventListener("hashchange", () => takeTokenFromAddress() && start());
// The second click of a double click would act again, or on whatever the first one put there.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target instanceof Element && event.target.closest("button:not(.repeats)")) {
    event.preventDefault();
    event.stopPropagation();
  }
}, { capture: true });

takeTokenFromAddress();
finishSignIn().then(() => start(), (error) => start(asProblem(error).message));
