// One history of texts, whether they were typed or came from pointing, and of labels.

import { attempt } from "../shell/widgets.js";
import { set, state } from "./state.js";

const PAUSE = 900;
// A step is a function that takes itself back, and gives the step that would do it again.
export const past = [];
export const future = [];
let typedAt = -Infinity;
let lastMove = Promise.resolve();

const textStep = (text) => () => {
  const opposite = textStep(state.text);
  set({ text });
  return opposite;
};

export function record(step) {
  past.push(step);
  future.length = 0;
  typedAt = -Infinity;
  set({ steps: state.steps + 1 });
}

/** Keystrokes that follow each other closely are one step. */
export function change(text, { typed = false } = {}) {
  if (text === state.text) return;
  if (!typed || performance.now() - typedAt > PAUSE) record(textStep(state.text));
  typedAt = typed ? performance.now() : -Infinity;
  set({ text });
}

/** Moves wait for each other, since labels take a call. A step that fails is dropped. */
function move(from, to) {
  lastMove = lastMove.then(() => attempt(async () => {
    if (!from.length) return;
    typedAt = -Infinity;
    to.push(await from.pop()());
  })).then(() => set({ steps: state.steps + 1 }));
}

export const undo = () => move(past, future);
export const redo = () => move(future, past);

/** An undo waits for a step that is still being made. */
export function pending(work) {
  lastMove = Promise.allSettled([lastMove, work]);
  return work;
}

export function forget() {
  past.length = future.length = 0;
  typedAt = -Infinity;
  set({ steps: state.steps + 1 });
}
