// The marketplace: executors, blocks and capabilities to install.

import { call } from "../client.js";
import { announce } from "../live.js";
import { button, callout, code, emptyState, filters, prose, searchBox, tag } from "../parts/controls.js";
import { fill, h, redraw, syncList } from "../parts/dom.js";
import { column, panel } from "../parts/frame.js";
import { capabilityTabs } from "../parts/manifest.js";
import { report, toast } from "../parts/toast.js";
import { viewer } from "../viewer.js";

const CARDS = 200;

/** @param {api.Listing} item */
const refOf = (item) => `${item.index}/${item.name}`;

/** @type {import("../shell.js").Panel} */
export function marketplacePanel(signal) {
  const [notes, cards, footer] = [h("div", { class: "slot" }), h("div", { class: "market" }), h("div", { class: "faint" }, "Reading the indexes…")];
  /** @type {api.Listing[]} */
  let items = [];
  let kind = "";

  const show = () => {
    const found = items.filter((item) => (!kind || item.kind === kind) && search.matches(refOf(item), item.description, item.type, item.supported_types?.join(" ")));
    syncList(cards, found.slice(0, CARDS), refOf, () => h("article", { class: "card" }), (element, item) => redraw(element, item, () => card(item, load)));
    fill(footer,
      items.length === 0 ? emptyState("download", "The marketplace is empty", "Name an index under ", code("marketplace"), " in ", code("config.yaml"), ".")
        : found.length === 0 && emptyState("search", "Nothing matches", "Try other words, or another kind."),
      found.length > CARDS && `The first ${CARDS} of ${found.length}. Search to see the others.`);
  };
  // Indexes may be far away, so they are read only when the person asks.
  const load = async () => {
    const results = await call("marketplace.search", {}, signal);
    items = results.items;
    fill(notes, results.problems?.map(({ name, message, hint }) => callout("warn", name && h("strong", {}, name), " ", prose([message, hint].filter(Boolean).join("; ")))));
    show();
  };
  const search = searchBox("Search the marketplace", show);
  const kinds = filters("Kind", [["All", ""], ["Executors", "executor"], ["Blocks", "block"], ["Capabilities", "capability"]], (chosen) => {
    kind = chosen;
    show();
  });
  load().catch(report);

  return {
    node: panel({
      title: "Capabilities",
      about: "What you install from the marketplace still asks before it runs.",
      tools: button("Refresh", { icon: "refresh" }, load),
      bar: [capabilityTabs("marketplace"), h("div", { class: "bar" }, search.node, kinds)],
    }, column(notes, cards, footer)),
  };
}

/**
 * @param {api.Listing} item
 * @param {() => Promise<void>} reload
 */
function card(item, reload) {
  /**
   * @param {"install" | "update" | "remove"} verb
   * @param {string} said
   */
  const change = (verb, said) => async () => {
    await call(`marketplace.${verb}`, { name: refOf(item) });
    toast(`${said} ${item.name}`);
    announce("registry");
    await reload();
  };
  return [
    h("div", { class: "title" }, h("strong", {}, item.name), h("span", { class: "faint" }, item.version)),
    h("p", {}, item.description),
    h("div", { class: "tags" }, tag(item.kind), (item.supported_types ?? [item.type]).map((type) => type && tag(type, "busy")), item.installed && tag(`Installed ${item.installed}`, "good")),
    h("footer", {},
      h("span", { class: "faint" }, `From ${item.index}`),
      viewer.may("admin") && [
        item.installed ? button("Remove", { kind: "danger" }, change("remove", "Removed")) : button("Install", { icon: "download" }, change("install", "Installed")),
        item.upgradable && button("Update", { kind: "primary" }, change("update", "Updated")),
      ]),
  ];
}
