// Learning a companion for the written wrapper, from the open pages.

import { api } from "../shell/api.js";
import { counted, h } from "../shell/dom.js";
import { dialog, notice } from "../shell/widgets.js";
import { savedFor } from "./session.js";
import { set, state, work } from "./state.js";

export async function companionDialog() {
  if (!(await savedFor("A companion is learned from the saved file, and kept beside it."))) return;
  const { file } = state;
  const run = () => api("companion", { file, pages: work().pages });
  const made = await dialog(`Make a companion for ${file}`, [
    h("p", "It lets the wrapper recover when its site changes, and tells Repair what the values were like."),
    h("p.soft", `It learns from the open pages that the wrapper gets right, so check their output first. It replaces any ${file}.ocer.`),
  ], [{ label: "Cancel" }, { label: "Learn", kind: "primary", run }]).closed;
  if (!made) return;
  set({ revision: state.revision + 1 });
  dialog(`Learned ${made.file}`, [
    h("p", `It knows ${made.fields.join(", ")} from ${counted(made.pages, "page")}.`), made.notes.map((note) => notice("warn", note)),
  ], [{ label: "Done", kind: "primary" }]);
}
