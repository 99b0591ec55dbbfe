// The selected node: what to take from it, naming it, and correcting the patterns by it.

import { api } from "../shell/api.js";
import { counted, debounced, fill, h } from "../shell/dom.js";
import { icon } from "../shell/icons.js";
import { button, choice, notice, toast } from "../shell/widgets.js";
import { conditionsDialog } from "./conditions.js";
import { ask, deselect, focusName, markLink, narrow, onSelectionKey, selectChild, selectParent, widen } from "./gestures.js";
import { labelForm } from "./labels.js";
import { chainTo, isAt, nameOf } from "./nodes.js";
import { gesture } from "./session.js";
import { focusStage } from "./stage.js";
import { inkOf, labelOf, patterns, set, spelled, state, watch, work } from "./state.js";

// The controls stay while answers come and go, so that nothing typed is lost.
const title = h("code.clip.grow");
const sources = h(".row.wrap", { role: "group", "aria-label": "What to take" });
const trimSoon = debounced(trimmed, 350);
const value = h("input.value", {
  "aria-label": "Value", title: "Trim it to keep only a part",
  oninput, onblur: trimmed, onkeydown: ({ key }) => key === "Enter" && focusName(),
});
const name = h("input.name.grow", { "aria-label": "Field name", spellcheck: "false", autocomplete: "off", onkeydown });
const type = h("select", { "aria-label": "Type", onchange: () => (chosen.type = type.value) });
const place = h("select", { "aria-label": "Where", onchange: onPlaceChosen });
const outlook = h(".outlook.grow", { role: "status" });
const problem = h("div");
const corrections = h(".corrections");
const add = button("Add field", addField, { kind: "primary" });
const fieldForm = h(".stack.tight", h(".row", name, type, add), h(".row", place, outlook), problem);
let found = null;
let chosen = {};
let refusal = null;
let shownNode = null;
let turn = 0;
let isTrimming = false;

export function inspectorPane() {
  const labelling = labelForm();
  const tools = h(".row.tight", title,
    button("Select the parent (↑)", selectParent, { icon: "up", bare: true }),
    button("Select the child (↓)", selectChild, { icon: "down", bare: true }),
    button("Deselect (Esc)", deselect, { icon: "close", bare: true }));
  const body = h(".inspector", { onkeydown: ({ key }) => key === "Escape" && (deselect(), focusStage()) },
    h(".stack.tight", sources, value), fieldForm, labelling, corrections);
  const intro = guide();
  watch("dock", () => (labelling.hidden = !(fieldForm.hidden = state.dock === "Labels")));
  watch("types", () => fill(type, state.types.map((one) => h("option", one))));
  watch("pick", () => {
    intro.hidden = !(tools.hidden = body.hidden = !state.pick);
    isTrimming = false;
    if (state.pick?.node !== shownNode && state.pick !== refusal?.pick) chosen = { type: chosen.type };
    shownNode = state.pick?.node;
    if (state.pick) return drawPick();
    [chosen, name.value, found] = [{}, "", null];
    turn += 1;
    drawCorrections();
  });
  watch("pick view", () => (state.pick ? inspect() : set({ preview: null })));
  return h("section.pane.inspector-pane", { "aria-label": "Selection" }, h("header", h("h3", "Selection"), tools), body, intro);
}

const guide = () => h("dl.guide", [
  [[icon("pointer"), "Click"], "a value, type a name, and press Enter. A second field makes records."],
  [[h("kbd", "Alt"), "click"], "a wrong match to narrow the pattern."],
  [[h("kbd", "Shift"), "click"], "a missed one to widen it."],
  [[h("kbd", "↑"), h("kbd", "↓")], "select the parent, and go back."],
].map(([keys, text]) => [h("dt", keys), h("dd", text)]));

function drawPick() {
  const { node, attribute } = state.pick;
  const own = Object.entries(state.nodes[node].attributes ?? {}).filter(([key, text]) => text && !/^on|^style$/.test(key))
    .sort(([a], [b]) => /href|src/.test(b) - /href|src/.test(a));
  const link = chainTo(node).slice(-5, -1).findLast((above) => state.nodes[above].attributes.href);
  const offer = (label, pick) => h("button.chip", {
    "aria-pressed": pick.node === node && pick.attribute === attribute,
    onclick: () => {
      set({ pick });
      focusName();
    },
  }, label);
  fill(title, nameOf(node));
  fill(sources, offer("Text", { node }), link && offer("href", { node: link, attribute: "href" }),
    own.slice(0, 8).map(([key]) => offer(key, { node, attribute: key })));
}

