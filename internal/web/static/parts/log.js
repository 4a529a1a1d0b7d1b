// A window on a task's log. However long the log is, the tab holds one window of it.

import { call } from "../client.js";
import { pause, whileInView } from "../live.js";
import { button, section } from "./controls.js";
import { h, successor } from "./dom.js";
import { downloadButton, size, textOf } from "./stream.js";

const WINDOW = 64 << 10;

/**
 * The section stays hidden until the task has logged something.
 * @param {string} taskID
 * @param {AbortSignal} signal
 */
export function logSection(taskID, signal) {
  const source = { task_id: taskID, stream: "log" };
  const text = h("pre", { class: "text log", tabindex: 0 });
  const place = h("span", { class: "faint" });
  const nextMode = successor(signal);
  let [start, end] = [0, 0];

  // It scrolls with the log, unless the reader has scrolled back.
  let atEnd = true;
  const stayAtEnd = () => atEnd && text.scrollTo(0, text.scrollHeight);
  text.addEventListener("scroll", () => (atEnd = text.scrollHeight - text.scrollTop - text.clientHeight < 30));
  new ResizeObserver(stayAtEnd).observe(text);

  /**
   * @param {api.Page} page
   * @param {boolean} following
   */
  const show = (page, following) => {
    if (following && page.offset === end) {
      text.append(textOf(page));
    } else {
      text.textContent = textOf(page);
      start = page.offset;
    }
    end = page.next;
    node.hidden = page.size === 0;
    earlier.hidden = start === 0;
    later.hidden = latest.hidden = following;
    place.textContent = start === 0 && end === page.size ? "" : `${size(start)} to ${size(end)} of ${size(page.size)}`;
    if (following) stayAtEnd();
  };

  const follow = () => {
    const done = new AbortController();
    let behind = true;
    text.textContent = "";
    [start, end, atEnd] = [0, 0, true];
    void whileInView(AbortSignal.any([nextMode(), done.signal]), async (inView) => {
      const page = await call("read", { ...source, offset: behind ? -WINDOW : end, limit: WINDOW, follow: true }, inView);
      show(page, true);
      behind = page.next < page.size || end - start > 2 * WINDOW;
      if (!page.live && page.next === page.size) done.abort();
      await pause(behind ? 200 : 20);
    });
  };

  /**
   * @param {number} offset
   * @param {boolean} fromBelow
   */
  const browse = async (offset, fromBelow) => {
    const page = await call("read", { ...source, offset, limit: WINDOW }, nextMode());
    if (!fromBelow && page.next === page.size) return follow();
    show(page, false);
    text.scrollTop = fromBelow ? text.scrollHeight : 0;
  };

  const earlier = button("Earlier", { kind: "quiet" }, () => browse(Math.max(start - WINDOW, 0), true));
  const later = button("Later", { kind: "quiet" }, () => browse(end, false));
  const latest = button("Latest", { kind: "quiet" }, follow);
  const node = section("Log", [place, earlier, later, latest, downloadButton(source, signal)], text);
  node.hidden = true;
  follow();
  return node;
}
