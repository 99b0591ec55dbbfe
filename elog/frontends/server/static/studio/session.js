// Keeps the run and the page's tree up to date, and opens and saves things.

import { api } from "../shell/api.js";
import { debounced, h } from "../shell/dom.js";
import { attempt, confirmed, dialog, field, notice, toast } from "../shell/widgets.js";
import { change, forget, pending } from "./history.js";
import { set, state, watch, work } from "./state.js";

const KEPT = ["text", "file", "version", "saved", "learned", "pages"];
export const isDirty = () => state.text !== state.saved;
export const tone = (status) => ({ success: "good", failure: "warn", error: "bad", incomplete: "accent" })[status];

export async function start() {
  const session = await api("session");
  set({ types: session.types });
  // A reload, or a visit to another section, loses nothing. A server on the same port may have another folder.
  const store = `studio ${session.folder}`;
  const kept = JSON.parse(sessionStorage[store] ?? "null");
  if (kept) set({ ...kept.state, page: kept.state.pages[kept.shown] ?? null });
  await revive(session);
  addEventListener("focus", () => api("session").then((now) => (now.folder === session.folder ? revive(now) : location.reload()), () => {}));
  watch(`${KEPT.join(" ")} page`, () => {
    const shown = state.pages.indexOf(state.page);
    sessionStorage[store] = JSON.stringify({ state: Object.fromEntries(KEPT.map((key) => [key, state[key]])), shown });
  });
  let isStaying = false;
  document.querySelector(".masthead nav").addEventListener("click", () => (isStaying = true));
  addEventListener("beforeunload", (event) => isDirty() && !isStaying && event.preventDefault());
  watch("page assets", loadTree);
  watch("text file nodes revision", debounced(run, 120));
}

/** After a restart of the server, opens the pages again, and the wrapper unless it has changes. */
async function revive({ open }) {
  const stale = state.pages.filter((page) => !open.includes(page.id));
  for (const old of stale) {
    const lost = (error) => void toast(`${old.name} was closed: ${error.message}`, "warn");
    const page = old.linked && !old.file ? null : await api("open_page", { name: old.name, browser: old.browser }).catch(lost);
    const pages = state.pages.map((other) => (other === old ? page : other)).filter(Boolean);
    set({ pages, page: state.page === old ? (page ?? pages[0] ?? null) : state.page });
  }
  if (stale.length && state.file && !isDirty()) await reloadWrapper().catch(() => {});
}

async function loadTree() {
  const { page, assets } = state;
  set({ nodes: null, pageError: null, view: null, pick: null, hover: null, preview: null, question: null });
  const tree = page && (await api("tree", { page: page.id, assets }).catch((pageError) => ({ pageError })));
  if (tree && page === state.page && assets === state.assets) set(tree);
}

async function run() {
  const { text, nodes } = state;
  const answer = await api("run", { work: { ...work(), ...(nodes ? {} : { pages: [] }) } })
    .catch((error) => ({ tokens: [], diagnostics: [], failure: error.message }));
  if (text !== state.text || nodes !== state.nodes) return;
  const view = answer.view ?? (answer.failure ? null : state.view);
  const isGone = answer.view && !view.patterns.some((pattern) => pattern.name === state.active);
  set({ run: { ...answer, text }, view, active: isGone ? null : state.active });
}

let lastGesture = Promise.resolve();

/** Asks the server for an edit of the text, and makes it. Each waits for the one before, as it builds on that text. */
export function gesture(name, args) {
  const { pages } = work();
  const done = lastGesture.then(async () => {
    const before = { ...work(), pages };
    const edit = await api(name, { work: before, ...args });
    applyEdit(before.text, edit.text);
    return edit;
  });
  lastGesture = done.catch(() => {});
  return pending(done);
}

export function applyEdit(before, after) {
  const refusal = state.learned ? "A learned wrapper cannot be edited. Choose Edit a copy, above its source."
    : state.text !== before && "The source has changed meanwhile, so this was not applied.";
  if (refusal) throw Object.assign(new Error(refusal), { status: 0 });
  change(after);
}

