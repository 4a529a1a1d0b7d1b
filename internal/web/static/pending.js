// Makes a new approval noticed from every panel, since the daemon opens no other
// tab while this one is in view.

import { call } from "./client.js";
import { watch } from "./live.js";
import { h } from "./parts/dom.js";
import { addressOf } from "./parts/frame.js";
import { notice } from "./parts/toast.js";

/**
 * @param {HTMLElement} badge
 * @param {AbortSignal} signal
 */
export function watchApprovals(badge, signal) {
  /** @type {Set<string> | undefined} */
  let pending;
  /** @type {{id: string, node: HTMLElement} | undefined} */
  let pointer;
  addEventListener("hashchange", () => pointer?.node.remove(), { signal });
  /** @param {api.Question} question */
  const point = ({ approval_id, label }) => {
    if (signal.aborted || !pending?.has(approval_id) || document.getElementById(approval_id)?.checkVisibility()) return;
    pointer?.node.remove();
    pointer = { id: approval_id, node: notice(`Waiting for you: ${label}`, h("a", { href: addressOf("approvals", approval_id) }, "Review")) };
  };
  watch("tasks", signal, async () => {
    const questions = await call("questions", {}, signal);
    const fresh = questions.findLast(({ approval_id }) => pending && !pending.has(approval_id));
    if (fresh) setTimeout(point, 500, fresh); // by then a panel may show it
    pending = new Set(questions.map(({ approval_id }) => approval_id));
    if (pointer && !pending.has(pointer.id)) pointer.node.remove();
    badge.textContent = pending.size ? String(pending.size) : "";
    document.title = pending.size ? `(${pending.size}) Errandry` : "Errandry";
  });
}
