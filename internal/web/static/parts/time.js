// Times and spans, which keep themselves current.

import { h } from "./dom.js";

/** @param {number} milliseconds */
export function span(milliseconds) {
  if (milliseconds < 1000) return `${Math.max(Math.round(milliseconds), 0)} ms`;
  const seconds = Math.floor(milliseconds / 1000);
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

/** Each takes how long ago the moment was, and the moment. */
const STYLES = /** @satisfies {Record<string, (age: number, at: Date) => string>} */ ({
  ago(age, at) {
    const minutes = Math.floor(age / 60_000);
    if (minutes < 1) return "just now";
    if (minutes < 60) return `${minutes} min ago`;
    return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h ago` : at.toLocaleDateString();
  },
  since: (age) => span(Math.max(age, 1000)),
  left: (age) => (age < 0 ? `${span(Math.max(-age, 1000))} left` : "expiring"),
  clock: (age, at) => (age < 12 * 3_600_000 ? at.toLocaleTimeString() : at.toLocaleString()),
});

/** @param {HTMLTimeElement} element */
function tell(element) {
  const at = new Date(element.dateTime);
  const text = STYLES[/** @type {keyof typeof STYLES} */ (element.dataset.style)](Date.now() - at.getTime(), at);
  if (element.textContent !== text) element.textContent = text;
}

/**
 * @param {keyof typeof STYLES} style
 * @param {string} moment
 */
export function time(style, moment) {
  const element = h("time", { datetime: moment, "data-style": style });
  element.addEventListener("mouseenter", () => (element.title = new Date(moment).toLocaleString()));
  tell(element);
  return element;
}

export const keepClocksRunning = () => setInterval(() => document.querySelectorAll("time").forEach(tell), 1000);
