// One task: what it asks, does and has done, and the ways to act on it.

import { call, Fault } from "../client.js";
import { watch } from "../live.js";
import { busy, button, callout, code, emptyState, facts, prose, section } from "../parts/controls.js";
import { fill, h, redraw } from "../parts/dom.js";
import { addressOf } from "../parts/frame.js";
import { icon } from "../parts/icons.js";
import { logSection } from "../parts/log.js";
import { questionList } from "../parts/question.js";
import { isLive, stateTag } from "../parts/state.js";
import { pagedText, plainText } from "../parts/stream.js";
import { span, time } from "../parts/time.js";
import { toast } from "../parts/toast.js";
import { isEmpty, valueView } from "../parts/value.js";
import { viewer } from "../viewer.js";
import { alertsSection } from "./alerts.js";
import { changesSection, checksSection } from "./changes.js";
import { timelineSection } from "./timeline.js";

/** @type {Record<string, string>} */
const DELIVERIES = { steered: "Sent to the agent", queued: "Queued as the agent's next turn", continued: "Continued as a new task" };

/**
 * @param {string} id
 * @param {AbortSignal} signal
 */
export function taskView(id, signal) {
  const slot = () => h("div", { class: "slot" });
  const [head, status, result, checks, changes, log, steer, timeline, request] = Array.from({ length: 9 }, slot);
  const questions = questionList(signal);
  const alerts = alertsSection(id, signal);
  const node = h("div", { class: "stack task" }, head, questions.node, status, alerts.node, result, checks, changes, log, steer, timeline, request);

  watch("tasks", signal, async () => {
    let detail;
    try {
      detail = await call("inspect", { task_id: id }, signal);
    } catch (error) {
      if (!(error instanceof Fault && error.code === "not_found")) throw error;
      return fill(node, emptyState("search", "No such task", "It may have been removed with other old ones."));
    }
    const { task, task_id, workspace, state, label, started, ended } = detail;
    const live = isLive(state);
    questions.show(state === "awaiting_approval" ? await call("questions", { id: task_id }, signal) : []);
    redraw(head, { task_id, state, label, started, ended, controller: detail.controller }, heading);
    redraw(status, [state, task.error, live && task.progress], () => statusNotes(task));
    alerts.show(detail);
    redraw(result, [task.result, task.truncated], () => resultSection(task, signal));
    redraw(checks, task.checks, checksSection);
    const diff = detail.streams?.find(({ name }) => name === "diff")?.size ?? 0;
    redraw(changes, { task_id, workspace, live, diff, changes: task.changes }, (data) => changesSection(data, signal));
    redraw(log, task_id, () => logSection(task_id, signal));
    redraw(steer, Boolean(task.session_id) && viewer.may("dispatch"), (open) => open && steerForm(detail));
    steer.querySelector("textarea")?.setAttribute("placeholder", live ? "Steer the agent while it works" : "Continue this session");
    redraw(timeline, [detail.timeline, detail.approvals, started], () => timelineSection(detail));
    redraw(request, [detail.worker, task.worktree], () => requestSection(detail));
  });
  return node;
}

/** @param {Pick<api.Row, "task_id" | "state" | "label" | "controller" | "started" | "ended">} task */
function heading({ task_id, state, label, controller, started, ended }) {
  const took = started && (ended ? span(Date.parse(ended) - Date.parse(started)) : time("since", started));
  return h("header", { class: "subject" },
    h("div", { class: "heading" },
      h("h2", {}, label),
      isLive(state) && viewer.may("dispatch") && button("Cancel", { icon: "stop", kind: "danger" }, () => call("cancel", { task_id }))),
    h("div", { class: "tags faint" }, stateTag(state), h("span", {}, controller, took && [" · ", took], " · ", task_id.slice(0, 8))));
}

/** @param {api.Task} task */
function statusNotes({ state, error, progress }) {
  return [
    state === "unknown" && callout("warn", "It was interrupted, and its effects may have happened. Check before you repeat it."),
    error && callout(state === "cancelled" || state === "declined" ? "plain" : "bad", h("strong", {}, error.code), " ", prose(error.message)),
    isLive(state) && progress && callout("busy", progress),
  ];
}

/**
 * @param {api.Task} task
 * @param {AbortSignal} signal
 */
function resultSection({ task_id, result, truncated, session_id }, signal) {
  if (truncated) return section("Result", null, pagedText({ task_id, stream: "result" }, plainText, signal));
  if (isEmpty(result)) return null;
  if (!session_id) return section("Result", null, valueView(result));
  const agent = /** @type {api.AgentResult} */ (result);
  return section("The agent says", h("span", { class: "faint" }, agent.executor, agent.tokens && ` · ${agent.tokens.toLocaleString()} tokens`),
    agent.message && h("blockquote", {}, agent.message),
    agent.refused?.map(({ request, reason }) => callout("warn", "It was not allowed to ", code(request), ": ", reason)),
    agent.notices?.map((notice) => h("p", { class: "faint" }, prose(notice))));
}

/** @param {api.Row} task */
function steerForm({ task_id, controller, workspace }) {
  const message = h("textarea", { rows: 1, required: true, "aria-label": "Message to the agent" });
  const submit = h("button", { class: "button" }, icon("send"), "Send");
  const send = async () => {
    const reply = await call("dispatch", { controller, workspace, task_id, instruction: message.value, wait_seconds: 0 });
    message.value = "";
    toast(DELIVERIES[reply.delivery ?? ""] ?? "Sent");
    location.hash = addressOf("tasks", reply.task_id);
  };
  message.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    submit.click();
  });
  return h("form", { class: "steer", onsubmit: () => busy(submit, send) }, message, submit);
}

/** @param {api.Detail} detail */
function requestSection({ task, input, instruction, label, ...row }) {
  return [
    instruction && instruction !== label && section("Instruction", null, valueView(instruction)),
    !isEmpty(input) && section("Input", null, valueView(input)),
    section("Details", null, facts([
      ["Task", code(row.task_id)],
      ["Workspace", row.workspace],
      ["Person", row.person !== "local" && row.person],
      ["Client", row.client],
      ["Hook", row.hook],
      ["Worker", row.worker],
      ["Session", code(task.session_id)],
      ["Worktree", code(task.worktree)],
    ])),
  ];
}
