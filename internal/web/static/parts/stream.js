// Reads a task's streams, never more at once than a tab can take.

import { call } from "../client.js";
import { button } from "./controls.js";
import { h } from "./dom.js";
import { report } from "./toast.js";

/** @typedef {{task_id: string, stream: string}} Source */
/** @typedef {{node: HTMLElement, add: (text: string, last: boolean) => void}} TextView */

const PART = 128 << 10;

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${Math.round(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** @param {api.Page} page */
function bytesOf({ data }) {
  const binary = atob(data ?? "");
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/** @param {api.Page} page */
export const textOf = (page) => new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytesOf(page));

/**
 * Returns an address for all that a stream holds now, good until the signal ends.
 * @param {Source} source
 * @param {string} type never the stream's own: some types run scripts when opened
 * @param {AbortSignal} signal
 */
export async function blobURL(source, type, signal) {
  const parts = [];
  for (let offset = 0, end = Infinity; offset < end; ) {
    const page = await call("read", { ...source, offset }, signal);
    parts.push(new Blob([bytesOf(page)]));
    [offset, end] = [page.next, Math.min(end, page.size)];
  }
  const url = URL.createObjectURL(new Blob(parts, { type }));
  signal.addEventListener("abort", () => URL.revokeObjectURL(url));
  return url;
}

/**
 * @param {Source} source
 * @param {AbortSignal} signal
 */
export function downloadButton(source, signal) {
  return button("Download", { icon: "download", kind: "quiet" }, async () => {
    h("a", { href: await blobURL(source, "text/plain", signal), download: `${source.task_id.slice(0, 8)}-${source.stream}.txt` }).click();
  });
}

/** @returns {TextView} */
export function plainText() {
  const node = h("pre", { class: "text", tabindex: 0 });
  return { node, add: (text) => node.append(text) };
}

/**
 * Shows a stream from its start, a part at a time.
 * @param {Source} source
 * @param {(start: string) => TextView} viewFor
 * @param {AbortSignal} signal
 * @param {() => void} [shown] called once the first part is
 */
export function pagedText(source, viewFor, signal, shown) {
  /** @type {TextView | undefined} */
  let view;
  let offset = 0;
  const rest = h("span");
  const load = async () => {
    const page = await call("read", { ...source, offset, limit: PART }, signal);
    const text = textOf(page);
    if (!view) node.prepend((view = viewFor(text)).node);
    offset = page.next;
    view.add(text, (more.hidden = offset >= page.size));
    rest.textContent = `${size(page.size - offset)} is not shown yet`;
  };
  const more = h("div", { class: "more", hidden: true }, rest, button("Show more", {}, load), downloadButton(source, signal));
  const node = h("div", { class: "paged" }, more);
  load().then(shown, report);
  return node;
}
