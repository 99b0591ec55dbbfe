// Data in the model's shape, as tables. Each value carries its path, such as book[2].price.

import { counted, fill, h } from "../shell/dom.js";
import { button } from "../shell/widgets.js";

const isPrice = (value) => value?.constructor === Object && Object.keys(value).join() === "amount,currency";
const isRecord = (value) => value?.constructor === Object && !isPrice(value);
const hasRecords = (value) => Array.isArray(value) && value.some(isRecord);

/** At most `limit` rows of a list are shown until more are asked for. */
export function recordsView(data, limit = 200) {
  const entries = Object.entries(data);
  const singles = entries.filter(([, value]) => !hasRecords(value));
  return h(".records",
    singles.length > 0 && factsOf(singles, "", limit),
    entries.filter(([, value]) => hasRecords(value)).map(([key, list]) => listOf(list, key, limit)));
}

const factsOf = (entries, above, limit) =>
  h("table.grid.facts", h("tbody", entries.map(([key, value]) =>
    h("tr", h("th", { scope: "row", "data-key": above + key }, key), h("td", valueOf(value, above + key, limit))))));

function listOf(list, path, limit) {
  const keys = [...new Set(list.flatMap((record) => Object.keys(record ?? {})))];
  const row = (record, index) => h("tr", h("td.index", { "data-path": `${path}[${index}]`, tabindex: -1 }, index + 1),
    keys.map((key) => h("td", valueOf(record?.[key], `${path}[${index}].${key}`, limit))));
  const body = h("tbody", list.slice(0, limit).map(row));
  const more = button(`Show all ${counted(list.length, "record")}`, () => (fill(body, list.map(row)), more.remove()), { kind: "quiet" });
  const own = path.split(".").at(-1);
  return [
    h("table.grid", { "aria-label": path },
      h("thead", h("tr", h("th.index", { "data-key": path }, own), keys.map((key) => h("th", { "data-key": `${path}.${key}` }, key)))), body),
    list.length > limit && more,
  ];
}

function valueOf(value, path, limit) {
  if (hasRecords(value)) return listOf(value, path, limit);
  if (isRecord(value)) return factsOf(Object.entries(value), `${path}.`, limit);
  if (Array.isArray(value) && value.length) return h(".values", value.map((item, index) => valueOf(item, `${path}[${index}]`, limit)));
  const isAbsent = value == null || Array.isArray(value);
  const text = isAbsent ? "none" : isPrice(value) ? priceText(value) : String(value);
  return h("span.datum", { class: isAbsent ? "absent" : "", "data-path": path, tabindex: -1, title: text.slice(0, 400) }, text.slice(0, 400));
}

const priceText = ({ amount, currency }) =>
  `${amount?.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 10 })} ${currency ?? ""}`.trim();

/** Lets the mouse and the arrow keys choose among the values in a container. */
export function onValueChosen(container, choose) {
  const shape = (cell) => cell.dataset.path.replace(/\[\d+]/g, "[]");
  container.tabIndex = 0;
  container.addEventListener("click", ({ target }) => target.dataset.path && choose(target.dataset.path, target));
  container.addEventListener("keydown", (event) => {
    const { key, target } = event;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -1, ArrowDown: 1 }[key];
    if (key === "Enter" && target.dataset.path) target.click();
    if (!step) return;
    event.preventDefault();
    const isInColumn = /Up|Down/.test(key) && target.dataset.path?.includes("[");
    const cells = [...container.querySelectorAll("[data-path]")].filter((cell) => !isInColumn || shape(cell) === shape(target));
    cells[target.dataset.path ? cells.indexOf(target) + step : 0]?.focus();
  });
}
