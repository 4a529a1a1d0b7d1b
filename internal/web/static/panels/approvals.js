// Everything that waits for a decision, in every workspace.

import { call } from "../client.js";
import { watch } from "../live.js";
import { emptyState } from "../parts/controls.js";
import { h, redraw } from "../parts/dom.js";
import { column, panel } from "../parts/frame.js";
import { questionList } from "../parts/question.js";

const CARDS = 50;

/** @type {import("../shell.js").Panel} */
export function approvalsPanel(signal) {
  const list = questionList(signal);
  const footer = h("div");
  let wanted = "";
  const reload = watch("tasks", signal, async () => {
    const questions = await call("questions", {}, signal);
    // The approval that a link names comes first.
    questions.sort((a, b) => Number(b.approval_id === wanted) - Number(a.approval_id === wanted));
    list.show(questions.slice(0, CARDS));
    redraw(footer, questions.length, (count) => {
      if (count === 0) return emptyState("shield", "Nothing is waiting for you", "When a task needs your consent, it appears here with exactly what it would do.");
      return count > CARDS && h("p", { class: "faint" }, `${count - CARDS} more will follow these.`);
    });
  });
  return {
    node: panel({ title: "Approvals", about: "Nothing here runs until you allow it." }, column(list.node, footer)),
    select(id) {
      if (id === wanted) return;
      wanted = id;
      void reload();
    },
  };
}
