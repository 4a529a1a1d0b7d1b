// What blocks, capabilities and executors have in common, and the panel that lists any of them.

import { refreshButton, watchInventory } from "../inventory.js";
import { viewer } from "../viewer.js";
import { callout, code, emptyState, filters, searchBox, tag } from "./controls.js";
import { h, redraw } from "./dom.js";
import { panel, split } from "./frame.js";
import { trustButtons } from "./trust.js";

/** @import { Child } from "./dom.js" */

const ROWS = 200;

/** @type {Record<string, string>} in order of precedence */
const SOURCES = { project: "Project", runtime: "Runtime", global: "Global", builtin: "Built-in" };

/** @param {api.Manifest} manifest */
const rank = ({ source }) => Object.keys(SOURCES).indexOf(source);

/** @param {api.Manifest} manifest */
const sourceTag = ({ source, marketplace }) => tag(marketplace ? "Marketplace" : SOURCES[source]);

/** @param {string} current */
export function capabilityTabs(current) {
  return h("nav", { class: "tabs", "aria-label": "Capabilities" }, ["Capabilities", "Executors", "Marketplace"].map((name) =>
    h("a", { href: `#/${name.toLowerCase()}`, "aria-current": name.toLowerCase() === current && "page" }, name)));
}

/** @param {string[] | undefined} words */
export const codes = (words) => words?.length && h("span", { class: "tags" }, words.map(code));

/**
 * @param {api.Manifest} manifest
 * @returns {[string, Child][]}
 */
export const manifestFacts = (manifest) => [["Author", manifest.author], ["Tags", codes(manifest.tags)], ["Manifest", code(manifest.file)]];

/**
 * @template {api.Manifest} T
 * @typedef {object} Kind
 * @property {string} view
 * @property {string} title
 * @property {string} about
 * @property {string} plural
 * @property {string} folder where a new one goes
 * @property {boolean} [tabbed]
 * @property {(inventory: api.Inventory) => T[]} itemsOf
 * @property {(item: T) => string} idOf
 * @property {(item: T) => boolean} wantsTrust
 * @property {(item: T) => Child} tags
 * @property {(item: T) => Child} detail
 */

/**
 * @template {api.Manifest} T
 * @param {Kind<T>} kind
 * @param {AbortSignal} signal
 */
export function manifestPanel(kind, signal) {
  /** @typedef {{item: T, hides: api.Manifest[], granted: boolean}} Entry */
  /** @type {(inventory: api.Inventory) => Entry[]} */
  const entriesOf = (inventory) => {
    const hidden = Map.groupBy(inventory.shadowed, ({ id }) => id);
    const grants = new Set(inventory.grants.map(({ subject }) => subject));
    return kind.itemsOf(inventory).toSorted((a, b) => rank(a) - rank(b)).map((item) => ({
      item,
      hides: (hidden.get(kind.idOf(item)) ?? []).map(({ manifest }) => manifest),
      granted: grants.has(kind.idOf(item)),
    }));
  };
  /** @type {(entry: Entry) => Child} */
  const tags = ({ item, hides }) => h("span", { class: "tags" }, sourceTag(item), kind.tags(item), hides.length && tag("Shadows another", "warn"));

  const body = split({
    view: kind.view,
    signal,
    idOf: (/** @type {Entry} */ { item }) => kind.idOf(item),
    row: (entry) => h("div", {},
      h("div", { class: "title" }, h("strong", {}, entry.item.name), h("span", { class: "faint" }, entry.item.version)),
      h("p", {}, entry.item.description),
      tags(entry)),
    detail(id, life) {
      const node = h("div", { class: "stack" });
      watchInventory(life, (inventory) =>
        redraw(node, entriesOf(inventory).find(({ item }) => kind.idOf(item) === id), (entry) =>
          entry ? [heading(entry.item, tags(entry), trustButtons(id, kind.wantsTrust(entry.item), entry.granted)), entry.hides.map(shadowNote), kind.detail(entry.item)]
            : emptyState("search", "Not found", `The workspace ${viewer.workspace} has no ${id}.`)));
      return node;
    },
  });

  let source = "";
  const narrow = () => {
    body.reset();
    void reload();
  };
  const search = searchBox(`Search ${kind.plural}`, narrow);
  const reload = watchInventory(signal, (inventory) => {
    const all = entriesOf(inventory);
    const found = all.filter(({ item }) => (!source || item.source === source) && search.matches(item.name, item.description, item.tags?.join(" ")));
    body.show(found.slice(0, ROWS));
    redraw(body.footer, [found.length, all.length], () => {
      if (all.length === 0) return emptyState("layers", `No ${kind.plural} yet`, "Add one under ", code(kind.folder), ", or look in the marketplace.");
      if (found.length === 0) return emptyState("search", "Nothing matches", "Try other words, or another source.");
      return found.length > ROWS && h("p", { class: "faint" }, `The first ${ROWS} of ${found.length}. Search to see the others.`);
    });
  });

  const sources = filters("Source", [["All", ""], ...Object.entries(SOURCES).map(([key, name]) => /** @type {[string, string]} */ ([name, key]))], (key) => {
    source = key;
    narrow();
  });
  const bar = [kind.tabbed && capabilityTabs(kind.view), h("div", { class: "bar" }, search.node, sources)];
  return { node: panel({ ...kind, tools: refreshButton(), bar }, body.node), select: body.select };
}

/**
 * @param {api.Manifest} manifest
 * @param {Child} tags
 * @param {Child} tools
 */
function heading(manifest, tags, tools) {
  return h("header", { class: "subject" },
    h("div", { class: "heading" }, h("h2", {}, manifest.name, " ", h("small", {}, manifest.version)), h("div", { class: "tags" }, tools)),
    manifest.description && h("p", {}, manifest.description),
    tags);
}

/** @param {api.Manifest} hidden */
function shadowNote(hidden) {
  return callout("warn", `It shadows the ${SOURCES[hidden.source].toLowerCase()} ${hidden.name} ${hidden.version ?? ""}`.trimEnd(), hidden.file && [" in ", code(hidden.file)], ".");
}
