// Whole wrappers that are proposed for the page in view.

import { api } from "../shell/api.js";
import { counted, h } from "../shell/dom.js";
import { badge, button, dialog, empty, load, toast } from "../shell/widgets.js";
import { recordsView } from "./records.js";
import { applyEdit } from "./session.js";
import { state } from "./state.js";

const TITLES = { table: "Table", list: "List of records", detail: "Detail page", product: "Retail product", article: "Article" };

export function templatesDialog() {
  const cards = h(".stack.templates");
  const { close } = dialog("Templates for this page", cards, [], { wide: true });
  const card = ({ template, source, records, fields, data }, index) => {
    const use = () => {
      const had = state.text.trim();
      applyEdit(state.text, source);
      close();
      if (had) toast("The template replaced the source. Undo brings that back.");
    };
    return h("section.card.template", { "aria-label": TITLES[template] },
      h(".row", h("h2", TITLES[template]), !index && badge("Best fit", "accent"),
        h("small.grow", `${counted(records, "record")}, ${counted(fields.length, "field")}`),
        button("Use this", use, { kind: index ? "" : "primary" })),
      h(".scroll", { tabindex: 0 }, recordsView(data, 4)));
  };
  load(cards, async () => {
    const found = await api("templates", { page: state.page.id });
    return found.length ? found.map(card) : empty("No template fits", "This page has no table, list or product that stands out. Click its values instead.");
  }, "Looking for tables, lists and products…");
}
