// How each state of a task looks.

import { h } from "./dom.js";
import { icon } from "./icons.js";

/** @type {Record<api.State, {name: string, tone: import("./controls.js").Tone, icon: import("./icons.js").Name}>} */
export const STATES = {
  awaiting_approval: { name: "Awaiting approval", tone: "warn", icon: "shield" },
  queued: { name: "Queued", tone: "plain", icon: "clock" },
  running: { name: "Running", tone: "busy", icon: "spinner" },
  completed: { name: "Completed", tone: "good", icon: "done" },
  failed: { name: "Failed", tone: "bad", icon: "failed" },
  timeout: { name: "Timed out", tone: "bad", icon: "clock" },
  cancelled: { name: "Cancelled", tone: "plain", icon: "ban" },
  declined: { name: "Declined", tone: "plain", icon: "ban" },
  unknown: { name: "Unknown", tone: "warn", icon: "unknown" },
};

/** @param {api.State} state */
export const isLive = (state) => state === "awaiting_approval" || state === "queued" || state === "running";

/** @param {api.State} state */
export const stateTag = (state) => h("span", { class: `tag state ${STATES[state].tone}` }, icon(STATES[state].icon), STATES[state].name);
