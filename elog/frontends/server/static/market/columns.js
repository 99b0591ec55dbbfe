// A table as it is in its file, with a choice of role above each column.

import { h } from "../shell/dom.js";

const ROLES = {
  Product: { name: "Product name", id: "SKU or id", barcode: "Barcode", brand: "Brand", model: "Model number", category: "Category",
    description: "Description", attribute: "Other detail" },
  Price: { price: "Selling price", shops: "One shop’s prices", "sale price": "Sale price", "sale start": "Start of sale", "sale end": "End of sale",
    "sale dates": "Dates of sale", "old price": "List price", cost: "Cost", currency: "Currency", shipping: "Shipping" },
  Row: { source: "Shop", date: "Date", ignored: "Not used" },
};
const LISTS = ["shops", "ignored", "attribute"];
const SETTINGS = ["sheet", "lang"];
const PRICES = ["price", "sale price", "shops"];
const TELLING = ["name", "id", "source", "date", "currency", "shipping", ...PRICES];

const keyOf = (header) => header.replace(/\s+/g, " ").trim().toLowerCase();

/** The choices, once the column `name` of the sheet has the role. */
export function withRole(choices, { columns }, name, role) {
  const isHeader = (text) => columns.some((column) => keyOf(column.name) === keyOf(text));
  const headers = (key, value) => (!LISTS.includes(key) || isHeader(value) ? [value] : value.split(value.includes("\n") ? "\n" : ","));
  const having = (wanted) => columns.filter((column) => column.role === wanted).map((column) => column.name);
  const chosen = Object.fromEntries(Object.entries(choices).map(([key, value]) => [key, headers(key, value)]));
  if ([role, columns.find((column) => column.name === name).role].some((one) => PRICES.includes(one))) {
    // The reader guesses no price beside a chosen one, so those that show are chosen too.
    for (const key of PRICES) if (having(key).length) chosen[key] = having(key);
    if (!having("source").length && role === "shops") [chosen.shops, chosen.price] = [[...(chosen.shops ?? []), ...having("price")], []];
    if (!having("source").length && role === "price") chosen.shops = [];
  }
  for (const key in chosen) if (!SETTINGS.includes(key)) chosen[key] = chosen[key].filter((header) => keyOf(header) !== keyOf(name));
  chosen[role] = [...(LISTS.includes(role) ? (chosen[role] ?? []) : []), name];
  const joined = (names) => names.map((header) => header.replace(/\s+/g, " ")).join("\n");
  return Object.fromEntries(Object.entries(chosen).filter(([, names]) => names.length).map(([key, names]) => [key, joined(names)]));
}

/** An export has dozens of columns. Those that may count come first, and then they all keep their places. */
export function columnOrder() {
  const ranks = new Map();
  const rank = ({ name, role, is_price: isPrice, is_empty: isEmpty }) => {
    if (!ranks.has(name)) ranks.set(name, isEmpty ? 2 : isPrice || !role || TELLING.includes(role) ? 0 : 1);
    return ranks.get(name);
  };
  return (columns) => (columns.length > 8 ? columns.toSorted((a, b) => rank(a) - rank(b)) : columns);
}

export function columnTable(lines, columns, choose) {
  const tone = ({ role }) => (TELLING.includes(role) ? "telling" : role === "ignored" ? "soft" : role ? "" : "open");
  const heading = (column) => h("th", { scope: "col", class: tone(column) }, h(".clip", { title: column.name }, column.name),
    h("select", { "aria-label": `Role of ${column.name}`, "data-key": `role ${column.name}`, value: column.role, onchange: ({ target }) => choose(column.name, target.value) },
      !column.role && h("option", { value: "", disabled: true }, "Choose…"),
      Object.entries(ROLES).map(([label, roles]) => h("optgroup", { label }, Object.entries(roles).map(([value, text]) => h("option", { value }, text))))));
  return h(".scroll", h("table.grid.columns", { "aria-label": "The table" },
    h("thead", h("tr", h("th.number", { scope: "col" }, "Line"), columns.map(heading))),
    h("tbody", lines.map((line, at) => h("tr", h("td.number.soft", line), columns.map((column) => h("td.clip", { class: tone(column) }, column.cells[at])))))));
}
