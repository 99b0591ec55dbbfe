// Creates or edits a job file. Its text is the one truth: a field only asks the server to change one key in it.

import { api } from "../shell/api.js";
import { redraw } from "../shell/boards.js";
import { counted, debounced, fill, h } from "../shell/dom.js";
import { attempt, button, confirmed, dialog, field, load, notice, toast } from "../shell/widgets.js";
import { groups, keyOf } from "./fields.js";
import { address, crumb, heading, worded } from "./parts.js";

const BLANK = 'name = ""\n\n[[source]]\nname = "site"\n';

const isRemoval = (change) => Boolean(change.restructures) && change.value === null;
/** A removal renumbers what follows it, so removals come last, and from the bottom up. */
const removalsLast = (one, other) => isRemoval(one) - isRemoval(other) || (isRemoval(one) && other.keys[1] - one.keys[1]) || 0;
/** What a field's key becomes by the removals. */
const keyAfter = (key, changes) => key.replace(/^(\w+)\[(\d+)]/, (_, list, index) => {
  const removed = changes.filter((change) => isRemoval(change) && change.keys[0] === list).map((change) => change.keys[1]);
  return removed.includes(Number(index)) ? "removed" : `${list}[${index - removed.filter((place) => place < index).length}]`;
});

export function showForm(screen, file) {
  const header = h("header.pinned", crumb(), heading(file ? `Edit ${file}` : "New job"), h(".grow"));
  const body = h("div.tall");
  fill(screen.page, header, body);
  return load(body, async () => editor(screen, header, file, await api("open_job", { file })));
}

