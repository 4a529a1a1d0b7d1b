// Keeps what is shown current. One long poll says that something changed, and
// each view then asks again for what it shows.

import { call } from "./client.js";
import { report } from "./parts/toast.js";

/** @typedef {"tasks" | "registry" | "online" | "offline"} Topic */

const BACKGROUND_PAUSE = 5000;
const topics = new EventTarget();

/** @param {Topic[]} names */
export const announce = (...names) => names.forEach((name) => topics.dispatchEvent(new Event(name)));

/**
 * @param {Topic} topic
 * @param {AbortSignal} signal
 * @param {() => void} listener
 */
export const listen = (topic, signal, listener) => topics.addEventListener(topic, listener, { signal });

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Runs load now, after each change, and when the returned function is called.
 * Runs never overlap, so an old reply cannot replace a newer one.
 * @param {Topic} topic
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} load
 */
export function watch(topic, signal, load) {
  let running = false;
  let stale = false;
  const reload = async () => {
    stale = true;
    if (running) return;
    for (running = true; stale && !signal.aborted; ) {
      stale = false;
      await load().catch((error) => error.code === "offline" || report(error));
    }
    running = false;
  };
  listen(topic, signal, reload);
  void reload();
  return reload;
}

/**
 * Repeats step until the signal ends, but only while the tab is in view: a
 * browser allows six connections to a server, and each long poll holds one.
 * @param {AbortSignal} signal
 * @param {(inView: AbortSignal) => Promise<void>} step
 */
export async function whileInView(signal, step) {
  while (!signal.aborted) {
    const turn = new AbortController();
    const inView = AbortSignal.any([signal, turn.signal]);
    const over = new Promise((resolve) => inView.addEventListener("abort", resolve));
    document.addEventListener("visibilitychange", () => turn.abort(), { signal: inView });
    while (!document.hidden && !inView.aborted) await step(inView).catch(() => Promise.race([over, pause(1000)]));
    await over;
  }
}

/**
 * @param {api.Counts} seen
 * @param {AbortSignal} signal
 */
export async function followChanges(seen, signal) {
  const background = setInterval(() => document.hidden && announce("tasks"), BACKGROUND_PAUSE);
  let burst = 0;
  await whileInView(signal, async (inView) => {
    const asked = performance.now();
    const now = await call("changes", seen, inView).catch((error) => {
      if (inView.aborted) throw error;
      seen = { tasks: 0, registry: 0 }; // so that all is loaded afresh once it answers
      announce("offline");
      throw error;
    });
    announce("online");
    if (now.registry !== seen.registry) announce("registry");
    if (now.tasks !== seen.tasks) announce("tasks");
    seen = now;
    // A few changes show at once. A flood shows four times a second.
    burst = performance.now() - asked < 50 ? burst + 1 : 0;
    await pause(burst > 20 ? 250 : 10);
  });
  clearInterval(background);
}
