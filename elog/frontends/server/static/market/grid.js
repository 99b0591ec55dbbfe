// The price grid.

import { api } from "../shell/api.js";
import { number, pager, tile } from "../shell/boards.js";
import { counted, fill, h } from "../shell/dom.js";
import { icon } from "../shell/icons.js";
import { badge, button, empty } from "../shell/widgets.js";
import { productLink } from "./history.js";
import { filters, money, place, refresher, share, signed } from "./parts.js";

const FIGURES = [["min", "Min"], ["max", "Max"], ["avg", "Average"]];
const OWN_FIGURES = [
  ["meetbeat", "Meet-beat", "The share of competitors that are dearer"],
  ["diff", "Diff", "Your price less the cheapest competitor’s"],
  ["diff_pct", "Diff %", "The same, as a share of that price"]];

export function priceGrid(market) {
  const { store, overview: { own, sources, band } } = market;
  const columns = [["product", "Product"], ...sources.map(({ name }) => [name, name]), ...FIGURES, ...(own ? OWN_FIGURES : [])];
  const [tiles, body] = [h(".tiles"), h("div")];
  let page = 0;
  const turnTo = (wanted) => ((page = wanted), refresh());
  const change = (values) => (place.set(values), turnTo(0));
  const { controls, read } = filters(market, "Latest prices", () => turnTo(0));
  const outside = h("input", { type: "checkbox", checked: Boolean(place.get("band")), onchange: () => change({ band: outside.checked && "1" }) });
  const sorting = () => ({ sort: columns.find(([key]) => key === place.get("sort"))?.[0] ?? "product", descending: Boolean(place.get("down")) });
  const refresh = refresher(body, () => api("grid", { store, ...read(), ...sorting(), out_of_band: Boolean(own) && outside.checked, page }), draw);

  function heading([key, label, title], at) {
    const { sort, descending } = sorting();
    const isSorted = key === sort;
    const onclick = () => change({ sort: key, down: isSorted && !descending && "1" });
    return h("th", { scope: "col", class: kindOf(at), "aria-sort": isSorted ? (descending ? "descending" : "ascending") : null },
      h("button", { type: "button", title, onclick, "data-key": `sort ${at}` }, label, isSorted && icon(descending ? "down" : "up")));
  }

  const kindOf = (at) => [at > 0 && "number", own && at === 1 && "own", at === sources.length + 1 && "apart"].filter(Boolean).join(" ");

  function line(row) {
    const price = ({ name }) => {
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
    page = grid.page;
    fill(tiles, summary(grid, market));
    const clear = () => ((outside.checked = false), change({ search: "", category: "", week: "", band: "" }));
    if (!grid.total) return empty("No product fits", "Try fewer words, another category or another week.", button("Clear the filters", clear));
    const end = grid.start + grid.rows.length;
    return [
      h(".scroll.prices", h("table.grid", { "aria-label": "Price grid" }, h("thead", h("tr", columns.map(heading))), h("tbody", grid.rows.map(line)))),
      pager([`${number(grid.start + 1)} to ${number(end)} of ${counted(grid.total, "product")}. `, h("mark", "The lowest price"), " is marked."],
        page > 0 && (() => turnTo(page - 1)), end < grid.total && (() => turnTo(page + 1)))];
  }

  const bandFilter = own && h("label.check", { title: `More than ${band}% above or below every competitor` }, outside, "Out of band");
  return { element: h(".stack", tiles, h(".card.sheet", h(".bar", controls, bandFilter), body)), refresh };
}

function summary(grid, { overview: { own, band }, settings }) {
  if (!own) {
    return [tile("Products", number(grid.total), "on offer"),
      h(".card.row.invitation", h("span.soft.grow", "Say which source is yours, to see where your prices stand."), button("Choose your source", settings))];
  }
  return [
    tile("Best price", share(grid.best_pct) || "–", `of ${counted(grid.contested, "contested product")}`),
    tile("Undercut", number(grid.undercut), "a competitor is cheaper", grid.undercut ? "bad" : null),
    tile("Median gap", signed(grid.median_gap, "%") || "–", `${own} against the cheapest`),
    tile("Out of band", number(grid.out_of_band), `over ${band}% outside the market’s range`, grid.out_of_band ? "warn" : null)];
}
