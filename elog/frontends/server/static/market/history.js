// One product's prices over time.

import { api } from "../shell/api.js";
import { figures } from "../shell/boards.js";
import { h } from "../shell/dom.js";
import { button, dialog, load } from "../shell/widgets.js";
import { alertTable, chart, day, legend, money } from "./parts.js";

export const productLink = (market, product, key = product) =>
  button(product, () => showHistory(market, product), { kind: "link", "data-key": `product ${key}` });

function showHistory({ store, overview }, product) {
  const content = h(".stack.history");
  dialog(product, content, [], { wide: true });
  load(content, async () => {
    const { svg, sources, days, alerts } = await api("history", { store, product });
    const sheet = (title, table) => h(".card.sheet", h(".bar", h("h3", title)), table);
    return [
      svg && chart(svg),
      legend(overview.sources.filter(({ name }) => sources.includes(name))),
      h(".pair",
        sheet("Prices", figures(["Day", ...sources.map((name) => `#${name}`)], days.map(([date, ...prices]) => [day(date, true), ...prices.map((price) => money(price) || "–")]))),
        sheet("Alerts", alerts.length ? alertTable(alerts) : h(".pager.row.soft", "Nothing has happened that calls for a look.")))];
  });
}
