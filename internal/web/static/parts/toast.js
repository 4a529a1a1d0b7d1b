// Brief messages about what just happened.

import { Fault } from "../client.js";
import { h } from "./dom.js";

const toasts = /** @type {HTMLElement} */ (document.getElementById("toasts"));

/**
 * @param {string} text
 * @param {boolean} [bad]
 */
export function toast(text, bad = false) {
  if (toasts.lastChild?.textContent === text) return;
  const element = notice(text);
  element.classList.toggle("bad", bad);
  setTimeout(() => element.remove(), bad ? 12_000 : 3000);
}

/**
 * Shows a message until it is clicked, or removed by the caller.
 * @param {(string | Node)[]} content
 */
export function notice(...content) {
  const element = toasts.appendChild(h("div", { class: "toast" }, content));
  element.addEventListener("click", () => element.remove());
  return element;
}

export const clearToasts = () => toasts.replaceChildren();

/**
 * Shows a refusal. Work that was called off needs no word, and the rest are bugs.
 * @param {unknown} error
 */
export function report(error) {
  if (error instanceof Fault) {
    if (error.code !== "unauthorized") toast(error.message, true);
  } else if (!(error instanceof DOMException && error.name === "AbortError")) {
    reportError(error);
  }
}
