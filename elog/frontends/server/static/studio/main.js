import { fill, h } from "../shell/dom.js";
import { attempt, badge, button, tabs } from "../shell/widgets.js";
import { companionDialog } from "./companion.js";
import { editorPane } from "./editor.js";
import { explainPanel } from "./explain.js";
import { future, past, redo, undo } from "./history.js";
import { inspectorPane } from "./inspector.js";
import { labelsPanel } from "./labels.js";
import { openDialog, welcome } from "./opening.js";
import { outputPanel } from "./output.js";
import { patternsPane } from "./patterns.js";
import { repairDialog } from "./repair.js";
import { samplesPanel } from "./samples.js";
import { isDirty, save, start } from "./session.js";
import { splitter } from "./splitter.js";
import { stagePane } from "./stage.js";
import { set, state, watch } from "./state.js";
import { templatesDialog } from "./templates.js";
import { treePane } from "./tree.js";

export async function mount(root) {
  await start();
  const layout = h(".studio");
  fill(layout, toolbar(),
    h(".column", patternsPane(), treePane()), splitter(layout, "--left", "X", 1),
    h(".column.middle", stagePane(), splitter(layout, "--dock", "Y", -1), dock()), splitter(layout, "--right", "X", -1),
    h(".column", inspectorPane(), editorPane()));
  watch("page text file", () => {
    const isBegun = state.page || state.text || state.file || future.length || past.length;
    if (!isBegun) fill(root, welcome());
    else if (!layout.isConnected) fill(root, layout);
  });
  addEventListener("keydown", onShortcut);
}

function toolbar() {
  const [name, mark] = [h("span.clip"), h("span")];
  const controls = {
    open: button(name, () => openDialog("wrappers"), { kind: "quiet file", icon: "folder", title: "Open a wrapper, or begin a new one" }),
    undo: button("Undo", undo, { icon: "undo", bare: true }),
    redo: button("Redo", redo, { icon: "redo", bare: true }),
    templates: button("Templates", templatesDialog, { icon: "table" }),
    companion: button("Companion", companionDialog, { icon: "spark", title: "Let the wrapper recover when its site changes" }),
    repair: button("Repair", repairDialog, { icon: "wrench" }),
    save: button("Save", save, { kind: "primary" }),
  };
  watch("text saved file learned page steps", () => {
    fill(name, state.file ?? "Untitled wrapper");
    fill(mark, isDirty() && badge("Not saved", "warn"));
    controls.undo.disabled = !past.length;
    controls.redo.disabled = !future.length;
    controls.companion.disabled = !state.page || !state.text || state.learned;
    controls.templates.disabled = !state.page;
    controls.repair.disabled = !state.page || !state.text;
    controls.save.disabled = state.learned || !state.text;
  });
  return h(".toolbar.row", controls.open, mark, h(".grow"), controls.undo, controls.redo, controls.templates, controls.companion, controls.repair, controls.save);
}

function dock() {
  const parts = { Output: outputPanel(), Samples: samplesPanel(), Labels: labelsPanel(), Explain: explainPanel() };
  const tools = h("div");
  const { bar, panels, show } = tabs(Object.fromEntries(Object.entries(parts).map(([label, part]) => [label, part.panel])), (label) => {
    fill(tools, parts[label].tools);
    set({ dock: label });
  });
  watch("dock", () => show(state.dock));
  return h("section.pane.dock", h("header", bar, h(".grow"), tools), panels);
}

function onShortcut(event) {
  if (!(event.ctrlKey || event.metaKey) || document.querySelector("dialog")) return;
  const key = event.key.toLowerCase();
  // A box with text in it keeps its own undo.
  const isTyping = event.target.matches("input") && event.target.value;
  const action = key === "s" ? () => attempt(save) : !isTyping && { z: event.shiftKey ? redo : undo, y: redo }[key];
  if (!action) return;
  event.preventDefault();
  action();
}
