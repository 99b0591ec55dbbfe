// Price changes and new products by week, and a week's alerts.

import { api } from "../shell/api.js";
import { number, pager } from "../shell/boards.js";
import { h } from "../shell/dom.js";
import { badge, empty } from "../shell/widgets.js";
import { productLink } from "./history.js";
import { alertTable, chart, filters, legend, refresher } from "./parts.js";

export function trends(market) {
  const body = h(".stack.tall");
  const { controls, read } = filters(market, "Latest week", () => refresh());
  const refresh = refresher(market, body, async () => {
    const chosen = read();
    return { ...(await api("trends", { store: market.store, ...chosen })), week: chosen.week };
  }, (answer) => (market.describe(market.overview.sources.length, answer.week), view(answer)));
  const view = ({ charts, alerts, alert_count: count, week }) => [
    h(".pair", charts.map(({ title, svg, bars }) =>
      h("section.card.stack", h("h2", `${title} by week`), svg ? [chart(svg), bars && legend(market.overview.sources)] : empty("None so far", "It takes prices from two weeks to see one.")))),
    h("section.card.sheet", h(".bar", h("h2", `Alerts of ${week ?? market.overview.weeks.at(-1)}`), badge(number(count))),
      count ? alertTable(alerts, (alert) => productLink(market, alert.product, alerts.indexOf(alert))) : empty("A quiet week", "No undercut, promotion, new low, or new or vanished product."),
      count > alerts.length && pager(`The first ${alerts.length}. Search or choose a category to see others.`))];
  return { element: h(".stack", h(".row.wrap", controls), body), refresh };
}
