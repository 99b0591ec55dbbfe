// The price grid.

import { api } from "../shell/api.js";
import { number, pager, tile } from "../shell/boards.js";
import { counted, fill, h } from "../shell/dom.js";
import { icon } from "../shell/icons.js";
import { badge, button, empty } from "../shell/widgets.js";
import { productLink } from "./history.js";
import { day, filters, money, place, refresher, share, signed } from "./parts.js";

const FIGURES = [["min", "Min"], ["max", "Max"], ["avg", "Average"]];
const OWN_FIGURES = [
  ["meetbeat", "Meet-beat", "The share of competitors that are dearer"],
  ["diff", "Diff", "Your price less the cheapest competitor’s"],
  ["diff_pct", "Diff %", "The same, as a share of that price"]];

export function priceGrid(market) {
  const { store, overview: { band } } = market;
  const [tiles, body] = [h(".tiles"), h("div")];
  let page = 0, own, sources, sorting, older;
  const turnTo = (wanted) => ((page = wanted), refresh());
  const change = (values) => (place.set(values), turnTo(0));
  const { controls, read } = filters(market, "Latest prices", () => turnTo(0));
  const outside = h("input", { type: "checkbox", checked: Boolean(place.get("band")), onchange: () => change({ band: outside.checked && "1" }) });
  const bandFilter = h("label.check", { title: `More than ${band}% above or below every competitor`, hidden: true }, outside, "Out of band");
  const columnsOf = (own, names) => [["product", "Product"], ...names.map((name) => [name, name]), ...FIGURES, ...(own ? OWN_FIGURES : [])];
  const refresh = refresher(market, body, () => {
    const { overview } = market;
    const sort = columnsOf(overview.own, overview.sources.map(({ name }) => name)).find(([key]) => key === place.get("sort"))?.[0] ?? "product";
    return api("grid", { store, ...read(), sort, descending: Boolean(place.get("down")), out_of_band: Boolean(overview.own) && outside.checked, page });
  }, draw);

  function heading([key, label, title], at) {
    const { sort, descending } = sorting;
    const isSorted = key === sort;
    const onclick = () => change({ sort: key, down: isSorted && !descending && "1" });
    return h("th", { scope: "col", class: kindOf(at), "aria-sort": isSorted ? (descending ? "descending" : "ascending") : null },
      h("button", { type: "button", title, onclick, "data-key": `sort ${at}` }, label, isSorted && icon(descending ? "down" : "up")),
      at > 0 && at <= sources.length && Object.hasOwn(older, key) && h("small", `as of ${day(older[key], true)}`));
  }

  const kindOf = (at) => [at > 0 && "number", own && at === 1 && "own", at === sources.length + 1 && "apart"].filter(Boolean).join(" ");

  function line(row) {
    const price = (name) => {
      const amount = Object.hasOwn(row.prices, name) ? row.prices[name] : null;
      return amount == null ? h("span.soft", "–") : amount === row.min && row.min < row.max ? h("mark", money(amount)) : money(amount);
    };
    const tone = row.diff > 0 ? "bad" : row.diff < 0 ? "good" : "";
    const gap = signed(row.diff_pct, "%");
    const cells = [
      productLink(market, row.product), ...sources.map(price), ...[row.min, row.max, row.avg].map(money),
      ...(own ? [share(row.meetbeat), signed(row.diff), row.out_of_band ? badge(gap, tone) : h("span.ink", { class: tone }, gap)] : [])];
    return h("tr", cells.map((cell, at) => h("td", { class: kindOf(at) }, cell)));
  }

  function draw(grid) {
    [{ page, sources, older }, sorting, own] = [grid, grid, market.overview.own];
    bandFilter.hidden = !own;
    market.describe(sources.length, grid.week);
    fill(tiles, summary(grid, market));
    const clear = () => ((outside.checked = false), change({ search: "", category: "", week: "", band: "" }));
    if (!grid.total) return empty("No product fits", "Try fewer words, another category or another week.", button("Clear the filters", clear));
    const end = grid.start + grid.rows.length;
    return [
      h(".scroll.prices", h("table.grid", { "aria-label": "Price grid" }, h("thead", h("tr", columnsOf(own, sources).map(heading))), h("tbody", grid.rows.map(line)))),
      pager([`${number(grid.start + 1)} to ${number(end)} of ${counted(grid.total, "product")}. `, h("mark", "The lowest price"), " is marked."],
        page > 0 && (() => turnTo(page - 1)), end < grid.total && (() => turnTo(page + 1)))];
  }

  return { element: h(".stack", tiles, h(".card.sheet", h(".bar", controls, bandFilter), body)), refresh };
}

function summary(grid, { overview: { own, band, sources }, settings, loadPrices }) {
  if (!own || sources.length < 2) {
    const [text, action] = sources.length > 1 ? ["Say which source is yours, to see where your prices stand.", button("Choose your source", settings)]
      : ["These are one shop’s prices. Load each shop’s into a warehouse, and they are matched and compared.", button("Load a shop’s prices", loadPrices)];
    return [tile("Products", number(grid.total), grid.week ? `on offer in ${grid.week}` : "on offer"),
      h(".card.row.invitation", h("span.soft.grow", text), action)];
  }
  return [
    tile("Best price", share(grid.best_pct) || "–", `of ${counted(grid.contested, "contested product")}`),
    tile("Undercut", number(grid.undercut), grid.week ? `a competitor was cheaper in ${grid.week}` : "a competitor is cheaper", grid.undercut ? "bad" : null),
    tile("Median gap", signed(grid.median_gap, "%") || "–", `${own} against the cheapest`),
    tile("Out of band", number(grid.out_of_band), `over ${band}% outside the market’s range`, grid.out_of_band ? "warn" : null)];
}
