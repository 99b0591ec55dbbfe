// Small things that several of the Market's views show.

import { figures, isShortcut, redraw } from "../shell/boards.js";
import { debounced, fill, h } from "../shell/dom.js";
import { badge, failed, loading, notice } from "../shell/widgets.js";

const ALERT_TONES = { undercut: "bad", promotion: "warn", "new low": "accent", "new product": "good" };

export const place = {
  get: (name) => new URLSearchParams(location.hash.slice(1)).get(name),
  set: (values) => place.reset({ ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))), ...values }),
  reset: (values) => history.replaceState(null, "", `#${new URLSearchParams(Object.entries(values).filter(([, value]) => value))}`),
};

/** Figures come rounded, and are not rounded again. */
export const money = (amount) => amount?.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 12 }) ?? "";
export const share = (percent) => (percent == null ? "" : `${percent}%`);
/** A first word gets a capital, and a file's name stays as it is. */
export const sentence = (text) => text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/(?<![.?])$/, ".");
export const signed = (value, unit = "") =>
  value == null ? "" : `${value > 0 ? "+" : value < 0 ? "−" : ""}${money(Math.abs(value))}${unit}`;
export const day = (date, withYear) =>
  new Date(date).toLocaleDateString("en-GB", { day: "numeric", month: "short", year: withYear ? "numeric" : undefined, timeZone: "UTC" });

export const explained = ({ cause, control, advice }) => notice(control ? "warn" : "bad", sentence(cause), advice && [" ", h("strong", `${advice}.`)]);

export const option = (value, label = value) => h("option", { value }, label);

/** Fills a select anew only if its options change, so that an open list is not disturbed. */
export function offer(select, value, options) {
  const state = options.flat().map((one) => one.outerHTML).join();
  if (select.offered !== state) fill(select, options).offered = state;
  select.value = value ?? "";
}

/** The library's own SVG, in which every name is escaped. */
export const chart = (markup) => new DOMParser().parseFromString(markup, "text/html").querySelector("svg");

export const legend = (sources) =>
  h(".legend", sources.map(({ name, colour }) => h("span", h("i", { style: { "--tone": colour } }), name)));

/** `product` draws an alert's product. Without it, there is no such column. */
export const alertTable = (alerts, product) =>
  figures(["Alert", product && "Product", "Source", "Day", "#Price", "#Against", "#Change"].filter(Boolean), alerts.map((alert) => [
    badge(alert.kind, ALERT_TONES[alert.kind]), ...(product ? [product(alert)] : []), alert.source, h("span.nowrap", day(alert.date)), money(alert.price),
    alert.reference != null && h("span.nowrap", h("small", alert.against), " ", money(alert.reference)), signed(alert.change_pct, "%")]));

/** A search box, a category and a week. All views share their values. Gives { controls, read }. */
export function filters(market, latest, changed) {
  const keep = () => {
    place.set({ search: search.value, category: category.value, week: week.value });
    changed();
  };
  const soon = debounced(keep, 200);
  const search = h("input.search", { type: "search", placeholder: "Search products", "aria-label": "Search products", "aria-keyshortcuts": "/",
    oninput: () => (place.set({ search: search.value }), soon()) });
  const [category, week] = ["Category", "Week"].map((label) => h("select", { "aria-label": label, onchange: keep }));
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || !isShortcut(event) || !search.checkVisibility()) return;
    event.preventDefault();
    search.select();
  }, { signal: market.signal });
  const read = () => {
    const { categories, weeks } = market.overview;
    const show = (select, name, all, values) =>
      offer(select, values.includes(place.get(name)) ? place.get(name) : "", [option("", all), values.map((value) => option(value))]);
    show(category, "category", "All categories", categories);
    show(week, "week", latest, weeks.toReversed());
    category.hidden = !categories.length;
    search.value = place.get("search") ?? "";
    return { search: search.value, category: category.value || null, week: week.value || null };
  };
  read();
  return { controls: [search, category, week], read };
}

/** Gives a function that asks, and draws the answer unless a later question has overtaken it. The old one stays meanwhile. */
export function refresher(market, container, ask, draw) {
  let turn = 0;
  container.append(loading());
  return async function refresh() {
    const own = ++turn;
    container.ariaBusy = "true";
    const answer = await market.update().then(ask).catch((error) => error);
    if (own !== turn || market.signal.aborted) return;
    container.ariaBusy = null;
    redraw(container, answer instanceof Error ? failed(answer, refresh) : draw(answer));
  };
}
