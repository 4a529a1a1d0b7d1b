// Line icons on a 24-unit grid.

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";

const PATHS = {
  back: "M14 6l-6 6 6 6",
  ban: `${RING}M5.7 5.7l12.6 12.6`,
  block: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  check: "M5 12.5l4.5 4.5L19 7.5",
  clock: `${RING}M12 7.5V12l3 2`,
  cross: "M6.5 6.5l11 11M17.5 6.5l-11 11",
  done: `${RING}M8.3 12.3l2.6 2.6 4.8-5.3`,
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  failed: `${RING}M9 9l6 6M15 9l-6 6`,
  folder: "M3.5 7a2 2 0 0 1 2-2h4l2 2.5h7a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2h-13a2 2 0 0 1-2-2z",
  info: `${RING}M12 11v5M12 8v.1`,
  layers: "M12 4l9 4.5-9 4.5-9-4.5zM3 12.5l9 4.5 9-4.5M3 16.5l9 4.5 9-4.5",
  leave: "M10 5H6v14h4M11 12h9M16.5 8.5L20 12l-3.5 3.5",
  play: "M8 5.5v13l10.5-6.5z",
  pulse: "M3 12h4l2.5-7 5 14 2.5-7h4",
  refresh: "M19.5 13a7.6 7.6 0 1 1-2-6.3L20 9M20 4v5h-5",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM15.5 15.5L20 20",
  send: "M12 19V5M6 11l6-6 6 6",
  shield: "M12 3l7.5 3v6c0 4.3-3 7.5-7.5 9-4.5-1.5-7.5-4.7-7.5-9V6zM9 12l2.2 2.2L15.2 10",
  spinner: "M12 3a9 9 0 1 0 9 9",
  stop: "M7.5 5.5h9a2 2 0 0 1 2 2v9a2 2 0 0 1-2 2h-9a2 2 0 0 1-2-2v-9a2 2 0 0 1 2-2z",
  unknown: `${RING}M9.7 9.7a2.4 2.4 0 1 1 3.5 2.1c-.8.5-1.2.9-1.2 1.7M12 16.5v.1`,
  warning: "M12 4l9 15.5H3zM12 10v4.2M12 16.8v.1",
};

/** @typedef {keyof typeof PATHS} Name */

const SVG = "http://www.w3.org/2000/svg";

/** @param {Name} name */
export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", `icon icon-${name}`);
  svg.ariaHidden = "true";
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
