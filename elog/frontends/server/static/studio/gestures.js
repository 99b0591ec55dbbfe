// What the user can do with a node, from whichever pane and by mouse or by key.

import { counted } from "../shell/dom.js";
import { attempt, toast } from "../shell/widgets.js";
import { childrenOf, covers, holds, isAt, isText } from "./nodes.js";
import { gesture, keepPage } from "./session.js";
import { isRecord, labelOf, patterns, set, state } from "./state.js";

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
  const parent = state.pick && state.nodes[state.pick.node].parent;
  if (parent) set({ pick: { node: parent } });
}

/** Back towards the node that was selected first, or else to the first child. */
export function selectChild() {
  const children = state.pick ? [...childrenOf(state.pick.node)] : [];
  const child = children.find((one) => holds(one, deepest)) ?? children.find((one) => isText(one) || state.nodes[one].shown);
  if (child) set({ pick: { node: child } });
}

export const deselect = () => set({ pick: null, preview: null });

export const focusName = () => document.querySelector(".inspector .name:not([hidden] *)")?.focus();

export function report(pattern, { before, after }) {
  set({ active: pattern, pick: null, preview: null });
  toast(`${labelOf(pattern)} now has ${counted(after, "match", "matches")}${after === before ? "" : `, from ${before}`}`);
}

export const narrow = async (pattern, node) => report(pattern, await gesture("narrow", { pattern, node }));
export const widen = async (pattern, pick) => report(pattern, await gesture("widen", { pattern, pick }));
export async function markLink(kind) {
  const { pattern, page } = await gesture("mark_link", { node: state.pick.node, kind });
  keepPage(page);
  set({ active: pattern, pick: null, preview: null, revision: state.revision + 1, ...(kind === "detail" && { page }) });
  toast(kind === "next" ? "The wrapper now goes on to the next page, which is open beside this one." : "What you name on this page joins the record that links to it.");
}

export const ask = (question) => set({ question, dock: "Explain" });

/** Of the patterns that the node is in, the one in focus, or else the innermost. */
export function narrowAt(node) {
  const names = patterns().filter(({ marks }) => marks.some((mark) => covers(mark, node) || isAt(mark, node))).map(({ name }) => name);
  if (names.length) attempt(() => narrow(names.includes(state.active) ? state.active : names.at(-1), node));
  else toast("No pattern matches this.", "warn");
}

export function widenAt(pick) {
  if (state.active) attempt(() => widen(state.active, pick));
  else toast("Choose the pattern to widen first, in the list on the left.", "warn");
}

/** The keys that work on the selection, in the page and in its tree. Gives whether the key was one. */
export function onSelectionKey({ key }) {
  const { pick } = state;
  const actions = pick && {
    Enter: focusName,
    Escape: deselect,
    "+": () => widenAt(pick),
    "-": () => narrowAt(pick.node),
    "?": () => ask({ node: pick.node, pattern: state.active }),
  };
  actions?.[key]?.();
  return Boolean(actions?.[key]);
}
