// Action blocks and capabilities: what each declares, and a form to run it.

import { call } from "../client.js";
import { busy, code, facts, section, tag } from "../parts/controls.js";
import { h } from "../parts/dom.js";
import { inputFields, typeName } from "../parts/form.js";
import { addressOf } from "../parts/frame.js";
import { icon } from "../parts/icons.js";
import { codes, manifestFacts, manifestPanel } from "../parts/manifest.js";
import { span } from "../parts/time.js";
import { viewer } from "../viewer.js";

const shared = {
  idOf: (/** @type {api.Action} */ action) => action.id,
  wantsTrust: (/** @type {api.Action} */ action) => !action.trusted,
  tags,
  detail,
};

/** @type {import("../shell.js").Panel} */
export const blocksPanel = (signal) => manifestPanel({
  ...shared,
  view: "blocks",
  title: "Action blocks",
  about: "Deterministic functions that a model, a hook or you can run.",
  plural: "blocks",
  folder: ".errandry/actionblocks/",
  itemsOf: ({ actions }) => actions.filter(({ type }) => type === "block"),
}, signal);

/** @type {import("../shell.js").Panel} */
export const capabilitiesPanel = (signal) => manifestPanel({
  ...shared,
  view: "capabilities",
  tabbed: true,
  title: "Capabilities",
  about: "A capability says what to do. Its type selects the executor that runs it.",
  plural: "capabilities",
  folder: ".errandry/capabilities/",
  itemsOf: ({ actions }) => actions.filter(({ type }) => type !== "block"),
}, signal);

/** @param {api.Action} action */
function tags(action) {
  return [action.type !== "block" && tag(action.type, "busy"), action.readonly && tag("Read-only", "good"), !action.trusted && tag("Not trusted", "warn")];
}

/** @param {api.Action} action */
function detail(action) {
  return [
    parameters("Inputs", action.input),
    parameters("Outputs", action.output),
    viewer.may("dispatch") && section("Run", null, runForm(action)),
    section("Details", null, facts([
      ["Entry point", code(action.entry_point)],
      ["Command", codes(action.command)],
      ["Executor", action.runs_on && h("a", { href: addressOf("executors", `executor:${action.runs_on}`) }, action.runs_on)],
      ["Dependencies", codes(action.dependencies)],
      ["Variables", codes(action.env)],
      ["Also covers", codes(action.covers)],
      ["Time limit", action.timeout && span(action.timeout / 1e6)],
      ["Network", action.network && "Allowed"],
      ["Runs", action.exclusive && "One at a time"],
      ...manifestFacts(action),
    ])),
  ];
}

/**
 * @param {string} title
 * @param {api.Schema} [schema]
 */
function parameters(title, schema) {
  const declared = Object.entries(schema?.properties ?? {});
  return declared.length > 0 && section(title, null, h("ul", { class: "parameters" }, declared.map(([name, each]) =>
    h("li", {},
      h("div", { class: "tags" }, h("strong", {}, name), code(typeName(each)), schema?.required?.includes(name) && tag("required")),
      h("div", {},
        h("p", {}, each.description),
        each.enum && h("p", { class: "faint" }, "One of ", codes(each.enum.map(String))),
        each.default !== undefined && h("p", { class: "faint" }, "By default ", code(JSON.stringify(each.default))))))));
}

/** @param {api.Action} action */
function runForm(action) {
  const fields = inputFields(action.input);
  const submit = h("button", { class: "button primary" }, icon("play"), "Run");
  const run = async () => {
    const task = await call("dispatch", { controller: "actions", action: action.id, input: fields.read(), workspace: viewer.workspace, wait_seconds: 0 });
    location.hash = addressOf("tasks", task.task_id);
  };
  return h("form", { class: "card run", onsubmit: () => busy(submit, run) }, fields.nodes, h("footer", {}, submit));
}
