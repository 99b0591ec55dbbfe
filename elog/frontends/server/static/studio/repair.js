// A proposed repair: the old rules and output beside the new, to accept or reject.

import { api } from "../shell/api.js";
import { fill, h } from "../shell/dom.js";
import { badge, button, choice, dialog, empty, load, notice, toast } from "../shell/widgets.js";
import { recordsView } from "./records.js";
import { reloadWrapper, savedFor, tone } from "./session.js";
import { state, work } from "./state.js";

const CONTEXT = 2;
const MODES = [["evolutionary", "Keep reading the old layout too"], ["breakout", "Read only the new layout"]];

export async function repairDialog() {
  if (!(await savedFor("A repair works on the saved file, and keeps a copy of it."))) return;
  const [body, actions] = [h(".stack.repair"), h(".row.verdict")];
  const { close } = dialog(`Repair ${state.file}`, [body, actions], [], { wide: true });
  const propose = (mode) => load(body, async () => {
    fill(actions);
    const found = await api("repair", { file: state.file, pages: work().pages, mode });
    if (!found.needed) return [empty(found.vouched ? "Nothing to repair" : "No fault was found"), h("pre.report", found.report)];
    const modes = choice(MODES.map(([value, label]) => [value, label + (value === found.recommended ? " (recommended)" : "")]),
      { "aria-label": "Mode", value: found.mode, onchange: () => propose(modes.value) });
    const accept = async () => {
      const { kept } = await api("accept_repair", { id: found.id });
      close();
      await reloadWrapper();
      toast(`Repaired. The old version is in ${kept}`);
    };
    fill(actions, found.reason && modes, h("small.grow", found.reason),
      found.rows && [button("Reject", () => close()), button("Accept", accept, { kind: "primary", icon: "check" })]);
    return found.rows ? review(found) : refusal(found);
  }, "Finding the data again, and testing new rules…");
  propose(null);
}

const refusal = (found) => [
  notice("warn", h("b", "No repair is offered."), found.refusal.split("\n").map((line) => h("p", line))),
  h("p.soft", "Label a changed page in the Labels tab, and ask again: labels win over recovery."),
];

const review = ({ report, notes, rows, outputs }) => [
  h("pre.report", report), notes.map((note) => notice("warn", note)),
  h(".sides", h("h3", "Rules now"), h("h3", "Rules after the repair")), h(".diff", diff(rows)),
  outputs.map(({ page, old, new: fresh }) => h(".sides", [["Output now", old], ["Output after the repair", fresh]].map(([title, output]) =>
    h("section.stack.tight", { "aria-label": title },
      h(".row", h("h3", title), h("small.grow.clip", page), badge(output.status, tone(output.status))),
      h(".framed.scroll", Object.values(output.data).flat().some((value) => value != null)
        ? recordsView(output.data, 5) : empty("No data", output.problems.slice(0, 1).map((one) => `${one.field ?? ""} ${one.message}`))))))),
];

/** Long stretches without a change are left out. */
function diff(rows) {
  const isChanged = ([old, fresh]) => old !== fresh;
  const isShown = (index) => rows.length <= 30 || rows.slice(Math.max(0, index - CONTEXT), index + CONTEXT + 1).some(isChanged);
  return rows.map((row, index) => {
    if (!isShown(index)) return (!index || isShown(index - 1)) && h("small", "⋯");
    return h(".sides", row.map((line, side) => h(isChanged(row) && line !== null ? ["del", "ins"][side] : "span", line || " ")));
  });
}
