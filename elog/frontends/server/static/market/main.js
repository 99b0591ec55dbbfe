// Chooses the prices to look at. The address's fragment keeps the choice, the tab and the filters.

import { api } from "../shell/api.js";
import { counted, fill, h } from "../shell/dom.js";
import { attempt, badge, button, empty, failed, loading, tabs } from "../shell/widgets.js";
import { comparisonDialog } from "./comparison.js";
import { priceGrid } from "./grid.js";
import { loadingDialog } from "./loading.js";
import { mappingDialog } from "./mapping.js";
import { matchQueue } from "./matches.js";
import { day, place, sentence } from "./parts.js";
import { trends } from "./trends.js";

const KINDS = { job: "Jobs", warehouse: "Warehouses", table: "Price tables", other: "Other tables" };

export async function mount(root) {
  const [facts, notes, body, remarks] = [h("span.soft.grow.facts"), h(".stack.remarks"), h(".stack"), h(".remarks")];
  const picker = h("select", { "aria-label": "Prices from", onchange: () => (place.reset({ store: picker.value }), open()) });
  let stores = [], leaving, problem;
  const shown = () => stores.find(({ file }) => file === picker.value);
  const isTable = () => ["table", "other"].includes(shown()?.kind);
  const reopen = async (applied) => (await applied) && open();
  // The buttons do not wait for their dialogs, or they would look busy for as long as those are open.
  const settings = () => void attempt(() => reopen(isTable() && problem ? mappingDialog(picker.value) : comparisonDialog(shown(), problem?.control && problem)));
  const mapping = () => void attempt(() => reopen(mappingDialog(picker.value)));
  const loadPrices = () => void attempt(async () => {
    const warehouse = await loadingDialog((await api("stores")).stores, picker.value);
    if (warehouse) place.reset({ store: warehouse });
    await list();
    if (warehouse || !leaving) await open(false);
  });
  const [columnsButton, settingsButton] = [button("Columns", mapping, { icon: "table" }), button("Settings", settings, { icon: "wrench" })];

  async function list() {
    const listing = await api("stores");
    stores = listing.stores;
    fill(remarks, leftOut(listing.left_out));
    const wanted = [place.get("store"), picker.value, stores[0]?.file].find((name) => stores.some(({ file }) => file === name));
    const group = ([kind, label]) => stores.some((store) => store.kind === kind) &&
      h("optgroup", { label }, stores.filter((store) => store.kind === kind).map(({ file }) => h("option", { value: file }, file)));
    fill(picker, Object.entries(KINDS).map(group)).value = wanted;
  }

  function blocked({ cause, control }) {
    const editJob = () => (location = `/console#${new URLSearchParams({ edit: picker.value })}`);
    const [label, action] = isTable() ? ["Open the columns", mapping] : shown().kind === "job" ? ["Edit the job", editJob] : ["Open the settings", settings];
    if (control) return empty("These prices need your word", sentence(cause), button(label, action, { kind: "primary" }));
    const state = failed({ message: sentence(cause) });
    state.append(h(".row", button("Try again", open), isTable() && button(label, action)));
    return state;
  }

  /** Unless `mayAsk` is false, a doubt opens the step that settles it. */
  async function open(mayAsk = true) {
    leaving?.abort();
    leaving = problem = null;
    [picker.hidden, settingsButton.hidden, columnsButton.hidden] = [!shown(), !shown(), !isTable()];
    fill(facts);
    fill(notes);
    if (!shown()) return fill(body, nothing(loadPrices));
    const { signal } = (leaving = new AbortController());
    const store = picker.value;
    fill(body, h(".card.tall", loading("Reading the prices…")));
    const overview = await api("overview", { store }).catch((error) => ({ problem: { cause: error.message } }));
    if (signal.aborted) return;
    problem = overview.problem;
    // A table that shows no prices in its header, and that nobody has asked for, is no cause for a question.
    if (problem && shown().kind === "other" && !place.get("store")) return fill(body, nothing(loadPrices), h("p.soft", sentence(problem.cause)));
    if (mayAsk && !document.querySelector("dialog[open]") && (problem?.control || overview.is_open_sign)) {
      if (isTable()) mapping();
      else if (problem && shown().kind === "warehouse") settings();
    }
    if (problem) return fill(body, h(".card.tall", blocked(problem)));
    if (!overview.weeks.length) return fill(body, h(".card.tall", empty("No prices yet", "They appear here after the first run or load.")));
    fill(notes, overview.notes.map((note) => h("p", note)));
    const describe = (sources, week) => fill(facts, [counted(sources, "source"),
      `${week ? `${week}, ` : ""}last seen ${day(market.overview.last_days[week ?? market.overview.weeks.at(-1)], true)}`,
      `${market.overview.currency ?? "prices"} ${market.overview.shipping ? "with" : "without"} shipping`].join(" · "));
    const market = { store, overview, signal, settings, loadPrices, describe, reopen: open };
    fill(body, dashboard(market));
  }

  await list();
  root.replaceChildren(h(".page",
    h("header", h("h1", "Market"), facts, picker, columnsButton, settingsButton, button("Load prices", loadPrices, { icon: "plus" })), notes, body, remarks));
  addEventListener("hashchange", () => attempt(() => list().then(open)));
  await open();
}

function dashboard(market) {
  const waiting = badge("", "warn");
  const count = (total) => Object.assign(waiting, { textContent: total, hidden: !total });
  /** Each view calls this before it asks, as a load, a run or a decision may have changed the sources and the weeks. */
  market.update = async () => {
    const overview = await api("overview", { store: market.store });
    if (overview.problem) {
      if (!market.signal.aborted) market.reopen(false);
      throw new Error(overview.problem.cause);
    }
    count((market.overview = overview).doubtful);
  };
  const views = { Prices: priceGrid(market), Trends: trends(market), Matches: matchQueue(market) };
  const panels = Object.fromEntries(Object.entries(views).map(([label, view]) => [label, view.element]));
  let isReady = false;
  const { bar, show } = tabs(panels, (label) => isReady && (place.set({ tab: label }), views[label].refresh()));
  isReady = true;
  show(Object.hasOwn(views, place.get("tab")) ? place.get("tab") : "Prices");
  bar.lastChild.append(count(market.overview.doubtful));
  return [bar, Object.values(panels)];
}

const leftOut = (files) => files.length > 0 && h("details",
  h("summary", `${counted(files.length, "file")} of this folder ${files.length > 1 ? "are" : "is"} not offered`),
  h("ul", files.map(({ file, cause }) => h("li", cause.startsWith(file) ? cause : `${file}: ${cause}`))));

const nothing = (loadPrices) =>
  h(".card.tall", empty("No prices in this folder",
    "Load each shop’s export or price list, and the same products are found and compared. To collect prices from the web, give a job in the Console one source for each shop, and choose “Compare prices”.",
    button("Load a shop’s prices", loadPrices, { kind: "primary" }), button("Open the Console", () => (location = "/console"))));
