// One history of texts, whether they were typed or came from pointing.

import { set, state } from "./state.js";

const PAUSE = 900;
export const past = [];
export const future = [];
let typedAt = -Infinity;

/** Keystrokes that follow each other closely are one step. */
export function change(text, { typed = false } = {}) {
  if (text === state.text) return;
  if (!typed || performance.now() - typedAt > PAUSE) past.push(state.text);
  typedAt = typed ? performance.now() : -Infinity;
  future.length = 0;
  set({ text });
}

function step(from, to) {
  if (!from.length || state.learned) return;
  to.push(state.text);
  typedAt = -Infinity;
  set({ text: from.pop() });
}

export const undo = () => step(past, future);
export const redo = () => step(future, past);

export function forget() {
  past.length = future.length = 0;
  typedAt = -Infinity;
}
