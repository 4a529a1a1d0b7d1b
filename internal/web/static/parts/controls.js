// The small pieces that panels are made of.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { report } from "./toast.js";

/** @import { Child } from "./dom.js" */
/** @import { Name } from "./icons.js" */
/** @typedef {"good" | "warn" | "bad" | "busy" | "plain"} Tone */

/**
 * Runs work for a control, once at a time, and shows what goes wrong. The
 * control is not disabled meanwhile, since that would take the focus from it.
 * @param {HTMLElement} control
 * @param {() => unknown} work
 */
export async function busy(control, work) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    report(error);
  }
  control.ariaBusy = null;
}

/**
 * @param {string} label
 * @param {{icon?: Name, kind?: "primary" | "danger" | "quiet", title?: string}} looks
 * @param {() => unknown} work
 */
export function button(label, looks, work) {
  /** @type {HTMLButtonElement} */
  const element = h("button", { type: "button", class: `button ${looks.kind ?? ""}`, title: looks.title, onclick: () => busy(element, work) },
    looks.icon && icon(looks.icon), h("span", {}, label));
  return element;
}

/**
 * @param {string} text
 * @param {Tone} [tone]
 */
export const tag = (text, tone = "plain") => h("span", { class: `tag ${tone}` }, text);

/**
 * @param {Tone} tone
 * @param {Child[]} content
 */
export function callout(tone, ...content) {
  return h("div", { class: `callout ${tone}` }, icon(tone === "bad" || tone === "warn" ? "warning" : "info"), h("div", {}, content));
}

/**
 * @param {Name} name
 * @param {string} title
 * @param {Child[]} advice
 */
export const emptyState = (name, title, ...advice) => h("div", { class: "empty" }, icon(name), h("h2", {}, title), h("p", {}, advice));

/**
 * @param {string} title
 * @param {Child} tools beside the title
 * @param {Child[]} content
 */
export const section = (title, tools, ...content) => h("section", { "aria-label": title }, h("header", {}, h("h3", {}, title), tools), content);

/**
 * Lists the facts that have a value.
 * @param {[string, Child][]} pairs
 */
export const facts = (pairs) => h("dl", { class: "facts" }, pairs.map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]));

/** @param {string | undefined} text */
export const code = (text) => text && h("code", {}, text);

/**
 * Shows a message of the service's, in which commands are between backticks.
 * @param {string} text
 */
export const prose = (text) => text.split(/`([^`\n]+)`/).map((part, i) => (i % 2 ? code(part) : part));

/**
 * A row of filters, of which one is on: at first, the first.
 * @template T
 * @param {string} label
 * @param {[string, T][]} options
 * @param {(value: T) => void} choose
 */
export function filters(label, options, choose) {
  return h("div", { class: "filters", role: "radiogroup", "aria-label": label }, options.map(([text, value], i) =>
    h("label", {}, h("input", { type: "radio", name: label, checked: i === 0, onchange: () => choose(value) }), text)));
}

/**
 * @param {string} label
 * @param {() => void} changed
 */
export function searchBox(label, changed) {
  const input = h("input", { type: "search", placeholder: label, "aria-label": label, oninput: changed });
  return {
    node: h("label", { class: "search" }, icon("search"), input),
    /** @param {(string | undefined)[]} texts */
    matches(...texts) {
      const text = texts.join(" ").toLowerCase();
      return input.value.toLowerCase().split(/\s+/).every((word) => text.includes(word));
    },
  };
}
