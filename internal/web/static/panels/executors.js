// Executors: what runs each type of capability, and each role.

import { callout, code, facts, prose, section, tag } from "../parts/controls.js";
import { codes, manifestFacts, manifestPanel } from "../parts/manifest.js";

/**
 * Nobody has every agent that Errandry has an executor for, so a missing one is no fault.
 * @param {api.Executor} unusable
 */
const toneOf = ({ source }) => (source === "builtin" ? "plain" : "bad");

/** @type {import("../shell.js").Panel} */
export const executorsPanel = (signal) => manifestPanel({
  view: "executors",
  tabbed: true,
  title: "Capabilities",
  about: "Where several executors support a type, project beats global, and global beats built-in.",
  plural: "executors",
  folder: ".errandry/capabilities/executors/",
  itemsOf: ({ executors }) => executors,
  idOf: ({ name }) => `executor:${name}`,
  wantsTrust: ({ unusable, source, marketplace }) => Boolean(unusable) && (source === "project" || Boolean(marketplace)),
  tags: (executor) => [
    [...(executor.supported_types ?? []), ...(executor.roles ?? [])].map((name) => tag(name, "busy")),
    executor.unusable && tag("Not usable", toneOf(executor)),
  ],
  detail: (executor) => [
    executor.unusable && callout(toneOf(executor), prose(executor.unusable)),
    section("Details", null, facts([
      ["Supported types", codes(executor.supported_types)],
      ["Roles", codes(executor.roles)],
      ["Adapter", code(executor.adapter)],
      ["Operations", codes(executor.operations?.map(({ name }) => name))],
      ["Entry point", code(executor.entry_point)],
      ["Command", codes(executor.command)],
      ...manifestFacts(executor),
    ])),
  ],
}, signal);
