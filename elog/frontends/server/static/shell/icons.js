import { svg } from "./dom.js";

// Strokes on a grid of 16 by 16.
const PATHS = {
  alert: "M8 2 14.5 13.5h-13zM8 6.5v3M8 11.5v.1",
  check: "m3 8.5 3.2 3.2L13 4.8",
  chevron: "m6 4 4 4-4 4",
  close: "m4 4 8 8M12 4l-8 8",
  code: "m5.5 4.5-3.5 3.5 3.5 3.5M10.5 4.5 14 8l-3.5 3.5",
  down: "M8 3v10M4 9l4 4 4-4",
  file: "M4 1.5h5l3.5 3.5v9.5H4zM9 1.5V5h3.5",
  filter: "M2 3h12L9.5 8.5v4l-3 1.5V8.5z",
  folder: "M1.5 3.5h4.5l1.5 2h7v7.5h-13z",
  globe: "M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M1.5 8h13M8 1.5c-3.5 3.5-3.5 9.5 0 13 3.5-3.5 3.5-9.5 0-13",
  help: "M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M6 6.3c0-2.4 4-2.4 4 0 0 1.3-2 1.3-2 2.9M8 11.4v.1",
  minus: "M3 8h10",
  moon: "M13.5 9.5A6 6 0 0 1 6.5 2.5a6 6 0 1 0 7 7",
  pencil: "m2.5 13.5.8-3.2L11 2.5 13.5 5l-7.8 7.7z",
  play: "M4.5 2.8v10.4L13 8z",
  plus: "M8 3v10M3 8h10",
  pointer: "m3 2.5 10 4.5-4.3 1.7L7 13z",
  redo: "m10.5 3 3 3-3 3M13.5 6H6.5a3.5 3.5 0 0 0 0 7H9",
  search: "M7 2a5 5 0 1 0 0 10A5 5 0 0 0 7 2M10.6 10.6 14 14",
  spark: "M8 1.5 9.6 6.4 14.5 8 9.6 9.6 8 14.5 6.4 9.6 1.5 8 6.4 6.4z",
  table: "M2 3h12v10H2zM2 6.5h12M6.5 3v10",
  tag: "M2 2h5.5L14 8.5 8.5 14 2 7.5zM5 5v.1",
  trash: "M2.5 4h11M6 4V2h4v2M4 4l.5 10h7L12 4",
  undo: "m5.5 3-3 3 3 3M2.5 6h7a3.5 3.5 0 0 1 0 7H7",
  up: "M8 13V3M4 7l4-4 4 4",
  wrench: "M10 2a3.8 3.8 0 0 0-3.4 5.2L2 11.8 4.2 14l4.6-4.6A3.8 3.8 0 0 0 14 5.5l-2.3 2L9 7l-.5-2.7z",
};

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
