// One hit, with the query's words marked.

import { h } from "../shell/dom.js";
import { badge } from "../shell/widgets.js";

const PASSAGE_LENGTH = 70;
const isLink = (text) => /^https?:\/\/\S+$/.test(text);
const link = (href, content) => h("a", { href, target: "_blank", rel: "noopener noreferrer" }, content);
const folded = (word) => word.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().replaceAll("ß", "ss");

const marked = (text, words) =>
  text.split(/([\u3040-\u30ff\u3400-\u9fff]|[[\p{L}\p{N}\p{M}]--[\u3040-\u30ff\u3400-\u9fff]]+)/v)
    .map((part) => (words.includes(folded(part)) ? h("mark", part) : part));

export function hitView({ title, values, sources, others }, words) {
  const own = values.find(([name, text]) => ["link", "url"].includes(name) && isLink(text));
  const isPassage = ([name, text]) => name === "text" || (text.length > PASSAGE_LENGTH && !isLink(text));
  const facts = (pairs) =>
    pairs.map(([name, text]) => h("span.fact", h("span.soft", name), " ", isLink(text) ? link(text, text) : marked(text, words)));
  return h("li.hit",
    h(".row", h("h2.grow", own ? link(own[1], marked(title, words)) : marked(title, words)), sources.map((name) => badge(name))),
    values.filter(isPassage).map(([name, text]) => h("p", { title: name }, marked(text, words))),
    h(".facts", facts(values.filter((pair) => pair !== own && !isPassage(pair)))),
    others.map((other) => h(".facts.other", h("span.soft", `From ${other.source}:`), facts(other.values))));
}
