// A monitor's alerts, newest first, each with the frame that raised it.

import { section, tag } from "../parts/controls.js";
import { h, syncList } from "../parts/dom.js";
import { blobURL } from "../parts/stream.js";
import { time } from "../parts/time.js";
import { report } from "../parts/toast.js";

/**
 * @param {string} taskID
 * @param {AbortSignal} signal
 */
export function alertsSection(taskID, signal) {
  const figures = h("div", { class: "alerts" });
  const node = section("Alerts", null, figures);
  node.hidden = true;

  /** @param {api.Event} alert */
  const frame = ({ frame: stream = "", text }) => {
    const image = h("img", { alt: text });
    const link = h("a", { target: "_blank", title: "Open at full size" }, image);
    blobURL({ task_id: taskID, stream }, "image/jpeg", signal).then((url) => (image.src = link.href = url), report);
    return link;
  };

  return {
    node,
    /** @param {api.Detail} detail */
    show({ timeline, streams }) {
      const alerts = timeline.filter(({ kind }) => kind === "alert").toReversed();
      const kept = new Set(streams?.map(({ name }) => name));
      node.hidden = alerts.length === 0;
      syncList(figures, alerts, (alert) => `${alert.at} ${alert.frame}`, (alert) =>
        h("figure", {},
          kept.has(alert.frame ?? "") ? frame(alert) : h("div", { class: "gone faint" }, "The frame is no longer kept"),
          h("figcaption", {},
            h("p", {}, alert.text),
            h("div", { class: "tags faint" }, alert.urgent && tag("Urgent", "bad"), h("span", {}, alert.camera && `${alert.camera} · `, time("clock", alert.at))))));
    },
  };
}
