// The page.json beside the page in view, and learning from such files.

import { api } from "../shell/api.js";
import { fill, h } from "../shell/dom.js";
import { attempt, button, confirmed, dialog, empty, failed, field, loading } from "../shell/widgets.js";
import { deselect, selectChild, selectParent } from "./gestures.js";
import { pending, record } from "./history.js";
import { onValueChosen, recordsView } from "./records.js";
import { openWrapper, reloadWrapper, replacing, savePage } from "./session.js";
import { focusStage } from "./stage.js";
import { patterns, set, state, watch, work } from "./state.js";

async function reload() {
  const { page } = state;
  const labels = await api("labels", { page: page.id }).catch((error) => ({ error }));
  if (page === state.page) set({ labels });
}

/** Each change is written at once, and can be undone. One that would overwrite someone else's shows theirs instead. */
const write = (name, args) => pending((async () => {
  const { page, labels: before } = state;
  try {
    const labels = await api(name, { ...args, version: before?.version ?? null });
    record(labelStep(page, labels.version, before?.text ?? null, labels.text));
    if (page === state.page) set({ labels, labelPath: "" });
  } catch (error) {
    if (error.status === 409) await reload();
    throw error;
  }
})());

/** It shows the labels that it changes. */
const labelStep = (page, version, text, otherText) => async () => {
  const labels = await api("restore_labels", { page: page.id, version, text });
  if (state.pages.includes(page)) set({ page, dock: "Labels" });
  if (page === state.page) set({ labels, labelPath: "" });
  return labelStep(page, labels.version, otherText, text);
};

const label = (path, pick) => write("label", { page: state.page.id, path, pick, work: work() });

export function labelsPanel() {
  const panel = h(".panel");
  const remove = button("Remove", () => label(state.labelPath, null), { kind: "quiet", icon: "trash" });
  const copy = button("Take the output", fromOutput, { kind: "quiet", icon: "check" });
  watch("page dock", () => {
    set({ labels: null, labelPath: "" });
    if (state.page && state.dock === "Labels") reload();
  });
  watch("labels page", () => fill(panel, content()));
  watch("labelPath labels view", () => {
    remove.disabled = !state.labelPath;
    copy.disabled = !patterns().length;
    for (const cell of panel.querySelectorAll("[data-path]")) cell.classList.toggle("picked", cell.dataset.path === state.labelPath);
  });
  onValueChosen(panel, (path) => set({ labelPath: path === state.labelPath ? "" : path }));
  return { panel, tools: h(".row.tight", remove, copy, button("Learn", learnDialog, { icon: "spark" })) };
}

function content() {
  const { page, labels } = state;
  if (!page) return empty("No page is open", "Labels belong to a page.");
  if (!page.file) return empty("Save this page first", "Labels are kept beside their page.", button("Save page", savePage));
  if (!labels) return loading();
  if (labels.error) return failed(labels.error, reload);
  const onchange = ({ target }) => attempt(() => write("set_partial", { page: page.id, partial: target.checked }));
  const partial = Object.values(labels.data).some(Array.isArray) &&
    h("label.row.soft.links", h("input", { type: "checkbox", checked: labels.partial, onchange }), "Only some items of each list are labelled");
  if (Object.keys(labels.data).length) return [partial, recordsView(labels.data)];
  return empty("This page has no labels", "Click its values and name them, or take the output and correct it. Then learn a wrapper from them.");
}

async function fromOutput() {
  const isWanted = !Object.keys(state.labels?.data ?? {}).length || (await confirmed("Replace the labels?", "The output takes the place of this page's labels.", "Replace"));
  if (isWanted) await write("label_from_output", { work: work() });
}

/** In place of the inspector's form for a new field. */
export function labelForm() {
  const known = h("datalist", { id: "label-names" });
  const submit = button("Label", async () => {
    await label(path.value.trim(), state.pick);
    path.value = "";
    deselect();
    focusStage();
  }, { kind: "primary" });
  const onkeydown = (event) => {
    if (event.key === "Enter") submit.click();
    if (event.altKey) ({ ArrowUp: selectParent, ArrowDown: selectChild })[event.key]?.();
  };
  const path = h("input.name.grow", { "aria-label": "Label name", list: known.id, placeholder: "name", autocomplete: "off", spellcheck: "false", onkeydown });
  const names = new Set();
  watch("labelPath", () => (path.value = state.labelPath));
  watch("labels", () => {
    for (const [key, value] of Object.entries(state.labels?.data ?? {})) {
      const inner = value?.[0]?.constructor === Object && Object.keys(value[0]).map((name) => `${key}.${name}`);
      for (const name of inner || [Array.isArray(value) ? `${key}[]` : key]) names.add(name);
    }
    fill(known, [...names].map((name) => h("option", name)));
  });
  return h(".stack.tight", h(".row", path, submit), known,
    h("small", h("code", "title"), " is one value, ", h("code", "tag[]"), " one of a list, and ", h("code", "book.price"), " a record's."));
}

function learnDialog() {
  const file = h("input", { value: state.learned ? state.file : "learned.ocer", autofocus: true, spellcheck: "false" });
  const run = () => replacing((version) => api("learn", { pages: work().pages, file: file.value, version }));
  const content = [h("p.soft", "From every open page that has labels. Two or three are enough."), field("File name", file)];
  dialog("Learn a wrapper", content, [{ label: "Cancel" }, { label: "Learn", kind: "primary", run }]).closed.then(async (learned) => {
    if (!learned) return;
    const open = () => attempt(() => openWrapper(learned.file)).then(() => set({ dock: "Output" }));
    const isOpen = learned.file === state.file;
    if (isOpen) await attempt(reloadWrapper);
    const actions = isOpen ? [{ label: "Done", kind: "primary" }] : [{ label: "Done" }, { label: "Open it", kind: "primary", run: open }];
    dialog(`Learned ${learned.file}`, h("pre.report", learned.summary), actions);
  });
}
