// The two layouts of a panel: one column, or a list beside the chosen item.

import { fill, h, redraw, successor, syncList } from "./dom.js";
import { icon } from "./icons.js";

/** @import { Child } from "./dom.js" */

/**
 * @param {{title: string, about: string, tools?: Child, bar?: Child}} head
 * @param {HTMLElement} body
 */
export function panel({ title, about, tools, bar }, body) {
  return h("div", { class: "panel" },
    h("header", {}, h("div", { class: "heading" }, h("div", {}, h("h1", {}, title), h("p", {}, about)), tools), bar),
    body);
}

/** @param {Child[]} content */
export const column = (...content) => h("div", { class: "scroll" }, h("div", { class: "column" }, content));

/**
 * @param {string} view
 * @param {string} id
 */
export const addressOf = (view, id) => `#/${view}/${encodeURIComponent(id)}`;

/**
 * @template T
 * @param {object} options
 * @param {string} options.view
 * @param {AbortSignal} options.signal
 * @param {(item: T) => string} options.idOf
 * @param {(item: T) => Child} options.row
 * @param {(id: string, signal: AbortSignal) => Child} options.detail
 */
export function split({ view, signal, idOf, row, detail }) {
  const rows = h("div", { class: "rows", onkeydown: moveWithArrows });
  const footer = h("footer");
  const pane = h("div", { class: "scroll detail" });
  const node = h("div", { class: "split" }, h("div", { class: "scroll list" }, rows, footer), pane);
  const nextDetail = successor(signal);
  // Until something is chosen, a wide screen shows the item that was first.
  let chosen = "";
  let first = "";
  let open = "";

  const present = () => {
    const id = chosen || first;
    node.classList.toggle("chosen", chosen !== "");
    node.classList.toggle("bare", id === "");
    for (const link of rows.children) link.ariaCurrent = link.getAttribute("href") === addressOf(view, id) ? "true" : null;
    if (id === open) return;
    open = id;
    const life = nextDetail();
    fill(pane, id && h("div", { class: "column" }, h("a", { class: "back", href: `#/${view}` }, icon("back"), "Back"), detail(id, life)));
    pane.scrollTop = 0;
  };

  return {
    node,
    footer,
    /** @param {string} id */
    select(id) {
      chosen = id;
      present();
    },
    /** Lets the next list decide what is shown unasked. */
    reset() {
      first = "";
    },
    /** @param {T[]} items */
    show(items) {
      syncList(rows, items, idOf, (item) => h("a", { class: "row", href: addressOf(view, idOf(item)) }), (link, item) => redraw(link, item, row));
      first ||= items.length ? idOf(items[0]) : "";
      present();
    },
  };
}

/** @param {KeyboardEvent} event */
function moveWithArrows(event) {
  const row = /** @type {Element} */ (event.target);
  const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
  if (!(next instanceof HTMLAnchorElement)) return;
  event.preventDefault();
  next.focus();
  location.replace(next.href);
}
