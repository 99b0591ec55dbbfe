// All that the panes share. They change it only through `set`, and redraw through `watch`.

export const state = {
  // The wrapper. Its text is the only thing that is edited; `saved` is the text of `version` on disk.
  text: "", file: null, version: null, saved: "", learned: false,
  // The open pages, the one in view, and its tree or the error that came in its place.
  pages: [], page: null, nodes: null, quirks: false, pageError: null, assets: false,
  // The last run: { text, tokens, diagnostics, view, failure }. `view` outlasts a text that does not compile.
  run: null, view: null,
  // The pattern in focus, the node that is selected, what is under the pointer, and what an edit would match.
  active: null, pick: null, hover: null, preview: null,
  dock: "Output", labels: null, labelPath: "", question: null, types: [],
  // Counts the steps of the history, and the times that files or fetched pages changed what a run gives.
  steps: 0, revision: 0,
};

const watchers = [];

export function set(changes) {
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  for (const [keys, redraw] of watchers) if (keys.some((key) => changed.includes(key))) redraw();
}

export function watch(keys, redraw) {
  watchers.push([keys.split(" "), redraw]);
  redraw();
}

/** The wrapper and the pages, as the server's calls take them. */
export const work = () => ({
  text: state.text,
  file: state.file,
  pages: [state.page, ...state.pages.filter((page) => page !== state.page)].filter(Boolean).map((page) => page.id),
});

export const INKS = ["#4f6df5", "#12a578", "#e0860a", "#d6459b", "#0d9fc4", "#8b5cf6", "#dc5a3c", "#7a9a14"];
export const patterns = () => state.view?.patterns ?? [];
/** Fields of one name have patterns with made-up names, which nobody should have to read. */
export const labelOf = (name) => patterns().find((pattern) => pattern.name === name)?.label ?? name;
export const inkIndex = (name) => Math.max(0, patterns().findIndex((pattern) => pattern.name === name)) % INKS.length;
export const inkOf = (name) => ({ "--ink": INKS[inkIndex(name)] });
/** A typed name as a pattern's: `Product Name` is `product_name`. One that is valid stays as it is. */
export const spelled = (typed) => (/^\p{Lu}|[\s-]/u.test(typed.trim())
  ? typed.trim().replace(/(?<=\p{Ll})(?=\p{Lu})|[\s-]+/gu, "_").toLowerCase() : typed.trim());
export const isRecord = (pattern) => pattern.type === null;
