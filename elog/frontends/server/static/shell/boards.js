// What the Console and the Market share: figures, paging, and redrawing under the user's hands. Looks are in boards.css.

import { fill, h } from "./dom.js";
import { button } from "./widgets.js";

export const number = (value, digits = 0) =>
  value == null ? "" : value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });

export const tile = (label, value, note, tone) =>
  h(".card.tile", { class: tone }, h("h3", label), h("strong", value), h("small", note));

/** Like `table`, but a heading that starts with # is over numbers. */
export function figures(headings, rows) {
  const kinds = headings.map((text) => (text.startsWith("#") ? "number" : ""));
  return h(".scroll", h("table.grid",
    h("thead", h("tr", headings.map((text, at) => h("th", { scope: "col", class: kinds[at] }, text.replace(/^#/, ""))))),
    h("tbody", rows.map((cells) => h("tr", cells.map((cell, at) => h("td", { class: kinds[at] }, cell)))))));
}

export const pager = (text, previous, next) =>
  h(".pager.row", h("small.grow", text), (previous || next) && [
    button("Previous", previous, { disabled: !previous, "data-key": "previous" }),
    button("Next", next, { disabled: !next, "data-key": "next" })]);

/** Fills a container anew. The focus stays on the element with the same `data-key`, and scrolled boxes stay put. */
export function redraw(container, ...content) {
  const key = container.contains(document.activeElement) && document.activeElement.dataset.key;
  const offsets = [...container.querySelectorAll(".scroll")].map((box) => [box.scrollLeft, box.scrollTop]);
  fill(container, ...content);
  container.querySelectorAll(".scroll").forEach((box, at) => box.scrollTo(...(offsets[at] ?? [0, 0])));
  if (key) container.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

const drawn = new WeakMap();

/** Redraws only if `data` is not what the container shows already, so that a selection or a click is not disturbed. */
export function show(container, data, draw) {
  const state = JSON.stringify(data);
  if (drawn.get(container) === state) return;
  drawn.set(container, state);
  redraw(container, draw(data));
}

/** Whether a key was pressed by itself, outside any field and dialog. */
export const isShortcut = (event) =>
  !event.ctrlKey && !event.metaKey && !event.altKey && !event.repeat && !document.querySelector("dialog[open]") &&
  !event.target.matches("input, textarea, select");
