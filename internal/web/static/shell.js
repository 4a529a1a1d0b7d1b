// The frame around the panels: navigation, the counts that ask for attention,
// and the state of the connection. The address is #/VIEW or #/VIEW/ID.

import { call, signOut, wayIn } from "./client.js";
import { keepInventory, watchInventory } from "./inventory.js";
import { announce, listen, watch } from "./live.js";
import { blocksPanel, capabilitiesPanel } from "./panels/actions.js";
import { approvalsPanel } from "./panels/approvals.js";
import { executorsPanel } from "./panels/executors.js";
import { marketplacePanel } from "./panels/marketplace.js";
import { problemsPanel } from "./panels/problems.js";
import { tasksPanel } from "./panels/tasks.js";
import { button } from "./parts/controls.js";
import { fill, h, redraw, successor } from "./parts/dom.js";
import { icon } from "./parts/icons.js";
import { watchApprovals } from "./pending.js";
import { viewer } from "./viewer.js";

/** @typedef {(signal: AbortSignal) => {node: HTMLElement, select?: (id: string) => void}} Panel */

/** @type {{title: string, short: string, icon: import("./parts/icons.js").Name, views: Record<string, Panel>}[]} */
const SECTIONS = [
  { title: "Approvals", short: "Approvals", icon: "shield", views: { approvals: approvalsPanel } },
  { title: "Side executions", short: "Tasks", icon: "pulse", views: { tasks: tasksPanel } },
  { title: "Action blocks", short: "Blocks", icon: "block", views: { blocks: blocksPanel } },
  { title: "Capabilities", short: "Capabilities", icon: "layers", views: { capabilities: capabilitiesPanel, executors: executorsPanel, marketplace: marketplacePanel } },
  { title: "Problems", short: "Problems", icon: "warning", views: { problems: problemsPanel } },
];

/** @param {AbortSignal} signal */
export function shell(signal) {
  keepInventory(signal);
  const badges = SECTIONS.map(() => h("span", { class: "badge" }));
  const links = SECTIONS.map((section, i) =>
    h("a", { href: `#/${Object.keys(section.views)[0]}`, "aria-label": section.title },
      icon(section.icon), h("span", { class: "long" }, section.title), h("span", { class: "short" }, section.short), badges[i]));
  const main = h("main", { tabindex: -1 });

  const nextPanel = successor(signal);
  /** @type {ReturnType<Panel> & {view: string} | undefined} */
  let shown;
  const route = () => {
    const [, asked, id = ""] = location.hash.split("/");
    const section = SECTIONS.find(({ views }) => Object.hasOwn(views, asked));
    const view = section ? asked : "tasks";
    if (view !== shown?.view) {
      const owner = section ?? SECTIONS[1];
      links.forEach((link, i) => (link.ariaCurrent = SECTIONS[i] === owner ? "page" : null));
      shown = { view, ...owner.views[view](nextPanel()) };
      fill(main, shown.node);
    }
    shown.select?.(new URLSearchParams(`id=${id}`).get("id") ?? ""); // unlike decodeURIComponent, it never throws
  };
  addEventListener("hashchange", route, { signal });
  addEventListener("keydown", (event) => shortcut(event, links, main), { signal });
  route();

  watchApprovals(badges[0], signal);
  watchInventory(signal, ({ problems }) => (badges[4].textContent = problems.length ? String(problems.length) : ""));

  return h("div", { class: "shell" },
    h("header", { class: "side" },
      h("div", { class: "brand" }, h("img", { src: "icon.svg", alt: "", width: 26, height: 26 }), "Errandry"),
      workspacePicker(signal),
      h("nav", { "aria-label": "Panels" }, links),
      h("footer", {},
        h("span", { class: "who", title: `Errandry ${viewer.version}` }, viewer.person === "local" ? "Local" : viewer.person),
        button("Sign out", { icon: "leave", kind: "quiet" }, signOut))),
    offlineBanner(signal),
    main);
}

/**
 * The digits choose a panel, and / its search box. No key decides anything.
 * @param {KeyboardEvent} event
 * @param {HTMLElement[]} links
 * @param {HTMLElement} main
 */
function shortcut(event, links, main) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.activeElement?.matches("input, textarea, select")) return;
  const link = links[Number(event.key) - 1];
  const target = link ? main : event.key === "/" && main.querySelector("input[type=search]");
  if (!(target instanceof HTMLElement)) return;
  event.preventDefault();
  link?.click();
  target.focus();
}

/** @param {AbortSignal} signal */
function workspacePicker(signal) {
  const picker = h("select", { "aria-label": "Workspace" });
  picker.addEventListener("change", () => {
    viewer.moveTo(picker.value);
    announce("registry", "tasks");
  });
  watch("registry", signal, async () => {
    const before = viewer.workspace;
    viewer.learn(await call("workspaces", {}, signal));
    redraw(picker, viewer.workspaces, (names) => names.map((name) => h("option", {}, name)));
    picker.value = viewer.workspace;
    if (viewer.workspace !== before) announce("registry", "tasks");
  });
  return h("label", { class: "workspace" }, icon("folder"), picker);
}

/** @param {AbortSignal} signal */
function offlineBanner(signal) {
  const banner = h("div", { class: "offline", role: "alert", hidden: true });
  void wayIn().then((way) =>
    fill(banner, "Errandry does not answer, so this may be out of date. ",
      way === "link" ? ["Run ", h("code", {}, "errandry ui"), " to open it again."] : "Trying again…"));
  listen("offline", signal, () => (banner.hidden = false));
  listen("online", signal, () => (banner.hidden = true));
  return banner;
}
