// What a coding task changed, as git and the project's check found it.

import { call } from "../client.js";
import { button, callout, code, section, tag } from "../parts/controls.js";
import { diffView } from "../parts/diff.js";
import { h } from "../parts/dom.js";
import { addressOf } from "../parts/frame.js";
import { pagedText } from "../parts/stream.js";
import { viewer } from "../viewer.js";

/** @import { Tone } from "../parts/controls.js" */

/** @type {Record<string, [string, Tone]>} */
const STATES = {
  working: ["In its worktree", "busy"],
  none: ["None", "plain"],
  unapplied: ["Not applied", "warn"],
  conflict: ["In conflict", "bad"],
  applied: ["Applied", "good"],
  discarded: ["Discarded", "plain"],
  superseded: ["Carried into a later task", "plain"],
  in_place: ["Made in place", "good"],
  unverified: ["Not verified", "warn"],
};

/** @type {Record<string, Tone>} */
const FILE_TONES = { added: "good", deleted: "bad", modified: "busy" };

/**
 * @param {{task_id: string, workspace: string, live: boolean, diff: number, changes?: api.Changes}} task
 * @param {AbortSignal} signal
 */
export function changesSection({ task_id, workspace, live, diff, changes }, signal) {
  if (!changes) return null;
  // Each is a block like any other, so it goes on to ask for consent.
  const dispose = (/** @type {string} */ action) => async () => {
    const task = await call("dispatch", { controller: "actions", action, input: { task_id }, workspace, wait_seconds: 0 });
    location.hash = addressOf("tasks", task.task_id);
  };
  const open = !live && viewer.may("dispatch") && ["working", "unapplied", "conflict"].includes(changes.state);
  return section("Changes",
    [
      tag(...(STATES[changes.state] ?? [changes.state])),
      open && button("Discard", { kind: "danger" }, dispose("discard-changes")),
      open && button("Apply", { icon: "check", kind: "primary" }, dispose("apply-changes")),
    ],
    changes.state === "conflict" && callout("bad", "They no longer fit the workspace's files. Send the agent a message, and it rebases them."),
    changes.files.length > 0 && h("ul", { class: "files" },
      changes.files.map(({ path, status }) => h("li", {}, h("span", { class: `status ${FILE_TONES[status]}` }, status), code(path))),
      changes.more_files && h("li", { class: "faint" }, `and ${changes.more_files} more`)),
    diff > 0 && pagedText({ task_id, stream: "diff" }, diffView, signal));
}

/** @param {api.Checks | undefined} checks */
export function checksSection(checks) {
  return checks && section("Checks",
    checks.passed ? tag("Passed", "good") : tag(checks.exit_code ? `Failed with exit code ${checks.exit_code}` : "Failed", "bad"),
    checks.error && callout("bad", checks.error),
    checks.log && h("pre", { class: "text", tabindex: 0 }, checks.log));
}
