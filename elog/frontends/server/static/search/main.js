// The address's fragment says what is searched: #file=FILE&query=QUERY, with &source=NAME for only some sources.

import { api } from "../shell/api.js";
import { fill, h } from "../shell/dom.js";
import { button, choice, empty, notice } from "../shell/widgets.js";
import { showResults } from "./results.js";

const address = ({ file, query, sources = [] }) =>
  `#${new URLSearchParams([["file", file], ["query", query], ...sources.map((name) => ["source", name])])}`;

export async function mount(root) {
  let leaving;
  const route = async () => {
    leaving?.abort();
    const { signal } = (leaving = new AbortController());
    const { files, saved } = await api("files");
    if (signal.aborted) return;
    const place = new URLSearchParams(location.hash.slice(1));
    const name = place.get("file") ?? files[0]?.name;
    const file = files.find((one) => one.name === name);
    const header = h("header", h("h1", "Search"));
    if (!files.length) return fill(root, h(".page", header, none()));
    const asked = { file: name, query: place.get("query") ?? "", sources: place.getAll("source") };
    const go = (next) => (location.hash === address(next) ? route() : (location.hash = address(next)));
    const body = h(".stack");
    fill(root, h(".page", header, form(files, file, asked, go), body));
    root.querySelector("[type=search]").focus();
    if (!file) fill(body, notice("bad", `${name} is no search file of this folder.`));
    else if (file.fault) fill(body, notice("bad", file.fault));
    else if (asked.query) showResults(body, asked, file.sources, signal);
    else fill(body, savedQueries(saved), syntax());
  };
  addEventListener("hashchange", () => route().catch((error) => fill(root, h(".page", notice("bad", error.message)))));
  await route();
}

function form(files, file, asked, go) {
  const box = h("input.grow", { type: "search", value: asked.query, "aria-label": "Query", spellcheck: "false",
    placeholder: "lamp (brand:altura OR brand:cobalt) price:10..50 -refurbished" });
  const ticks = (file?.sources ?? []).map(({ name }) =>
    h("input", { type: "checkbox", value: name, checked: !asked.sources.length || asked.sources.includes(name), onchange: guard }));
  // With no source ticked, all would be asked.
  function guard() {
    if (!ticks.some((tick) => tick.checked)) this.checked = true;
  }
  const submit = () => {
    const chosen = ticks.filter((tick) => tick.checked).map((tick) => tick.value);
    go({ file: asked.file, query: box.value.trim(), sources: chosen.length < ticks.length ? chosen : [] });
  };
  box.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && submit());
  const onchange = ({ target }) => go({ file: target.value, query: box.value.trim() });
  return h(".card.stack", { role: "search" },
    h(".row.query", box, button("Search", submit, { icon: "search", kind: "primary" })),
    h(".row.wrap.choices", choice(files.map(({ name }) => name), { value: asked.file, "aria-label": "Search file", onchange }),
      ticks.map((tick) => h("label.check", tick, tick.value))));
}

const none = () =>
  h(".card.tall", empty("No search file in this folder",
    "A search file is a .toml file with a [[source]] for each place to ask: a site or an API with its wrapper, a table of a database, or a folder of documents."));

const savedQueries = (saved) =>
  saved.length > 0 && h(".card.stack", h("h3", "Saved queries"),
    saved.map((one) => h(".row", h("a.clip", { href: address(one) }, one.query), h("small.grow.clip", one.name),
      h("a", { href: `/console#${new URLSearchParams({ job: one.name })}` }, "Its runs"))));

const syntax = () =>
  h(".card.stack", h("h3", "Queries"), h("dl.syntax", Object.entries({
    "desk lamp": "both words, ignoring case and accents",
    '"desk lamp"  lam*': "a phrase; a prefix",
    "lamp OR torch  -used": "either word; without a word",
    "brand:cobalt": "a word in one field",
    "price:10..50  modified:>=2026-01": "a range of numbers or dates",
  }).map(([query, meaning]) => [h("dt", h("code", query)), h("dd.soft", meaning)])));
