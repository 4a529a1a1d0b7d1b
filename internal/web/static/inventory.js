// What is installed in the chosen workspace. It can be large and several views
// show it, so it is fetched once for each change.

import { call } from "./client.js";
import { announce, listen, watch } from "./live.js";
import { button } from "./parts/controls.js";
import { toast } from "./parts/toast.js";
import { viewer } from "./viewer.js";

/** @type {Promise<api.Inventory> | undefined} */
let latest;

/**
 * Call it before any view watches, so that it hears of each change first.
 * @param {AbortSignal} signal
 */
export function keepInventory(signal) {
  latest = undefined;
  listen("registry", signal, () => (latest = undefined));
}

/**
 * @param {AbortSignal} signal
 * @param {(inventory: api.Inventory) => void} show
 */
export function watchInventory(signal, show) {
  return watch("registry", signal, async () => show(await (latest ??= call("inventory", { workspace: viewer.workspace }))));
}

export function refreshButton() {
  return button("Refresh", { icon: "refresh" }, async () => {
    await call("inventory", { workspace: viewer.workspace, refresh: true });
    announce("registry");
    toast("Scanned again");
  });
}
