// Shows any JSON value, such as a result or an input.

import { facts } from "./controls.js";
import { h } from "./dom.js";

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON?.(value);

/** @param {unknown} value */
export const isEmpty = (value) => value === undefined || value === null || value === "" || (isObject(value) && Object.keys(value).length === 0);

/** @param {unknown} value */
function spell(value) {
  if (typeof value === "string") return value || '""';
  const line = JSON.stringify(value);
  return line.length < 72 ? line : JSON.stringify(value, null, 2);
}

/**
 * An object is laid out by field, so that text in it reads as text.
 * @param {unknown} value
 */
export function valueView(value) {
  if (!isObject(value)) return h("pre", { class: "text", tabindex: 0 }, spell(value));
  return h("div", { class: "value" }, facts(Object.entries(value).map(([name, field]) => [name, h("pre", {}, spell(field))])));
}
