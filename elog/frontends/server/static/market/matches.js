// The queue of doubtful matches: two offers side by side, and one key for each answer.

import { api } from "../shell/api.js";
import { isShortcut, number, redraw } from "../shell/boards.js";
import { counted, h } from "../shell/dom.js";
import { attempt, badge, button, empty, toast } from "../shell/widgets.js";
import { refresher } from "./parts.js";

const wordsOf = (text) => new Set(text.toLowerCase().match(/\p{L}+|\d+/gu));

/** Marks the words that the other text lacks. */
function contrasted(text = "", other = "") {
  const known = wordsOf(other);
  return other ? text.split(/(\p{L}+|\d+)/u).map((part, at) => (at % 2 && !known.has(part.toLowerCase()) ? h("mark.warn", part) : part)) : text;
}

export function matchQueue({ store, overview, signal }, showCount) {
  const element = h(".stack.tall");
  const decided = [];
  let pairs = [], total = 0, at = 0, isDeciding = false;
  const refresh = refresher(element, () => api("doubtful", { store }), (answer) => {
    ({ pairs, total } = answer);
    at = Math.max(0, Math.min(at, pairs.length - 1));
    showCount(total);
    return view();
  });

  function move(to) {
    at = (to + pairs.length) % pairs.length;
    redraw(element, view());
    element.querySelector("[aria-current='true']").scrollIntoView({ block: "nearest" });
  }

  async function decide(pair, same) {
    if (isDeciding) return; // or a second key would answer for a pair that has not been seen
    isDeciding = true;
    try {
      await api("decide", { store, left: [pair.left.source, pair.left.id], right: [pair.right.source, pair.right.id], same });
      decided.splice(0, decided.length, { pair, same }, ...decided.filter((one) => one.pair !== pair).slice(0, 9));
      toast(same ? "Matched. Their past prices are now one history." : "Kept apart.");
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
    if (overview.doubtful === null) {
      return h(".card.tall", empty("A price table has no matches to review", "Its products are already named. Offers are matched when a job or elog warehouse load puts them into a warehouse."));
    }
    const past = decided.length > 0 && recent();
    if (pairs.length) return h(".review", queue(), h(".stack", comparison(pairs[at]), past));
    return [h(".card.tall", empty("Nothing to review", "Every offer is matched or kept apart with confidence. New doubts show here after a run.")), past];
  }

  const queue = () => h(".card.sheet", h(".bar", h("h3", `${counted(total, "pair")}, the most doubtful first`)),
    h(".queue.scroll", pairs.map((pair, index) =>
      h("button", { type: "button", "aria-current": index === at, "data-key": `pair ${index}`, onclick: () => move(index) },
        h(".grow", h(".clip", pair.names[0]), h(".clip.soft", pair.names[1])), badge(`${number(100 * pair.score)}%`)))));

  function comparison(pair) {
    const { left, right, names, score, reason } = pair;
    const [own, other] = [left, right].map((offer) => new Map(Object.entries(offer.values).filter(([, value]) => value && !names.includes(value))));
    const line = (label, first, second) => h("tr", h("th", { scope: "row" }, label), h("td", contrasted(first, second)), h("td", contrasted(second, first)));
    const answer = (label, key, action, options) =>
      Object.assign(button([label, h("kbd", { "aria-hidden": true }, key)], action, { ...options, "data-key": label }), { ariaKeyShortcuts: key });
    return h("section.card.sheet.comparison", { "aria-label": "The pair to decide" },
      h(".bar", h("h2.grow", "Are these the same product?"), badge(reason ? "matched for now" : "apart for now", reason ? "accent" : null), h("span.soft", `${number(100 * score)}% likely`)),
      h("table.grid", h("thead", h("tr", h("td"), h("th", { scope: "col" }, left.source), h("th", { scope: "col" }, right.source))),
        h("tbody", line("name", ...names), [...new Set([...own.keys(), ...other.keys()])].map((key) => line(key.replaceAll("_", " "), own.get(key), other.get(key))))),
      h(".pager.row.wrap", pairs.length > 1 && answer("Skip", "J", () => move(at + 1), { kind: "quiet" }), h(".grow"),
        answer("Different", "N", () => decide(pair, false), { icon: "close" }), answer("Same product", "Y", () => decide(pair, true), { icon: "check", kind: "primary" })));
  }

  const recent = () => h("section.card.sheet", h(".bar", h("h3", "Just decided")), h("table.grid", h("tbody", decided.map(({ pair, same }, index) =>
    h("tr", h("td", badge(same ? "same" : "different", same ? "good" : null)), h("td", h("div", pair.names[0]), h(".soft", pair.names[1])),
      h("td.number", button(same ? "Keep apart instead" : "Match instead", () => decide(pair, !same), { kind: "quiet", icon: "undo", "data-key": `change ${index}` })))))));

  return { element, refresh };
}