function oninput() {
  isTrimming = true;
  trimSoon();
}

function onPlaceChosen() {
  chosen.place = found.places[place.selectedIndex];
  inspect();
}

function trimmed() {
  if (!state.pick || !isTrimming) return;
  isTrimming = false;
  set({ pick: { ...state.pick, part: value.value } });
}

async function inspect() {
  const [mine, { pick }] = [++turn, state];
  outlook.classList.add("waiting");
  const answer = await api("inspect", { work: work(), pick, place: chosen.place }).catch((error) => ({ obstacle: error.message }));
  if (mine !== turn) return;
  outlook.classList.remove("waiting");
  found = answer.places ? answer : null;
  const { text = "", places = [], preview, obstacle } = answer;
  fill(problem, refusal?.pick === pick ? notice("bad", refusal.message) : obstacle && notice("warn", obstacle));
  if (document.activeElement !== value) value.value = pick.part ?? text;
  name.placeholder = answer.name ?? "name";
  if (preview && !chosen.type) type.value = preview.type;
  const isChosen = (one) => one.kind === answer.place.kind && one.pattern === answer.place.pattern;
  fill(place, places.map((one) => h("option", { selected: isChosen(one) }, one.label)));
  fill(outlook, preview && [h("b", counted(preview.marks.length, "match", "matches")), h("span.clip.soft", preview.values.join(" · "))]);
  drawCorrections();
  // A click on a match is more likely a look at its pattern, whose matches a preview would cover.
  const isMatch = !pick.attribute && !pick.part && patterns().some((one) => one.marks.some((mark) => isAt(mark, pick.node)));
  set({ preview: (state.dock !== "Labels" && (!isMatch || chosen.place) && preview) || null });
}

function onkeydown(event) {
  const action = { Enter: addField, ArrowUp: selectParent, ArrowDown: selectChild }[event.key];
  if (event.isComposing) return;
  action?.();
  if (action || (!name.value && onSelectionKey(event))) event.preventDefault();
}

/** The form is free for the next value at once, and gets this one back if it is refused. */
async function addField() {
  trimmed();
  const [{ pick }, typed, choices] = [state, name.value, chosen];
  const { nodes, preview } = state;
  deselect();
  set({ preview });
  focusStage();
  try {
    set({ active: (await gesture("add", { pick, name: spelled(typed) || null, ...choices })).pattern });
  } catch ({ message }) {
    if (state.pick || state.nodes !== nodes) return toast(message, "bad");
    [refusal, chosen, name.value] = [{ pick, message }, choices, typed];
    set({ pick });
    name.focus();
  }
}

function drawCorrections() {
  const { pick } = state;
  const names = found ? patterns().map((pattern) => pattern.name) : [];
  const matched = names.filter((pattern) => pattern in found.matches).reverse();
  const missed = names.filter((pattern) => !(pattern in found.matches));
  const condition = (pattern) => button("Condition", () => conditionsDialog(pattern(), pick.node), { kind: "quiet", icon: "filter" });
  const other = choice(missed.map((pattern) => [pattern, labelOf(pattern)]), { "aria-label": "Pattern", class: "grow", value: missed.includes(state.active) ? state.active : missed.at(-1) });
  const isLink = found && chainTo(pick.node).some((node) => state.nodes[node].attributes?.href);
  fill(corrections,
    isLink && h(".row.tight", { role: "group", "aria-label": "Follow the link" }, h("span.soft.grow.clip", "Follow this link to"),
      button("The next page", () => markLink("next"), { kind: "quiet", icon: "globe" }), button("A detail page", () => markLink("detail"), { kind: "quiet", icon: "file" })),
    matched.map((pattern) => {
      const node = found.matches[pattern];
      return h(".row.tight", { role: "group", "aria-label": labelOf(pattern), style: inkOf(pattern) },
        h("i.dot"), h("span.clip.grow", h("span.soft", isAt({ node }, pick.node) ? "Matches " : "Lies in "), h("b", labelOf(pattern))),
        button("Wrong", () => narrow(pattern, pick.node), { kind: "quiet", icon: "minus" }), condition(() => pattern),
        button(`Why is this ${labelOf(pattern)}?`, () => ask({ node, pattern }), { icon: "help", bare: true }));
    }),
    missed.length > 0 && h(".row.tight", { role: "group", "aria-label": "Other patterns" }, other,
      button("Should match", () => widen(other.value, state.pick), { kind: "quiet", icon: "plus" }), condition(() => other.value),
      button("Why not?", () => ask({ node: pick.node, pattern: other.value }), { icon: "help", bare: true })));
}