/** In place of an open page of its name. */
export function keepPage(page) {
  const others = state.pages.filter((other) => other.name !== page.name);
  set({ pages: [...others, page], page: state.page?.name === page.name ? page : state.page });
}

export async function openPages(names, browser = false) {
  let first;
  for (const name of names) {
    const page = await api("open_page", { name, browser });
    keepPage(page);
    first ??= page;
    if (!state.page) set({ page });
  }
  return first;
}

export function closePage(page) {
  const pages = state.pages.filter((other) => other !== page);
  set({ pages, page: page === state.page ? (pages.at(-1) ?? null) : state.page });
  attempt(() => api("close_page", { page: page.id }));
}

/** Without a file, a new wrapper is begun. */
export async function openWrapper(file) {
  const opened = file ? await api("open_wrapper", { file }) : { file: null, text: "", version: null, learned: false };
  const warning = `${state.file ?? "This wrapper"} has changes that are not saved.`;
  if (isDirty() && !(await confirmed("Discard your changes?", warning, "Discard"))) return;
  forget();
  set({ ...opened, saved: opened.text, view: null, active: null, revision: state.revision + 1 });
}

/** Takes the file as it is on disk, as a step that can be undone unless the wrapper is a learned one. */
export async function reloadWrapper() {
  const { text, version } = await api("open_wrapper", { file: state.file });
  set({ version, saved: text, revision: state.revision + 1, ...(state.learned && { text }) });
  change(text);
}

/** Calls `write` with no version, and again with the file's if it is there and the user agrees to replace it. */
export async function replacing(write) {
  try {
    return await write(null);
  } catch (error) {
    if (error.status !== 409 || !(await confirmed("Replace the file?", `${error.message}.`, "Replace"))) throw error;
    return write(error.version);
  }
}

function askFileName(title, value, save) {
  const name = h("input", { value, autofocus: true, spellcheck: "false" });
  const run = () => replacing((version) => save(name.value.trim(), version));
  const content = field("File name", name, "In the folder that is served.");
  const { closed } = dialog(title, content, [{ label: "Cancel" }, { label: "Save", kind: "primary", run }]);
  name.setSelectionRange(value.lastIndexOf("/") + 1, value.lastIndexOf("."));
  return closed;
}

async function write(file, version) {
  const { text } = state;
  set({ ...(await api("save_wrapper", { file, text, version })), saved: text });
  toast(`Saved ${state.file}`);
  return true;
}

export const saveAs = () => askFileName("Save the wrapper", state.file ?? "wrapper.elog", write);

/** Gives whether the wrapper is saved. */
export async function save() {
  await lastGesture;
  if (state.learned || !state.text) return true;
  if (!state.file) return saveAs();
  try {
    return await write(state.file, state.version);
  } catch (error) {
    if (error.status !== 409) throw error;
    const choices = [
      { label: "Cancel" },
      error.version && { label: "Load it from disk", run: reloadWrapper },
      { label: "Overwrite", kind: "danger", run: () => write(state.file, error.version) },
    ];
    const advice = error.version && h("p.soft", "If you load it, Undo brings your version back.");
    return dialog("Nothing was saved", [notice("warn", `${error.message}.`), advice], choices.filter(Boolean)).closed;
  }
}

/** Gives whether the wrapper is saved, which `purpose` says why it must be. */
export const savedFor = async (purpose) =>
  (state.file && !isDirty()) || ((await confirmed("Save first?", purpose, "Save", "primary")) && save());

export async function savePage() {
  const { page } = state;
  return askFileName("Save the page", await api("page_name", { page: page.id }), async (file, version) => {
    const saved = await api("save_page", { page: page.id, file, version });
    set({ pages: state.pages.map((other) => (other === page ? saved : other)), page: saved });
  });
}
