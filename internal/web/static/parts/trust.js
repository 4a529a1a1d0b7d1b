// Trusting a version of a block or an executor ahead of any run, and taking that back.

import { call } from "../client.js";
import { viewer } from "../viewer.js";
import { button, facts } from "./controls.js";
import { h } from "./dom.js";
import { toast } from "./toast.js";

/**
 * @param {string} name
 * @param {boolean} wanted
 * @param {boolean} granted
 */
export function trustButtons(name, wanted, granted) {
  const revoke = async () => {
    await call("trust.revoke", { workspace: viewer.workspace, name });
    toast(`No longer trusted: ${name}`);
  };
  return [
    granted && viewer.may("dispatch") && button("Stop trusting", {}, revoke),
    wanted && viewer.may("approve") && button("Review and trust", { icon: "shield" }, () => review(name)),
  ];
}

/** @param {string} name */
async function review(name) {
  const { workspace } = viewer;
  const consent = await call("trust.review", { workspace, name });
  const dialog = h("dialog", { class: "card question", "aria-label": `Trust ${name}` });
  const trust = async () => {
    dialog.close();
    await call("trust", { workspace, name, version: consent.version });
    toast(`Trusted: ${name}`);
  };
  const leave = button("Not now", {}, () => dialog.close());
  leave.autofocus = true;
  dialog.append(
    h("h2", {}, consent.summary),
    h("pre", { class: "text" }, consent.detail),
    facts([["Code from", consent.origin], ["Workspace", workspace], ["Lasts", "Until its files change"]]),
    h("footer", {}, button("Trust this version", { icon: "check", kind: "primary" }, trust), leave));
  dialog.addEventListener("close", () => dialog.remove());
  document.getElementById("app")?.appendChild(dialog).showModal();
}
