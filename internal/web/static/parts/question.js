// Pending approvals, each with exactly what it would allow.

import { call } from "../client.js";
import { viewer } from "../viewer.js";
import { button, facts } from "./controls.js";
import { diffView, hasDiff } from "./diff.js";
import { h, syncList } from "./dom.js";
import { addressOf } from "./frame.js";
import { icon } from "./icons.js";
import { pagedText, plainText } from "./stream.js";
import { time } from "./time.js";
import { toast } from "./toast.js";

// A card that appears or moves may land under the pointer. For this long it
// cannot be approved, so that a click cannot hit one that nobody has read.
const SETTLE = 600;

/** @type {WeakMap<Element, {place: number, timer: number}>} */
const settled = new WeakMap();

/**
 * @param {HTMLFieldSetElement} buttons
 * @param {number} place of their card in its list
 */
function settle(buttons, place) {
  const before = settled.get(buttons);
  if (before?.place === place) return;
  clearTimeout(before?.timer);
  buttons.disabled = true;
  settled.set(buttons, { place, timer: setTimeout(() => (buttons.disabled = false), SETTLE) });
}

/** @param {AbortSignal} signal */
export function questionList(signal) {
  const node = h("div", { class: "questions" });
  return {
    node,
    /** @param {api.Question[]} questions */
    show(questions) {
      syncList(node, questions, (question) => question.approval_id, (question) => card(question, signal));
      node.querySelectorAll("fieldset").forEach(settle);
    },
  };
}

/** @param {string} detail */
const viewFor = (detail) => (hasDiff(detail) ? diffView() : plainText());

/**
 * @param {api.Question} question
 * @param {AbortSignal} signal
 */
function card(question, signal) {
  const { approval_id, task_id, stream } = question;
  /**
   * @param {string} verdict
   * @param {string} said
   */
  const decide = (verdict, said) => async () => {
    await call("decide", { approval_id, verdict });
    toast(`${said}: ${question.label}`);
  };
  const allow = [button("Approve", { icon: "check", kind: "primary" }, decide("approve", "Approved"))];
  if (question.subject) {
    allow.push(button("Always allow", { title: "Approve, and do not ask again until it changes" }, decide("always", "Always allowed")));
  }

  let detail;
  if (stream) {
    allow.forEach((each) => (each.disabled = true));
    detail = pagedText({ task_id, stream }, viewFor, signal, () => allow.forEach((each) => (each.disabled = false)));
  } else if (question.detail) {
    const view = viewFor(question.detail);
    view.add(question.detail, true);
    detail = view.node;
  }

  const asker = [question.client, question.person !== "local" && question.person].filter(Boolean).join(", for ");
  return h("article", { class: "card question", id: approval_id, tabindex: -1 },
    h("header", {}, h("h2", {}, question.summary), h("span", { class: "tag warn" }, icon("clock"), time("left", question.expires_at))),
    detail,
    facts([["Code from", question.origin], ["Asked by", asker], ["Workspace", question.workspace]]),
    h("footer", {},
      viewer.may("approve") ? h("fieldset", {}, allow) : h("span", { class: "faint" }, "Your token cannot approve."),
      (viewer.may("approve") || viewer.may("dispatch")) && button("Deny", { icon: "cross", kind: "danger" }, decide("deny", "Denied")),
      h("a", { href: addressOf("tasks", task_id) }, "View task")));
}
