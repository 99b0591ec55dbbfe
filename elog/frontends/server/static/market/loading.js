// Loads a shop's table into a warehouse, where its offers are matched with the other shops'.

import { api } from "../shell/api.js";
import { number } from "../shell/boards.js";
import { counted, fill, h } from "../shell/dom.js";
import { attempt, button, choice, empty, field, toast } from "../shell/widgets.js";
import { mappingStep } from "./mapping.js";

// As base 64, this is what fits into one request.
const MAX_MEGABYTES = 14;
const EXTENTS = [["all", "all offers: any other has ended"], ["some", "some offers: the others stay"], ["replace", "all offers, replacing the day’s"]];

async function upload(file) {
  if (file.size > MAX_MEGABYTES * 1e6) throw new Error(`${file.name} is larger than ${MAX_MEGABYTES} MB. Copy it into the served folder, and choose it there.`);
  const address = await new Promise((resolve, reject) => {
    Object.assign(new FileReader(), { onload: ({ target }) => resolve(target.result), onerror: ({ target }) => reject(target.error) }).readAsDataURL(file);
  });
  return api("upload", { name: file.name, content: address.split(",")[1] ?? "" });
}

/** `shown` is the store that is being looked at. Resolves to the warehouse's name if something was loaded. */
export function loadingDialog(stores, shown) {
  const named = (...kinds) => stores.filter(({ kind }) => kinds.includes(kind)).map(({ file }) => file);
  const [tables, warehouses] = [named("table", "other"), named("warehouse")];
  const pairs = (names) => names.map((name) => [name, name]);
  const table = choice([["", "choose one…"], ...pairs(tables)], { value: tables.includes(shown) ? shown : "", onchange: start });
  const target = choice([...pairs(warehouses), ["", "a new one"]], { value: warehouses.includes(shown) ? shown : (warehouses[0] ?? ""), onchange: start });
  const free = ["market.db", ...stores.map((_, at) => `market-${at + 2}.db`)].find((one) => !warehouses.includes(one));
  const changed = () => step.changed();
  const name = h("input", { value: free, oninput: changed });
  const shop = h("input", { list: "shops", autocomplete: "off", oninput: () => ((isTyped = true), changed()) });
  const date = h("input", { type: "date", required: true, value: new Date().toLocaleDateString("sv"), max: "9999-12-31", oninput: changed });
  const extent = choice(EXTENTS, {});
  const [known, naming] = [h("datalist", { id: "shops" }), field("Its name", name)];
  const picker = h("input", { type: "file", accept: ".csv,.tsv,.txt,.xlsx", hidden: true, onchange: () => picker.files[0] && attempt(add) });
  const browse = (options) => button("Add a file…", () => picker.click(), { icon: "plus", ...options });
  const warehouse = () => target.value || name.value.trim().replace(/^[^.]+$/, "$&.db");
  let isTyped = false;

  async function add() {
    const file = await upload(picker.files[0]).finally(() => (picker.value = ""));
    if (![...table.options].some(({ value }) => value === file)) table.append(h("option", { value: file }, file));
    table.value = file;
    start();
  }

  function start() {
    naming.hidden = Boolean(target.value);
    step.restart(warehouse());
  }

  async function finish(args) {
    if (!date.value) throw new Error("Give the day of the prices.");
    if (!target.value && warehouses.includes(warehouse())) throw new Error(`${warehouse()} is there already. Choose it under “Into the warehouse”, or give another name.`);
    const { store, offers, new_products: added, doubtful, kept, dropped } = await api("load", args);
    toast([offers ? `Loaded ${counted(offers, "offer")}${added ? `, with ${counted(added, "new product")}` : ""}.` : "These offers were loaded already.",
      kept && `${number(kept)} more from earlier loads of the day stay.`, dropped && `${number(dropped)} from earlier loads of the day were dropped.`,
      doubtful && `Matches has ${counted(doubtful, "pair")} to review.`].filter(Boolean).join(" "));
    return store;
  }

  const step = mappingStep({
    title: "Load a shop’s prices", label: "Load", finish,
    subject: () => (table.value ? { table: table.value, load: { warehouse: warehouse(), shop: shop.value, day: date.value || null, extent: extent.value } } : null),
    blank: empty("Choose a shop’s table", "An export from Shopify or WooCommerce, a Google feed, or any CSV file or workbook with products and prices.", browse({ kind: "primary" })),
    fields: [field("Table", table), browse(), picker, field("Shop", shop), known,
      field("Day of undated rows", date), field("The table lists", extent), field("Into the warehouse", target), naming],
    seen: {
      remembered: (saved) => isTyped || (shop.value = saved.shop),
      preview({ stored, shops }) {
        fill(known, stored.map((value) => h("option", { value })));
        if (!shop.value) shop.placeholder = shops.map((one) => one.name).join(", ");
      },
    },
  });
  start();
  return step.closed;
}