async function editor(screen, header, file, opened) {
  let { version } = opened, text = file ? opened.text.replaceAll("\r\n", "\n") : BLANK, saved = text;
  let values, fault, work = Promise.resolve(), isRetyped = true, showsFaults = Boolean(file), isNamedByHand = false;
  /** The changes that `text` does not have yet. Their keys count sources and deliveries as the form shows them. */
  const pending = new Map();
  let edits = 0;
  const [form, verdict] = [h(".stack"), h(".verdict", { role: "status" })];
  const fileName = h("input", { value: file ?? "job.toml", "data-key": "file", spellcheck: "false", oninput: () => ((isNamedByHand = true), soon()) });
  const source = h("textarea.toml", { value: text, spellcheck: "false", "aria-label": "The job file’s text", oninput: () => ((isRetyped = true), edits++, soon()) });

  /** One call at a time, each on the text that the last one left. */
  const sync = () => (work = work.catch(() => {}).then(send));
  const soon = debounced(() => screen.signal.aborted || attempt(sync), 400);

  /** Nothing is taken off `pending` until the server has answered, and an answer that typing has overtaken is dropped. */
  async function send() {
    let answer, changes, seen;
    while (seen !== edits) {
      [changes, seen] = [[...pending.values()].sort(removalsLast), edits];
      answer = await api("edit_job", { file: fileName.value, text: source.value, changes: changes.map(({ keys, value }) => ({ keys, value })) }).catch((error) => {
        if (error.status === 400) return withoutRefused(error, changes);
        fill(verdict, notice("bad", `${error.message} Your changes are not saved, but stay on this page.`));
        throw error;
      });
    }
    pending.clear();
    ({ text, values, fault } = answer);
    if (source.value !== text) source.value = text;
    if (isRetyped || changes.some((change) => change.restructures)) draw(changes);
    isRetyped = false;
    report(answer.checked);
  }

  /** A change that the text has no place for is put off the form, so that the two agree, and the others go through. */
  function withoutRefused(error, changes) {
    const refused = [...pending].find(([, change]) => changes.includes(change) && error.message.includes(`\`${change.keys.join(".")}\``));
    if (!refused) throw error;
    pending.delete(refused[0]);
    isRetyped = true;
    edits++;
    toast(error.message, "bad");
  }

  function set(keys, value) {
    // Without any name, the file would be taken for a search's.
    pending.set(keyOf(keys), { keys, value: keys.join() === "name" ? value ?? "" : value });
    if (!file && !isNamedByHand && keys.join() === "name") fileName.value = `${(value ?? "job").toLowerCase().replace(/[^\p{L}\d]+/gu, "-")}.toml`;
    edits++;
    soon();
  }

  function restructure(keys, value) {
    pending.delete(keyOf(keys));
    pending.set(keyOf(keys), { keys, value, restructures: true });
    edits++;
    return sync();
  }

  /** The field in use keeps the focus, the caret, and what its value does not hold yet, such as a new line. */
  function draw(changes) {
    const active = document.activeElement, { value, selectionStart, selectionEnd } = active;
    const wasTypedIn = changes.some((change) => !change.restructures && keyOf(change.keys) === active.dataset.key);
    if (active.dataset.key) active.dataset.key = keyAfter(active.dataset.key, changes);
    const newDelivery = () => api("new_delivery", { file: fileName.value, text: source.value });
    const location = !file && field("File", fileName, "Paths in the job are relative to this file.");
    redraw(form, values ? groups({ values, set, restructure, offered: opened, folder: () => fileName.value, location, newDelivery })
      : h(".card", notice("warn", "The form comes back when the text is valid TOML again.")));
    const again = document.activeElement;
    if ( selectionStart == null || !again.setSelectionRange) return;
    if (wasTypedIn) again.value = value;
    again.setSelectionRange(selectionStart, selectionEnd);
  }

  function report(checked) {
    form.querySelectorAll(".complaint").forEach((element) => element.remove());
    form.querySelectorAll("[aria-invalid]").forEach((element) => (element.ariaInvalid = null));
    const control = fault?.key && form.querySelector(`[data-key="${CSS.escape(fault.key)}"]`);
    // A new job is not at fault for what has not been typed yet.
    const isEarly = control && !showsFaults && !control.value;
    if (control && !isEarly) {
      control.ariaInvalid = "true";
      control.after(h("small.complaint", worded(`This ${fault.message}`)));
    }
    fill(verdict, isEarly ? notice("accent", "Fill in the name, and a wrapper and a URL for each source.")
      : fault ? notice("bad", fault.key && [h("code.quoted", fault.key), " "], worded(fault.message)) : notice("good", readiness(checked)));
  }

  async function save() {
    showsFaults = true;
    await sync();
    const sent = text;
    try {
      ({ file, version } = await api("save_job", { file: fileName.value, text: sent, version }));
    } catch (error) {
      if (error.status !== 409) throw error;
      if (!file) throw Object.assign(error, { message: `${error.message}. Choose another file name.` });
      return resolveConflict(error);
    }
    [saved, fileName.readOnly] = [sent, true];
    return !isDirty() || save(); // what was typed meanwhile
  }

  const resolveConflict = (error) => dialog(error.message, h("p", "It is no longer what you opened, and nothing has been written."), [
    { label: "Overwrite it", kind: "danger", run: () => ((version = error.version), save()) },
    error.version && { label: "Drop my changes and reload", run: () => ((source.value = saved), pending.clear(), location.reload()) },
    { label: "Keep editing", kind: "primary" }].filter(Boolean)).closed;

  async function finish(starts) {
    showsFaults = true;
    await sync();
    if (fault && (starts || !(await confirmed("Save with a fault?", "The job cannot run until it is mended.", "Save anyway", "primary")))) {
      return (form.querySelector("[aria-invalid]") ?? source).focus();
    }
    if (!(await save())) return;
    if (starts) await attempt(() => api("start", { file }));
    else toast(`Saved ${file}`);
    if (!fault) location.hash = address({ job: file });
  }

  const isDirty = () => pending.size > 0 || source.value !== saved;
  const listening = { signal: screen.signal };
  screen.guard(async () => !isDirty() || confirmed("Leave without saving?", "Your changes to this job will be lost.", "Leave"));
  addEventListener("beforeunload", (event) => isDirty() && event.preventDefault(), listening);
  const saveButton = button("Save", () => finish(false), { title: "Ctrl+S" });
  addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    saveButton.click();
  }, listening);
  await sync();
  header.append(saveButton, button("Save and run", () => finish(true), { icon: "play", kind: "primary" }));
  return h(".editor", form, h(".stack.aside", verdict, h(".card.sheet", h(".bar", h("h3.grow", "The file"), h("small", "Every other setting can be written here")), source)));
}

function readiness(checked) {
  if (!checked) return "The settings are sound. Plugins, flows and search files can hold Python, and are checked only when the run starts.";
  const counts = Object.values(checked.tuples);
  const total = counts.reduce((sum, count) => sum + count, 0);
  const then = checked.stages.length ? `, then ${checked.stages.join(", ")}` : "";
  const notes = checked.notes.map((note) => ` ${note}.`).join("");
  return `Ready: ${counted(total, "tuple")} from ${counted(counts.length, "source")}${then}.${notes}`;
}
