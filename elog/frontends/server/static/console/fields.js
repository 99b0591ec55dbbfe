// The job form's fields. Each has its key as `data-key`, spelled as the server spells it in a fault.

import { h } from "../shell/dom.js";
import { button, dialog, field } from "../shell/widgets.js";

const isTable = (value) => value?.constructor === Object;
const tablesIn = (value) => (Array.isArray(value) ? value : []);
export const keyOf = (keys) => keys.map((key) => (typeof key === "number" ? `[${key}]` : `.${key}`)).join("").slice(1);
const numeric = (text) => (/^-?\d{1,15}(\.\d+)?$/.test(text) ? Number(text) : text);

// How a value is written in its field, and read back.
const TEXT = { write: String, read: (text) => text };
const AMOUNT = { write: String, read: numeric };
const RANGE = { write: (value) => [value].flat().join("-"), read: (text) => (/^\d+ *- *\d+$/.test(text) ? text.split("-").map(Number) : numeric(text)) };
const LINES = { write: (value) => [value].flat().join("\n"), read: (text) => text.split("\n").map((line) => line.trim()).filter(Boolean) };

/** A served file's name as seen from the job's file. */
function relative(name, job) {
  const [from, to] = [job.split("/").slice(0, -1), name.split("/")];
  while (from.length && from[0] === to[0]) [from, to].forEach((steps) => steps.shift());
  return [...from.map(() => ".."), ...to].join("/");
}

export function groups({ values, set, restructure, offered, folder, location, newDelivery }) {
  const at = (keys) => keys.reduce((holder, key) => holder?.[key], values);

  function input(label, keys, { kind = TEXT, hint, files, wide, ...attributes } = {}) {
    const value = at(keys);
    const list = files && h("datalist", { id: `files-${keyOf(keys)}` });
    const control = h(kind === LINES ? "textarea" : "input", {
      "data-key": keyOf(keys), spellcheck: "false", autocomplete: "off", list: list?.id, ...attributes,
      ...(isTable(value) ? { disabled: true, placeholder: "set in the file’s text" } : { value: value == null ? "" : kind.write(value) }),
      oninput: () => set(keys, control.value.trim() || kind === LINES ? kind.read(control.value.trim()) : null),
      onfocus: () => list?.replaceChildren(...files.map((name) => h("option", { value: relative(name, folder()) }))),
    });
    const labelled = field(label, control, hint);
    labelled.classList.toggle("wide", Boolean(wide));
    return [labelled, list];
  }

  const check = (label, keys) =>
    h("label.check.wide", h("input", { type: "checkbox", checked: at(keys) === true, "data-key": keyOf(keys), onchange: ({ target }) => set(keys, target.checked || null) }), label);
  const removal = (what, keys) => button(`Remove ${what}`, () => restructure(keys, null), { icon: "trash", bare: true });
  const addition = (label, action) => button(label, action, { icon: "plus", kind: "quiet", "data-key": label });
  const entry = (what, keys, ...fields) => h(".entry", { role: "group", "aria-label": what }, h(".fields", fields), removal(what, keys));
  const group = (title, text, action, ...content) =>
    h("section.card.stack", { "aria-label": title }, h(".row", h(".grow", h("h2", title), h("small", text)), action), content);

  function addList() {
    const name = h("input", { value: "query" });
    const run = () => {
      if (!name.value.trim() || at(["inputs", "product", name.value.trim()])) throw new Error("Give a name that no other list has.");
      return restructure(["inputs", "product", name.value.trim()], []).then(() => name.value.trim());
    };
    const { closed } = dialog("Add a list of values", field("Name", name, "Write it in a URL as {name}."), [{ label: "Cancel" }, { label: "Add", kind: "primary", run }]);
    name.select();
    return closed.then((added) => added && document.querySelector(`[data-key="${CSS.escape(`inputs.product.${added}`)}"]`)?.focus());
  }

  const [sources, deliveries] = [tablesIn(values.source), tablesIn(values.deliver)];
  const unusedName = (number = sources.length + 1) => (sources.some((source) => source?.name === `site-${number}`) ? unusedName(number + 1) : `site-${number}`);
  const lists = isTable(values.inputs?.product) ? Object.keys(values.inputs.product) : [];
  return [
    h("section.card.fields", input("Name", ["name"], { placeholder: "prices", hint: "Its runs stay with it if you change this." }), location),
    values.search && group("Search", "Each run tells of the hits that are new.", null,
      h(".fields", input("Search file", ["search", "file"]), input("Query", ["search", "query"], { wide: true }))),
    !values.search && group("Sources", "Each is a wrapper, and the address of its pages.",
      addition("Add a source", () => restructure(["source", sources.length], { name: unusedName() })),
      sources.map((_, index) => entry(`source ${index + 1}`, ["source", index],
        input("Source name", ["source", index, "name"]),
        input("Wrapper", ["source", index, "wrapper"], { files: offered.wrappers, placeholder: offered.wrappers[0] ?? "make one in the Studio first" }),
        input("URL", ["source", index, "url"], { wide: true, placeholder: "https://shop.example/search?q={query}", hint: "{name} stands for an input." }),
        input("Delay", ["source", index, "delay"], { kind: AMOUNT, placeholder: "the default", hint: "Seconds between requests." }),
        input("Requests at once", ["source", index, "concurrency"], { kind: AMOUNT, placeholder: "the default" }),
        check("Render its pages in a browser", ["source", index, "browser"])))),
    !values.search && group("Inputs", "Each source runs once for every row, and every combination of listed values.", addition("Add a list", addList),
      input("Table of inputs", ["inputs", "file"], { files: offered.tables, placeholder: "none", hint: "A CSV or XLSX file, whose header names the inputs." }),
      lists.map((name) => entry(`the list ${name}`, ["inputs", "product", name],
        input(`Values of ${name}`, ["inputs", "product", name], { kind: LINES, wide: true, rows: 4, hint: "One on each line." })))),
    group("Plan", "When it runs, and how hard it tries.", null, h(".fields",
      input("Schedule", ["plan", "schedule"], { placeholder: "none", hint: "A cron line such as 0 6 * * *, for elog job schedule." }),
      input("Cycle", ["plan", "cycle"], { kind: AMOUNT, placeholder: "as soon as possible", hint: "The time that a run may take, such as 2h." }),
      input("Workers", ["plan", "workers"], { kind: RANGE, placeholder: "up to one a core", hint: "A number, or a range such as 1-4." }),
      input("Retries", ["plan", "retries"], { kind: AMOUNT, placeholder: "2", hint: "For a tuple whose site is down." }))),
    group("Deliveries", "Results stay in the job’s database. A delivery also writes them out after each run.",
      addition("Add a file", async () => restructure(["deliver", deliveries.length], { file: await newDelivery() })),
      deliveries.map((delivery, index) => entry(`delivery ${index + 1}`, ["deliver", index],
        delivery?.database || delivery?.database_env || delivery?.webhook_env ? h("p.soft.wide", "To a database or a webhook: see the file’s text.")
          : input("Deliver to", ["deliver", index, "file"], { wide: true, hint: "CSV, XLSX, JSON or XML, by its name." })))),
    group("Market", "Matches the sources’ offers and keeps their prices, for the Market section.",
      values.market ? removal("the market", ["market"]) : addition("Compare prices", () => restructure(["market"], {})),
      values.market && h(".fields",
        input("Your own source", ["market", "own"], { placeholder: "none" }),
        input("Currency", ["market", "currency"], { placeholder: "that of the prices" }),
        check("Compare prices with shipping", ["market", "shipping"]))),
  ];
}
