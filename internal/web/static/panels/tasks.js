// Side executions: the live and recent tasks, beside the chosen one.

import { call } from "../client.js";
import { watch } from "../live.js";
import { button, emptyState, filters, tag } from "../parts/controls.js";
import { h, redraw } from "../parts/dom.js";
import { panel, split } from "../parts/frame.js";
import { icon } from "../parts/icons.js";
import { isLive, STATES } from "../parts/state.js";
import { time } from "../parts/time.js";
import { viewer } from "../viewer.js";
import { taskView } from "./task.js";

const PAGE = 50;

/** @type {[string, api.HistoryArgs][]} */
const FILTERS = [["All", {}], ["Live", { live: true }], ["Unfinished", { attention: true }]];
for (const state of /** @type {api.State[]} */ (Object.keys(STATES))) {
  if (!isLive(state)) FILTERS.push([STATES[state].name, { state }]);
}

/** @type {import("../shell.js").Panel} */
export function tasksPanel(signal) {
  const body = split({ view: "tasks", signal, idOf: (/** @type {api.Row} */ task) => task.task_id, row, detail: taskView });
  const all = h("input", { type: "checkbox", checked: true });
  const hooks = h("input", { type: "checkbox" });
  let filter = FILTERS[0][1];
  /** @type {string[]} the last task of each page before this one */
  let trail = [];
  let asked = "";

  const reload = watch("tasks", signal, async () => {
    const args = { ...filter, all: all.checked, workspace: all.checked ? "" : viewer.workspace, hooks: hooks.checked, before: trail.at(-1), limit: PAGE + 1 };
    const rows = await call("history", args, signal);
    if (asked !== (asked = JSON.stringify(args))) body.reset();
    body.show(rows.slice(0, PAGE));
    const older = rows.length > PAGE && rows[PAGE - 1].task_id;
    redraw(body.footer, [asked, older, rows.length === 0], () => [
      rows.length === 0 && nothing(filter === FILTERS[0][1]),
      trail.length > 0 && button("Newer", {}, () => turnTo(trail.slice(0, -1))),
      older && button("Older", {}, () => turnTo([...trail, older])),
    ]);
  });
  /** @param {string[]} pages */
  const turnTo = async (pages) => {
    trail = pages;
    await reload();
    body.footer.parentElement?.scrollTo(0, 0);
  };

  const bar = h("div", { class: "bar", onchange: () => turnTo([]) },
    filters("Status", FILTERS, (chosen) => (filter = chosen)),
    h("div", { class: "options" },
      h("label", {}, all, "All workspaces"),
      h("label", { title: "Include the runs of hooks that passed" }, hooks, "Hook runs")));
  return { node: panel({ title: "Side executions", about: "Scripts, coding agents and monitors that run beside your conversations.", bar }, body.node), select: body.select };
}

/** @param {boolean} unfiltered */
function nothing(unfiltered) {
  if (!unfiltered) return emptyState("search", "Nothing matches", "No task has this status.");
  return emptyState("pulse", "No tasks yet", "Ask your assistant to dispatch one, or run an ", h("a", { href: "#/blocks" }, "action block"), ".");
}

/** @param {api.Row} task */
function row(task) {
  const state = STATES[task.state];
  // What an ended task still needs is worded for a model.
  const review = task.attention && !isLive(task.state);
  const place = [state.name, task.hook ? "hook" : task.controller, viewer.workspaces.length > 1 && task.workspace, task.person !== viewer.person && task.person];
  return [
    h("span", { class: `mark ${state.tone}` }, icon(state.icon)),
    h("div", {},
      h("div", { class: "title" }, h("strong", {}, task.label), time("ago", task.created)),
      !review && task.note && h("p", {}, task.note),
      h("div", { class: "tags faint" }, place.filter(Boolean).join(" · "), review && tag("To review", "warn"))),
  ];
}
