// The decisions on a warehouse's pairs, each of which can be changed or withdrawn.

import { api } from "../shell/api.js";
import { number, pager, redraw } from "../shell/boards.js";
import { debounced, fill, h } from "../shell/dom.js";
import { attempt, badge, button } from "../shell/widgets.js";
import { day } from "./parts.js";

/** `decide(pair, same)` withdraws the decision if `same` is null. Gives { element, refresh }. */
export function decisionList(store, decide) {
  const [title, body] = [h("h3.grow"), h("div")];
  let page = 0, turn = 0;
  const turnTo = (wanted) => ((page = wanted), attempt(refresh));
  const search = h("input", { type: "search", placeholder: "Search decisions", "aria-label": "Search decisions", oninput: debounced(() => turnTo(0), 200) });
  const element = h("section.card.sheet.decisions", { "aria-label": "Your decisions", hidden: true }, h(".bar", title, search), body);

  function line(decision, index) {
    const { left, right, names, same, holds, decided_at: time } = decision;
    const offer = ({ source }, name) => h("div", name, " ", h("small", source));
    return h("tr",
      h("td", badge(same ? "same" : "different", same && holds ? "good" : null), !holds && h("div", h("small", "overruled since"))),
      h("td", offer(left, names[0]), offer(right, names[1])), h("td.soft.nowrap", time && day(new Date(`${time}Z`).toLocaleDateString("sv"), true)),
      h("td.number.nowrap",
        button(same ? "Keep apart instead" : "Match instead", () => decide(decision, !same), { kind: "quiet", "data-key": `change ${index}` }),
        button("Withdraw", () => decide(decision, null), { kind: "quiet", icon: "undo", "data-key": `withdraw ${index}` })));
  }

  async function refresh() {
    const own = ++turn;
    const answer = await api("decisions", { store, search: search.value, page });
    if (own !== turn) return;
    const { decisions, start, found, total } = answer, end = start + decisions.length;
    page = answer.page;
    element.hidden = !total;
    fill(title, `Your decisions: ${number(total)}`);
    redraw(body, h(".scroll", h("table.grid", h("tbody", decisions.map(line)))),
      (!found || found > decisions.length) && pager(found ? `${number(start + 1)} to ${number(end)} of ${number(found)}` : "No decision fits.",
        page > 0 && (() => turnTo(page - 1)), end < found && (() => turnTo(page + 1))));
  }

  return { element, refresh };
}
