// Calls to the public API, as the person who is signed in.

import { asProblem, Problem, send } from "./http.js";
import { renewToken } from "./oidc.js";
import { credentials, signOut } from "./session.js";

/** @typedef {{query?: Record<string, string | number>, body?: object, headers?: Record<string, string>}} Options */

/**
 * @param {string} method
 * @param {string[]} path its segments after /v1, unescaped
 * @param {Options} [options] empty query parameters are left out
 */
export async function api(method, path, options = {}) {
  if (path.some((segment) => /^\.{0,2}$/.test(segment))) {
    // The browser would resolve it, and call another route.
    throw new Problem("not-found", "a name cannot be empty or only dots");
  }
  const url = new URL(`../v1/${path.map(encodeURIComponent).join("/")}`, location.href);
  for (const [name, value] of Object.entries(options.query ?? {})) {
    if (value !== "") url.searchParams.set(name, String(value));
  }
  for (let renewed = false; ; renewed = true) {
    const token = credentials()?.token;
    if (!token) throw new Problem("unauthenticated", "you are signed out");
    try {
      return await send(url, {
        method,
        headers: { ...options.headers, Authorization: `Bearer ${token}` },
        body: options.body && JSON.stringify(options.body),
      });
    } catch (error) {
      const problem = asProblem(error);
      if (problem.status !== 401) throw problem;
      if (token !== credentials()?.token || (!renewed && (await renewToken()))) continue;
      signOut(problem.message);
      throw problem;
    }
  }
}

/**
 * Calls a route about one link.
 * @param {string} method
 * @param {Pick<Link, "code" | "domain">} link
 * @param {string} [part] what follows the code
 * @param {Options} [options]
 */
export function linkApi(method, { code, domain }, part, options = {}) {
  return api(method, part ? ["links", code, part] : ["links", code], { ...options, query: { ...options.query, domain } });
}

/**
 * Repeats a job on many links until the server says that none is left.
 * @param {() => Promise<{disabled?: number, enabled?: number, more: boolean}>} piece
 * @returns {Promise<number>} how many links were changed
 */
export async function toTheEnd(piece) {
  for (let total = 0; ; ) {
    const { disabled, enabled, more } = await piece();
    total += disabled ?? enabled ?? 0;
    if (!more) return total;
  }
}

/** @returns {Promise<DomainChoice[]>} the default domain first */
export async function domainChoices() {
  /** @type {{domains: DomainChoice[]}} */
  const { domains } = await api("GET", ["me", "domains"]);
  return domains.sort((a, b) => Number(b.name === "default") - Number(a.name === "default"));
}

/** @returns {Promise<Health>} */
export const health = () => send("../health/live");
