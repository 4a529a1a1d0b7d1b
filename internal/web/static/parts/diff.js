// Colours a unified diff. People approve what they see here, so it leaves out
// only the lines of a file's header that repeat its name or give its hashes.

import { h } from "./dom.js";

const FILE = "diff --git ";

/** @param {string} text */
export const hasDiff = (text) => text.startsWith(FILE) || text.includes(`\n${FILE}`);

/** @returns {import("./stream.js").TextView} */
export function diffView() {
  const node = h("div", { class: "diff", tabindex: 0 });
  let unfinished = "";
  let path = "";
  /** @type {{before: number, after: number} | undefined} the next lines' numbers, inside a hunk */
  let at;

  /** @param {string} line */
  const draw = (line) => {
    if (line.startsWith(FILE)) {
      [path, at] = [/^diff --git a\/(.*) b\/\1$/.exec(line)?.[1] ?? "", undefined];
      return h("div", { class: "file" }, path || line);
    }
    const hunk = /^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@/.exec(line);
    if (hunk) {
      at = { before: Number(hunk[1]), after: Number(hunk[2]) };
      return h("div", { class: "hunk" }, line);
    }
    if (at && line[0] === "+") return h("div", { class: "line added", "data-after": at.after++ }, line);
    if (at && line[0] === "-") return h("div", { class: "line removed", "data-before": at.before++ }, line);
    if (at && line[0] === " ") return h("div", { class: "line", "data-before": at.before++, "data-after": at.after++ }, line);
    const repeats = [`--- a/${path}`, `+++ b/${path}`, "--- /dev/null", "+++ /dev/null"].includes(line.trimEnd());
    return repeats || /^index [0-9a-f]+\.\.[0-9a-f]+( \d+)?$/.test(line) ? "" : h("div", { class: "note" }, line);
  };

  return {
    node,
    add(text, last) {
      const lines = (unfinished + text).split("\n");
      unfinished = lines.pop() ?? "";
      if (last && unfinished) lines.push(unfinished);
      for (const line of lines) node.append(draw(line));
    },
  };
}
