// What does not work in the chosen workspace, each with its fix.

import { refreshButton, watchInventory } from "../inventory.js";
import { code, emptyState, prose, section } from "../parts/controls.js";
import { h, redraw } from "../parts/dom.js";
import { column, panel } from "../parts/frame.js";
import { icon } from "../parts/icons.js";

/** @type {import("../shell.js").Panel} */
export function problemsPanel(signal) {
  const list = h("div", { class: "stack" });
  watchInventory(signal, ({ problems, not_set_up, executors }) => {
    const named = new Set(problems.map(({ name }) => name));
    const absent = [
      ...Object.entries(not_set_up ?? {}).map(([name, message]) => ({ name, message })),
      ...executors.flatMap(({ name, unusable }) => (unusable && !named.has(name) ? { name, message: unusable } : [])),
    ];
    redraw(list, [problems, absent], () => [
      problems.length ? h("div", { class: "problems" }, problems.map((problem) => card(problem, "bad")))
        : emptyState("done", "No problems", "Every manifest loads. To try each program and service too, run ", code("errandry doctor"), "."),
      absent.length > 0 && section("Not set up", null, absent.map((each) => card(each, "plain"))),
    ]);
  });
  return { node: panel({ title: "Problems", about: "Broken manifests, failed upstreams and missing programs.", tools: refreshButton() }, column(list)) };
}

/**
 * @param {api.Problem} problem
 * @param {"bad" | "plain"} tone
 */
function card({ name, file, line, message, hint }, tone) {
  return h("article", { class: "card problem" },
    h("span", { class: `mark ${tone}` }, icon(tone === "bad" ? "warning" : "info")),
    h("div", {},
      name && h("strong", {}, name),
      h("p", {}, prose(message)),
      hint && h("p", {}, h("span", { class: "fix" }, "Fix"), prose(hint)),
      file && h("p", { class: "faint" }, code(line ? `${file}:${line}` : file))));
}
