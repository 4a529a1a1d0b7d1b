// Signs the browser in, and shows the panels for as long as it stays so.

import { call, Fault, hasToken, onSignedOut, redeem } from "./client.js";
import { followChanges } from "./live.js";
import { fill } from "./parts/dom.js";
import { keepClocksRunning } from "./parts/time.js";
import { clearToasts } from "./parts/toast.js";
import { shell } from "./shell.js";
import { signInScreen } from "./signin.js";
import { viewer } from "./viewer.js";

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
let visit = new AbortController();

/** Spends the code of a link from `errandry ui`, which leaves no trace in the history. */
async function useLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  const code = link.get("code");
  if (!code) return;
  history.replaceState(null, "", `#/${link.get("view") ?? ""}`);
  await redeem(code).catch((error) => {
    if (!hasToken()) throw error;
  });
}

async function enter() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  try {
    await useLink();
    if (!hasToken()) return await leave("");
    const [report, workspaces, counts] = await Promise.all([
      call("info", {}, signal),
      call("workspaces", {}, signal),
      call("changes", { tasks: 0, registry: 0 }, signal),
    ]);
    viewer.become(report, workspaces);
    fill(app, shell(signal));
    onSignedOut(leave, signal);
    void followChanges(counts, signal);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    await leave(error.message);
  }
}

/** @param {string} reason */
async function leave(reason) {
  visit.abort();
  clearToasts();
  document.title = "Errandry";
  fill(app, await signInScreen(reason, enter));
}

// A link that is pasted into an open tab changes only the fragment.
addEventListener("hashchange", () => location.hash.startsWith("#code=") && enter());
keepClocksRunning();
void enter();
