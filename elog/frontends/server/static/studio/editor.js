// The source: a text area over its highlighted twin, with diagnostics and completion.

import { api } from "../shell/api.js";
import { debounced, fill, h } from "../shell/dom.js";
import { icon } from "../shell/icons.js";
import { badge, button } from "../shell/widgets.js";
import { change } from "./history.js";
import { inkOf, patterns, set, state, watch, work } from "./state.js";

const twin = h("pre.twin", { "aria-hidden": true });
const menu = h(".completions", { id: "completions", role: "listbox", hidden: true, onmousedown: (event) => event.preventDefault() });
const area = h("textarea", {
  "aria-label": "Elog source", "aria-controls": "completions", spellcheck: "false", autocapitalize: "off",
  placeholder: "% Rules appear here as you point.\n% You can write them too.", oninput, onkeydown, onkeyup: follow, onclick: follow, onblur: closeMenu,
});
const suggest = debounced(complete, 150);
let offers = null;

export function editorPane() {
  const [problems, tools] = [h(".diagnostics", { role: "status", "aria-label": "Diagnostics" }), h(".row")];
  watch("text", () => {
    if (area.value === state.text) return;
    const { start, grown, end } = difference(area.value, state.text);
    area.value = state.text;
    area.selectionStart = area.selectionEnd = Math.max(start, end + grown);
  });
  watch("text run active", draw);
  watch("active run", () => document.activeElement !== area && twin.querySelector(".lit")?.scrollIntoView({ block: "nearest" }));
  watch("run", () => fill(problems, (state.run?.diagnostics ?? []).map(diagnostic)));
  watch("learned", () => {
    area.readOnly = state.learned;
    const copy = () => set({ learned: false, file: null, version: null, saved: "" });
    fill(tools, state.learned && [badge("Learned, read-only"), button("Edit a copy", copy, { kind: "quiet" })]);
  });
  return h("section.pane.source-pane", { "aria-label": "Source" }, h("header", h("h3.grow", "Source"), tools),
    h(".scroll", h(".editor", twin, area, menu)), problems);
}

/** What lies from `start` to `end` in the old text has been replaced, and the text has `grown` by so much. */
function difference(old, text) {
  let [start, end] = [0, old.length];
  const grown = text.length - old.length;
  while (start < old.length && old[start] === text[start]) start += 1;
  while (end > start && end + grown > start && old[end - 1] === text[end + grown - 1]) end -= 1;
  return { start, end, grown };
}

/** Maps the last run's offsets, which count code points of its text, to those of the text as it is now. */
function mapper() {
  const old = state.run?.text ?? "";
  const { start, end, grown } = difference(old, state.text);
  const units = [0];
  for (const character of old) units.push(units.at(-1) + character.length);
  return (offset) => {
    const at = units[offset] ?? old.length;
    return at < start ? at : at >= end ? at + grown : start;
  };
}

const activeSpans = (name) => (state.run?.view ? (patterns().find((pattern) => pattern.name === name)?.spans ?? []) : []);

function draw() {
  const { text, run } = state;
  const [at, classes] = [mapper(), new Array(text.length).fill("")];
  const add = (start, end, name) => {
    for (let index = at(start); index < Math.min(at(end), text.length); index += 1) classes[index] += ` ${name}`;
  };
  for (const [start, end, kind] of run?.tokens ?? []) add(start, end, kind);
  for (const { start, end, severity } of run?.diagnostics ?? []) add(Math.min(start, end - 1), end, severity);
  const lit = activeSpans(state.active).map((span) => span.map(at));
  let offset = 0;
  fill(twin, text.split("\n").map((line) => {
    const [pieces, stop] = [[], offset + line.length];
    const isLit = lit.some(([start, end]) => start <= stop && end > offset);
    for (let from = offset, to = offset + 1; to <= stop; to += 1) {
      if (to < stop && classes[to] === classes[from]) continue;
      pieces.push(h("span", { class: classes[from] }, text.slice(from, to)));
      from = to;
    }
    offset = stop + 1;
    return h("div", { class: isLit ? "lit" : "", style: isLit ? inkOf(state.active) : null }, pieces.length ? pieces : " ");
  }));
}

const diagnostic = ({ severity, line, start, end, message, hint }) => {
  const onclick = () => {
    area.focus();
    area.setSelectionRange(...[start, end].map(mapper()));
    twin.children[line - 1]?.scrollIntoView({ block: "nearest" });
  };
  return h("button.quiet", { class: severity === "error" ? "bad" : "warn", onclick }, icon("alert"),
    h("span", h("b", `Line ${line}: `), message, hint && h("span.soft", ` — ${hint}`)));
};

/** The pattern at the caret comes into focus. */
function follow(event) {
  if (event.type === "click") closeMenu();
  const at = mapper();
  const isAtCaret = ([start, end]) => at(start) <= area.selectionStart && area.selectionStart <= at(end);
  const found = patterns().findLast((pattern) => activeSpans(pattern.name).some(isAtCaret));
  if (found) set({ active: found.name });
}

function oninput(event) {
  change(area.value, { typed: true });
  closeMenu();
  if (event.inputType === "insertText" && /[@$\w]\w$|[@$]$/.test(area.value.slice(0, area.selectionStart))) suggest();
}

async function complete() {
  const [text, caret] = [area.value, area.selectionStart];
  const before = [...text.slice(0, caret)];
  const answer = await api("complete", { work: work(), offset: before.length }).catch(() => null);
  if (!answer || text !== area.value || caret !== area.selectionStart || document.activeElement !== area) return;
  const start = before.slice(0, answer.start).join("").length;
  const items = answer.offers.filter(({ word }) => word !== text.slice(start, caret));
  if (!items.length) return;
  offers = { items, start, index: 0 };
  const line = twin.children[text.slice(0, caret).split("\n").length - 1];
  menu.style.top = `${line.offsetTop + line.offsetHeight + 2}px`;
  drawMenu();
}

function drawMenu() {
  menu.hidden = false;
  fill(menu, offers.items.map(({ word, detail }, index) =>
    h(".clip", { id: `offer-${index}`, role: "option", "aria-selected": index === offers.index, onclick: () => accept(index) },
      word, detail && h("span.soft", detail.startsWith(word) ? detail.slice(word.length) : `  ${detail}`))));
  area.setAttribute("aria-activedescendant", `offer-${offers.index}`);
  menu.children[offers.index].scrollIntoView({ block: "nearest" });
}

function closeMenu() {
  offers = null;
  menu.hidden = true;
  area.removeAttribute("aria-activedescendant");
}

function accept(index) {
  area.setRangeText(offers.items[index].word, offers.start, area.selectionStart, "end");
  closeMenu();
  change(area.value, { typed: true });
}

function onkeydown(event) {
  const move = (step) => {
    offers.index = (offers.index + step + offers.items.length) % offers.items.length;
    drawMenu();
  };
  const take = () => accept(offers.index);
  const inMenu = offers && { ArrowDown: () => move(1), ArrowUp: () => move(-1), Enter: take, Tab: take, Escape: closeMenu };
  const action = event.ctrlKey && event.key === " " && !state.learned ? complete : inMenu?.[event.key];
  if (action) event.preventDefault();
  (action ?? closeMenu)();
}
