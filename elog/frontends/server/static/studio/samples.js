// The wrapper on all the open pages at once.

import { api } from "../shell/api.js";
import { counted, fill, h } from "../shell/dom.js";
import { badge, button, empty, load, table, toast } from "../shell/widgets.js";
import { openPages, tone } from "./session.js";
import { labelOf, patterns, set, state, watch, work } from "./state.js";

const MAX_ADDED = 10;

export function samplesPanel() {
  const panel = h(".panel");
  watch("dock run pages", () => {
    if (state.dock !== "Samples") return;
    if (!patterns().length) return fill(panel, empty("Nothing to check yet", "Once there are rules, this shows how they do on each open page."));
    const names = patterns().filter((pattern) => pattern.key).map((pattern) => pattern.name);
    load(panel, async () => {
      const checks = await api("check", { work: work() });
      const rows = state.pages.filter((page) => !page.linked).map((page) => row(page, checks.find((check) => check.id === page.id), names));
      return table(["Page", "Status", ...names.map(labelOf), "Labels", "First problem"], rows);
    }, "Checking…");
  });
  return { panel, tools: button("Add pages from this folder", addNeighbours, { kind: "quiet", icon: "plus" }) };
}

function row(page, { status, counts, differences, partial, problems } = { problems: [] }, names) {
  const [first] = problems;
  const verdict = !differences ? h("span.soft", "none") : differences.length
    ? h("details", h("summary", badge(counted(differences.length, "difference"), "warn")), differences.map((line) => h("p", h("code", line))))
    : badge(partial ? "has those labelled" : "as labelled", "good");
  return [
    button(page.name, () => set({ page }), { kind: "quiet link" }), badge(status, tone(status)),
    ...names.map((name) => (counts?.[name] ? String(counts[name]) : h("span.soft", "0"))),
    verdict, first && [first.field && h("code", `${first.field}: `), first.message],
  ];
}

async function addNeighbours() {
  const folder = state.page?.file?.replace(/[^/]*$/, "") ?? "";
  const isBeside = (name) => name.startsWith(folder) && !name.slice(folder.length).includes("/");
  const names = (await api("files")).pages.filter((name) => isBeside(name) && !state.pages.some((page) => page.file === name));
  if (!names.length) toast("There are no more pages in this folder.", "warn");
  await openPages(names.slice(0, MAX_ADDED));
}
