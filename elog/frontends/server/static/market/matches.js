// The queue of doubtful matches: two offers side by side, and one key for each answer.

import { api } from "../shell/api.js";
import { isShortcut, number, redraw } from "../shell/boards.js";
import { counted, h } from "../shell/dom.js";
import { attempt, badge, button, empty, notice, toast } from "../shell/widgets.js";
import { decisionList } from "./decisions.js";
import { refresher } from "./parts.js";

const wordsOf = (text) => new Set(text.toLowerCase().match(/\p{L}+|\d+/gu));

/** Marks the words that the other text lacks. */
function contrasted(text = "", other = "") {
  const known = wordsOf(other);
  return other ? text.split(/(\p{L}+|\d+)/u).map((part, at) => (at % 2 && !known.has(part.toLowerCase()) ? h("mark.warn", part) : part)) : text;
}

export function matchQueue(market) {
  const { store, signal } = market;
  const [body, made] = [h(".stack"), decisionList(store, decide)];
  const element = h(".stack", body, made.element);
  let pairs = [], total = 0, at = 0, isDeciding = false;
  const isTable = () => market.overview.doubtful === null;
  const ask = async () => (isTable() ? { pairs, total } : (await Promise.all([api("doubtful", { store }), made.refresh()]))[0]);
  const refresh = refresher(market, body, ask, (answer) => {
    ({ pairs, total } = answer);
    at = Math.max(0, Math.min(at, pairs.length - 1));
    market.describe(market.overview.sources.length);
    return view();
  });

  function move(to) {
    at = (to + pairs.length) % pairs.length;
    redraw(body, view());
    element.querySelector("[aria-current='true']").scrollIntoView({ block: "nearest" });
  }

  async function decide(pair, same) {
    if (isDeciding) return; // or a second key would answer for a pair that has not been seen
    isDeciding = true;
    try {
      const offers = { store, left: [pair.left.source, pair.left.id], right: [pair.right.source, pair.right.id] };
      await (same === null ? api("withdraw", offers) : api("decide", { ...offers, same }));
      toast(same === null ? "Withdrawn." : same ? "Matched. Their past prices are now one history." : "Kept apart.");
      await refresh();
    } finally {
      isDeciding = false;
    }
  }

  addEventListener("keydown", (event) => {
    if (!isShortcut(event) || element.hidden || !pairs.length) return;
    const actions = { y: () => decide(pairs[at], true), n: () => decide(pairs[at], false), j: () => move(at + 1), k: () => move(at - 1) };
    if (Object.hasOwn(actions, event.key)) attempt(actions[event.key]);
  }, { signal });

  function view() {
    if (isTable()) {
      return h(".card", empty("A price table has no matches to review", "Its products are already named. Offers are matched when they are loaded into a warehouse.",
        button("Load it into a warehouse", market.loadPrices)));
    }
    if (pairs.length) return h(".review", queue(), comparison(pairs[at]));
    return h(".card", empty("Nothing to review", "Every offer is matched or kept apart. New doubts show here after a run or a load."));
  }

  const queue = () => h(".card.sheet", h(".bar", h("h3", `${counted(total, "pair")}, the most doubtful first`)),
    h(".queue.scroll", pairs.map((pair, index) =>
      h("button", { type: "button", "aria-current": index === at, "data-key": `pair ${index}`, onclick: () => move(index) },
        h(".grow", h(".clip", pair.names[0]), h(".clip.soft", pair.names[1])), badge(`${number(100 * pair.score)}%`)))));

  function comparison(pair) {
    const { left, right, names, score, reason } = pair;
    const [own, other] = [left, right].map((offer) => new Map(Object.entries(offer.values).filter(([, value]) => value && !names.includes(value))));
    const line = (label, first, second) => h("tr", h("th", { scope: "row" }, label), h("td", contrasted(first, second)), h("td", contrasted(second, first)));
    const parted = [[left, right], [right, left]].flatMap(([one, rival]) => one.partners.map((name) =>
      `The offer of ${one.source} is now matched with “${name}” of ${rival.source}. “Same product” ends that match.`));
    const answer = (label, key, action, options) =>
      Object.assign(button([label, h("kbd", { "aria-hidden": true }, key)], action, { ...options, "data-key": label }), { ariaKeyShortcuts: key });
    return h("section.card.sheet.comparison", { "aria-label": "The pair to decide" },
      h(".bar", h("h2.grow", "Are these the same product?"), badge(reason ? "matched for now" : "apart for now", reason ? "accent" : null), h("span.soft", `${number(100 * score)}% likely`)),
      h("table.grid", h("thead", h("tr", h("td"), h("th", { scope: "col" }, left.source), h("th", { scope: "col" }, right.source))),
        h("tbody", line("name", ...names), [...new Set([...own.keys(), ...other.keys()])].map((key) => line(key.replaceAll("_", " "), own.get(key), other.get(key))))),
      parted.length > 0 && notice("warn", parted.join("\n")),
      h(".pager.row.wrap", pairs.length > 1 && answer("Skip", "J", () => move(at + 1), { kind: "quiet" }), h(".grow"),
        answer("Different", "N", () => decide(pair, false), { icon: "close" }), answer("Same product", "Y", () => decide(pair, true), { icon: "check", kind: "primary" })));
  }

  return { element, refresh };
}
