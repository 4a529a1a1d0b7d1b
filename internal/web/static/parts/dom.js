// Builds elements. A string is always a text node, never markup.

/** @typedef {Node | string | false | null | undefined | 0} Leaf */
/** @typedef {Leaf | ArrayLike<unknown>} Child a leaf, or lists of them to any depth */

/** @param {Child[]} children */
const nodes = (children) => /** @type {(Node | string)[]} */ (/** @type {unknown[]} */ (children).flat(9).filter(Boolean));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} [attributes]
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  if (tag === "form") element.addEventListener("submit", (event) => event.preventDefault());
  element.append(...nodes(children));
  return element;
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export const fill = (parent, ...children) => parent.replaceChildren(...nodes(children));

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Fills parent only if data has changed, so that an update elsewhere disturbs
 * neither the focus, nor a selection, nor what is being typed.
 * @template T
 * @param {Element} parent
 * @param {T} data
 * @param {(data: T) => Child} draw
 */
export function redraw(parent, data, draw) {
  const print = JSON.stringify([data]);
  if (drawnFrom.get(parent) === print) return;
  drawnFrom.set(parent, print);
  fill(parent, draw(data));
}

/** @type {WeakMap<Element, string>} */
const keys = new WeakMap();

/**
 * Makes parent's children one for each item, keeping in place those that are already there.
 * @template T
 * @param {Element} parent
 * @param {T[]} items
 * @param {(item: T) => string} keyOf
 * @param {(item: T) => HTMLElement} create
 * @param {(element: HTMLElement, item: T) => void} [update]
 */
export function syncList(parent, items, keyOf, create, update) {
  const wanted = new Set(items.map(keyOf));
  const existing = new Map(Array.from(parent.children, (child) => [keys.get(child) ?? "", /** @type {HTMLElement} */ (child)]));
  for (const [key, element] of existing) if (!wanted.has(key)) element.remove();
  items.forEach((item, i) => {
    const element = existing.get(keyOf(item)) ?? create(item);
    keys.set(element, keyOf(item));
    update?.(element, item);
    if (parent.children[i] !== element) parent.insertBefore(element, parent.children[i] ?? null);
  });
}

/**
 * Returns a source of signals, each of which ends when the next is taken, or with parent.
 * @param {AbortSignal} parent
 */
export function successor(parent) {
  let current = new AbortController();
  return () => {
    current.abort();
    current = new AbortController();
    return AbortSignal.any([parent, current.signal]);
  };
}
