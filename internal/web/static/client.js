// Calls the API. The token is kept for this origin alone, port included, which
// a cookie would not be.

const TOKEN = "errandry.token";
const events = new EventTarget();

/** A refusal by the service, or with the code "offline", no answer at all. */
export class Fault extends Error {
  /** @param {api.Fault} fault */
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/**
 * Parses JSON, and keeps the digits of a whole number that is too long for a float.
 * @param {string} text
 * @returns {any}
 */
export function parseJSON(text) {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_key, value, /** @type {{source: string} | undefined} */ context = undefined) =>
    context && JSON.rawJSON && Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(context.source) : value,
  );
}

/**
 * @param {string} path
 * @param {string | null} secret
 * @param {unknown} [args]
 * @param {AbortSignal} [signal]
 */
async function post(path, secret, args = {}, signal) {
  const headers = { Authorization: `Bearer ${secret}`, "Content-Type": "application/json", "Errandry-Channel": "page" };
  let response, reply;
  try {
    response = await fetch(path, { method: "POST", headers, body: JSON.stringify(args), signal, redirect: "error" });
    reply = parseJSON((await response.text()) || "null");
  } catch {
    signal?.throwIfAborted();
    throw new Fault({ code: "offline", message: "Errandry does not answer" });
  }
  if (!response.ok) throw new Fault(reply?.error ?? { code: "offline", message: `the server answered ${response.status}` });
  return reply;
}

/**
 * @template {keyof api.Methods} M
 * @param {M} method
 * @param {api.Methods[M][0]} args
 * @param {AbortSignal} [signal]
 * @returns {Promise<api.Methods[M][1]>}
 */
export async function call(method, args, signal) {
  const token = localStorage.getItem(TOKEN);
  try {
    return await post(`api/${method}`, token, args, signal);
  } catch (error) {
    if (error instanceof Fault && error.code === "unauthorized") {
      if (localStorage.getItem(TOKEN) === token) localStorage.removeItem(TOKEN);
      events.dispatchEvent(new CustomEvent("signed-out", { detail: error.message }));
    }
    throw error;
  }
}

export const hasToken = () => localStorage.getItem(TOKEN) !== null;

/** @param {string} token */
export const keepToken = (token) => localStorage.setItem(TOKEN, token);

/** @param {string} code of a single-use link */
export const redeem = async (code) => keepToken((await post("sign-in", code)).token);

/** @type {Promise<"link" | "token"> | undefined} */
let way;

/** Says how people get in here. Only a user's own daemon is ever gone for good. */
export function wayIn() {
  way ??= fetch("site.json").then(async (response) => (await response.json()).sign_in).catch(() => "link");
  return way;
}

export async function signOut() {
  const token = localStorage.getItem(TOKEN);
  localStorage.removeItem(TOKEN);
  // A team's token has other uses, so it is only forgotten.
  if ((await wayIn()) === "link") await post("sign-out", token).catch(() => {});
  events.dispatchEvent(new CustomEvent("signed-out", { detail: "" }));
}

/**
 * @param {(reason: string) => void} listener
 * @param {AbortSignal} signal
 */
export function onSignedOut(listener, signal) {
  events.addEventListener("signed-out", (event) => listener(/** @type {CustomEvent} */ (event).detail), { signal });
}
