// What the user can do with a node, from whichever pane and by mouse or by key.

import { counted } from "../shell/dom.js";
import { attempt, toast } from "../shell/widgets.js";
import { childrenOf, holds, isAt, isText } from "./nodes.js";
import { gesture } from "./session.js";
import { isRecord, patterns, set, state } from "./state.js";

let deepest = null;

/** A match of another field brings that field into focus. */
export function select(node, more = {}) {
  const attribute = state.nodes[node].tag === "img" && state.nodes[node].attributes.src ? "src" : undefined;
  const matched = patterns().filter((pattern) => !isRecord(pattern) && pattern.marks.some((mark) => isAt(mark, node)));
  const stays = !matched.length || matched.some((pattern) => pattern.name === state.active);
  deepest = node;
  set({ pick: { node, attribute, ...more }, active: stays ? state.active : matched[0].name });
}

export function selectParent() {
  const from = deepest;
  const parent = state.pick && state.nodes[state.pick.node].parent;
  if (parent) set({ pick: { node: parent } });
  deepest = from;
}

/** Back towards the node that was selected first, or else to the first child. */
export function selectChild() {
  const children = state.pick ? [...childrenOf(state.pick.node)] : [];
  const child = children.find((one) => holds(one, deepest)) ?? children.find((one) => isText(one) || state.nodes[one].shown);
  if (child) set({ pick: { node: child } });
}

export const deselect = () => set({ pick: null, preview: null });

export function report(pattern, { before, after }) {
  set({ active: pattern, pick: null, preview: null });
  toast(`${pattern} now has ${counted(after, "match", "matches")}${after === before ? "" : `, from ${before}`}`);
}

export const narrow = async (pattern, node) => report(pattern, await gesture("narrow", { pattern, node }));
export const widen = async (pattern, pick) => report(pattern, await gesture("widen", { pattern, pick }));
export const ask = (question) => set({ question, dock: "Explain" });

/** For the pattern in focus. */
export function correct(action, subject) {
  if (state.active) attempt(() => action(state.active, subject));
  else toast("Choose a pattern first, in the list on the left.", "warn");
}

/** The keys that work on the selection, in the page and in its tree. Gives whether the key was one. */
export function onSelectionKey({ key }) {
  const { pick } = state;
  const actions = pick && {
    Enter: () => document.querySelector(".inspector .name:not([hidden] *)")?.focus(),
    Escape: deselect,
    "+": () => correct(widen, pick),
    "-": () => correct(narrow, pick.node),
    "?": () => ask({ node: pick.node, pattern: state.active }),
  };
  actions?.[key]?.();
  return Boolean(actions?.[key]);
}
