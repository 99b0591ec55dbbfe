// Chooses the prices to look at. The address's fragment keeps the choice, the tab and the filters.

import { api } from "../shell/api.js";
import { counted, fill, h } from "../shell/dom.js";
import { badge, button, choice, dialog, empty, failed, field, loading, tabs } from "../shell/widgets.js";
import { priceGrid } from "./grid.js";
import { matchQueue } from "./matches.js";
import { day, place } from "./parts.js";
import { trends } from "./trends.js";

const KINDS = { job: "job", warehouse: "warehouse", table: "price table", workbook: "workbook" };

export async function mount(root) {
  const stores = await api("stores");
  const page = h(".page");
  root.replaceChildren(page);
  if (!stores.length) return fill(page, h("header", h("h1", "Market")), nothing());
  const [facts, body] = [h("span.soft.grow"), h(".stack")];
  const picker = choice(stores.map(({ file, kind }) => [file, `${file} (${KINDS[kind]})`]), {
    "aria-label": "Prices from",
    value: (stores.find(({ file }) => file === place.get("store")) ?? stores[0]).file,
    onchange: () => (place.reset({ store: picker.value }), open()),
  });
  let leaving, overview;
  const storageKey = () => `market ${document.querySelector(".folder").textContent}/${picker.value}`;
  const store = () => ({ ...JSON.parse(localStorage[storageKey()] ?? "{}"), file: picker.value });
  const settle = (settings) => {
    localStorage[storageKey()] = JSON.stringify(settings);
    open();
  };
  const isJob = () => stores[picker.selectedIndex].kind === "job";
  const settings = () => compareDialog(store(), isJob(), overview, settle);

  const needsRates = ({ message }) =>
    empty("These prices need a currency and rates", `${message.replace(/(:|, as in) --currency.*/, "")}.`,
      isJob() ? button("Edit the job", () => (location = `/console#${new URLSearchParams({ edit: picker.value })}`), { kind: "primary" })
        : button("Set the rates", settings, { kind: "primary" }));

  async function open() {
    leaving?.abort();
    const { signal } = (leaving = new AbortController());
    overview = null;
    fill(facts);
    fill(body, h(".card.tall", loading("Reading the prices…")));
    const answer = await api("overview", { store: store() }).catch((error) => error);
    if (signal.aborted) return;
    if (answer instanceof Error) return fill(body, h(".card.tall", answer.message.includes("--currency") ? needsRates(answer) : failed(answer, open)));
    if (!(overview = answer).weeks.length) return fill(body, h(".card.tall", empty("No prices yet", "They appear here after the first run or load.")));
    fill(facts, [counted(overview.sources.length, "source"), `last seen ${day(overview.last_day, true)}`,
      `${overview.currency ?? "prices"} ${overview.shipping ? "with" : "without"} shipping`].join(" · "));
    fill(body, dashboard({ store: store(), overview, signal, settings }));
  }

  fill(page, h("header", h("h1", "Market"), facts, picker, button("Settings", settings, { icon: "wrench" })), body);
  await open();
}

function dashboard(market) {
  const waiting = badge("", "warn");
  const count = (total) => Object.assign(waiting, { textContent: total, hidden: !total });
  const views = { Prices: priceGrid(market), Trends: trends(market), Matches: matchQueue(market, count) };
  const panels = Object.fromEntries(Object.entries(views).map(([label, view]) => [label, view.element]));
  let isReady = false;
  const { bar, show } = tabs(panels, (label) => isReady && (place.set({ tab: label }), views[label].refresh()));
  isReady = true;
  show(Object.hasOwn(views, place.get("tab")) ? place.get("tab") : "Prices");
  bar.lastChild.append(count(market.overview.doubtful));
  return [bar, Object.values(panels)];
}

const nothing = () =>
  h(".card.tall", empty("No prices in this folder",
    ["In the Console, give a job one source for each shop, choose “Compare prices”, and run it. Or load offers with ", h("code", "elog warehouse load"),
      ", or put a CSV file here with the columns product, source, price, currency and date."],
    button("Open the Console", () => (location = "/console"), { kind: "primary" })));

function compareDialog(store, isJob, overview, settle) {
  const own = overview ? choice([["", isJob ? "as the job says" : "none"], ...overview.sources.map(({ name }) => [name, name])], { value: store.own ?? "" })
    : h("input", { value: store.own ?? "" });
  const currency = h("input", { value: store.currency ?? "", placeholder: "that of the prices" });
  const rates = h("input", { value: Object.entries(store.rates ?? {}).map((pair) => pair.join("=")).join(" "), placeholder: "USD=0.92 GBP=1.17" });
  const shipping = h("input", { type: "checkbox", checked: store.shipping });
  const run = () => {
    const pairs = rates.value.split(/[\s;]+/).filter(Boolean).map((pair) => pair.split("="));
    if (pairs.some((pair) => pair.length !== 2)) throw new Error("Write each rate as CODE=RATE, such as USD=0.92.");
    settle({ own: own.value || null, currency: currency.value.trim() || null, rates: Object.fromEntries(pairs), shipping: shipping.checked });
  };
  dialog("How to compare", [
    field("Your own source", own, "Its prices are set against all others."),
    isJob ? h("p.soft", "The currency, the rates and shipping are those of the job’s file.")
      : [field("Currency", currency), field("Rates", rates, "What one unit of each other currency is worth in it."), h("label.check", shipping, "Include shipping")],
  ], [{ label: "Cancel" }, { label: "Apply", kind: "primary", run }]);
  own.focus();
}
