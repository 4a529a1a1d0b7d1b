// What happened to a task, in order.

import { section } from "../parts/controls.js";
import { h } from "../parts/dom.js";
import { STATES } from "../parts/state.js";
import { time } from "../parts/time.js";

/** @typedef {[title: string, tone: import("../parts/controls.js").Tone]} Look */

/** @type {Record<string, Look>} by an event's kind or a decision's verdict */
const LOOKS = {
  approval: ["Asked for approval", "warn"],
  approve: ["Approved", "good"],
  always: ["Always allowed", "good"],
  deny: ["Denied", "bad"],
  withdrawn: ["The question was withdrawn", "plain"],
  expired: ["Time ran out", "plain"],
  message: ["Message sent", "busy"],
  alert: ["Alert", "bad"],
  blind: ["Lost sight", "warn"],
  recovered: ["Recovered", "good"],
  cap: ["Reached a limit", "warn"],
};

// These exist for hooks, or repeat what the task's own times say.
const UNSAID = new Set(["ended", "threadCreated", "threadCompleted", "agentStarted", "agentCompleted"]);

/** @param {api.Detail} task */
export function timelineSection(task) {
  /** @type {{at?: string, look: Look, text?: string}[]} */
  const steps = [
    { at: task.created, look: ["Dispatched", "plain"], text: task.hook ? `by the hook ${task.hook}` : task.client && `by ${task.client}` },
    ...task.timeline.filter(({ kind }) => !UNSAID.has(kind)).map(({ at, kind, text }) => ({ at, look: LOOKS[kind] ?? [kind, "plain"], text })),
    ...(task.approvals ?? []).map(({ decided, verdict = "", by, channel }) => ({
      at: decided,
      look: LOOKS[verdict],
      text: [by && by !== "local" && `by ${by}`, channel && `through the ${channel}`].filter(Boolean).join(" "),
    })),
    { at: task.started, look: ["Started", "busy"] },
    { at: task.ended, look: [STATES[task.state].name, STATES[task.state].tone] },
  ];
  const moment = (/** @type {{at?: string}} */ { at }) => Date.parse(at ?? "");
  return section("Timeline", null, h("ol", { class: "timeline" },
    steps.filter(({ at }) => at).toSorted((a, b) => moment(a) - moment(b)).map(({ at = "", look: [title, tone], text }) =>
      h("li", {}, h("span", { class: `dot ${tone}` }), h("div", {}, h("strong", {}, title), " ", text), time("clock", at)))));
}
