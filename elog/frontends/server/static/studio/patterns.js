// The pattern hierarchy, with the model's types and cardinalities.

import { fill, h } from "../shell/dom.js";
import { button, choice, dialog, empty, field } from "../shell/widgets.js";
import { ask } from "./gestures.js";
import { covers } from "./nodes.js";
import { gesture } from "./session.js";
import { inkOf, isRecord, patterns, set, spelled, state, watch } from "./state.js";

const CARDINALITIES = [["", "Exactly one"], ["?", "One or none (?)"], ["+", "At least one (+)"], ["*", "Any number (*)"]];

export function patternsPane() {
  const list = h(".patterns");
  watch("view active pick", () => {
    const focused = [...list.querySelectorAll("button")].indexOf(document.activeElement);
    const advice = state.page ? "Click a value on the page to make the first." : "They appear once a page is open.";
    fill(list, patterns().length ? patterns().map(row) : empty("No patterns yet", advice));
    list.querySelectorAll("button")[focused]?.focus();
  });
  return h("section.pane.patterns-pane", { "aria-label": "Patterns" }, h("header", h("h3", "Patterns and model")), list);
}

function row(pattern) {
  const { name, label, written, depth, count, modelled, type, cardinality } = pattern;
  const isActive = name === state.active;
  const isPicked = state.pick && pattern.marks.some((mark) => covers(mark, state.pick.node));
  const onclick = () => set({ active: isActive ? null : name });
  return h(".pattern", { class: `${isActive ? "active" : ""} ${isPicked ? "picked" : ""}`, style: { ...inkOf(name), "--depth": depth } },
    h("button.quiet.grow", { "aria-pressed": isActive, "data-pattern": name, onclick, ondblclick: () => edit(pattern) },
      h("i.dot", { class: isRecord(pattern) ? "record" : "" }), h("span.clip", written, modelled && h("span.soft", cardinality)),
      h("small.grow.clip", modelled ? type : pattern.key ? "" : "not output"), h("span.count", count.toLocaleString("en"))),
    !count && button(`Why is ${label} empty?`, () => ask({ target: name }), { icon: "help", bare: true, kind: "quiet warn" }),
    button(`Edit ${label}`, () => edit(pattern), { icon: "pencil", bare: true }));
}

function edit({ name: pattern, label, written, modelled, ...shape }) {
  const name = h("input", { value: written, autofocus: true, spellcheck: "false" });
  const type = modelled && shape.type && choice(state.types, { value: shape.type });
  const cardinality = modelled && choice(CARDINALITIES, { value: shape.cardinality });
  const run = async () => {
    const changes = { name: name.value.trim() === written ? written : spelled(name.value), type: type?.value ?? null, cardinality: cardinality?.value ?? null };
    set({ active: (await gesture("reshape", { pattern, ...changes })).pattern });
  };
  dialog(`Edit ${label}`, [field("Name", name), type && field("Type", type), cardinality && field("How many", cardinality)], [
    { label: "Remove", kind: "danger", run: () => gesture("remove", { pattern }) },
    { label: "Cancel" },
    { label: "Apply", kind: "primary", run },
  ]);
  name.select();
}
