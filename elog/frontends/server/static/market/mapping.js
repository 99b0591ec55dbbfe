// The mapping step: says what a table's columns mean, and shows at once the prices that this gives.

import { api } from "../shell/api.js";
import { figures, number, redraw } from "../shell/boards.js";
import { counted, debounced, fill, h } from "../shell/dom.js";
import { badge, button, choice, dialog, empty, field, loading, notice } from "../shell/widgets.js";
import { columnOrder, columnTable, withRole } from "./columns.js";
import { comparisonFields, currencyOptions } from "./comparison.js";
import { day, explained, money, offer, option } from "./parts.js";

const NOTATIONS = { "": "as the table shows", "en-GB": "1,299.00 and 31/12/2025", en: "1,299.00 and 12/31/2025", de: "1.299,00 and 31.12.2025" };
const NOTHING = { all_sheets: [], sheets: [], notes: [], prices: [], shops: [], days: [], sources: [], currencies: [], stored: [], suggested: [], choices: {} };

/**
 * `subject()` gives { table, load }, or nothing while there is no table. `fields` are shown above the step's own.
 * `finish` gets the arguments of the last preview. Gives { closed, restart, changed }.
 */
export function mappingStep({ title, label, subject, finish, fields, blank, seen }) {
  const [status, source, result, comparing] = [h("div", { role: "status" }), h("section.card.sheet"), h("section.card.sheet"), h(".stack")];
  // Without `choices`, the server takes the remembered ones.
  let opened, choices = null, answer = NOTHING, comparison, order, shownSheet, asked, turn = 0;
  const current = () => choices ?? answer.choices;
  const choose = (chosen) => ((choices = chosen), preview());
  const setting = (key, before = current) => h("select", { onchange: ({ target: { value } }) =>
    choose(Object.fromEntries(Object.entries({ ...before(), [key]: value }).filter(([name]) => value || name !== key))) });
  const currencyColumn = () => answer.sheets[0]?.columns.find(({ role }) => role === "currency");
  const withoutCurrencyColumn = () => (currencyColumn() ? withRole(current(), answer.sheets[0], currencyColumn().name, "ignored") : current());
  const [sheet, notation, currency] = [setting("sheet"), setting("lang"), setting("currency", withoutCurrencyColumn)];
  const controls = { sheet: field("Sheet", sheet), notation: field("Numbers and dates", notation), currency: field("Currency", currency), columns: source };
  const request = () => ({ ...subject(), choices, comparison: comparison.read() });
  const soon = debounced(preview, 250);
  const changed = () => comparison && (turn++, (result.ariaBusy = "true"), soon());

  async function restart(store) {
    const own = ++turn;
    const { table } = subject() ?? {};
    if (table !== opened) [opened, choices, order, shownSheet] = [table, null, columnOrder(), null];
    [answer, comparison] = [NOTHING, null];
    draw(table ? loading("Reading the table…") : blank);
    if (!table) return;
    const saved = await api("remembered", { table, store }).catch((error) => error);
    if (own !== turn) return;
    if (saved instanceof Error) return fail(saved);
    seen?.remembered(saved);
    comparison = comparisonFields(saved.comparison, changed);
    fill(comparing, h("h3", "Comparison"), Object.values(comparison.controls));
    await preview();
  }

  async function preview() {
    if (!subject() || !comparison) return;
    const own = ++turn;
    result.ariaBusy = "true";
    const given = await api("preview", request()).catch((error) => error);
    if (own !== turn) return;
    result.ariaBusy = null;
    if (given instanceof Error) return fail(given);
    comparison.show((answer = given));
    seen?.preview(answer);
    draw();
  }

  function fail({ message }) {
    answer = { ...NOTHING, problem: { cause: message } };
    draw();
  }

  function draw(instead) {
    const { problem, sheets, all_sheets: names } = answer, chosen = current();
    const options = (pairs) => pairs.map((pair) => option(...pair));
    controls.sheet.hidden = names.length < 2;
    offer(sheet, names.find((name) => name.toLowerCase() === chosen.sheet?.toLowerCase()), options([["", "all with prices"], ...names.map((name) => [name, name])]));
    offer(notation, chosen.lang, options(Object.entries({ ...NOTATIONS, [chosen.lang ?? ""]: NOTATIONS[chosen.lang ?? ""] ?? chosen.lang })));
    const constant = currencyColumn() ? "" : chosen.currency;
    offer(currency, constant, currencyOptions("as the table says", [constant, ...answer.suggested.slice(0, 6), ...answer.currencies.filter((code) => code.length === 3)]));
    for (const [name, element] of Object.entries({ ...controls, ...comparison?.controls })) element.classList.toggle("asked", name === problem?.control);
    side.hidden = !sheets.length && !problem?.control;
    if (asked !== problem?.control) side.querySelector(".asked")?.scrollIntoView({ block: "nearest" });
    asked = problem?.control;
    fill(status, problem ? explained(problem) : answer.notes.length > 0 && notice("accent", answer.notes.join("\n")));
    result.hidden = !sheets.length;
    if (!sheets.length) return fill(source, instead ?? empty("There is no table to show", "It shows here once that is put right."));
    const shown = sheets.find(({ name }) => name === shownSheet) ?? sheets.find((one) => one.is_doubtful) ?? sheets[0];
    shownSheet = shown.name;
    redraw(source,
      h(".bar", h("h3.grow", "The table"),
        sheets.length > 1 && choice(sheets.map(({ name }) => [name, name]), { "aria-label": "Sheet shown", "data-key": "sheet", value: shown.name,
          onchange: ({ target }) => ((shownSheet = target.value), draw()) }),
        Object.keys(chosen).length > 0 && button("Forget my choices", () => choose({}), { kind: "link" })),
      columnTable(shown.lines, order(shown.columns), (name, role) => choose(withRole(current(), shown, name, role))));
    redraw(result, priceTable(answer, comparison.read()));
  }

  const side = h(".stack.scroll", h("h3", "Reading"), controls.sheet, controls.notation, controls.currency, comparing);
  const layout = h(".mapping",
    fields && h(".destination", fields), side,
    h(".previews", status, source, result));
  source.ariaLabel = "The table and its columns";
  result.ariaLabel = "The prices that are read";
  const run = () => {
    if (!subject()) throw new Error("Choose a table first.");
    if (!comparison) throw new Error(answer.problem?.cause ?? "The table is still being read.");
    return finish(request());
  };
  const { closed } = dialog(title, layout, [{ label: "Cancel" }, { label, kind: "primary", run }], { wide: true });
  // What went wrong with the last try is out of date once something is changed.
  layout.addEventListener("input", () => fill(layout.nextElementSibling));
  return { closed, restart, changed };
}

function priceTable({ prices, count, shops, days, problem }, { currency, shipping }) {
  const hasShipping = prices.some((row) => row.shipping != null || row.shipping_terms);
  const isConverted = shipping || (currency && prices.some((row) => row.price != null && row.currency !== currency));
  const span = [...new Set(days)].map((one) => day(one, true)).join(" to ");
  const headings = ["Product", "Shop", "Day", "#Price", hasShipping && "#Shipping", isConverted && "#Compared as"];
  const cells = (row) => [row.product, row.source, day(row.moment.slice(0, 10), true),
    row.price == null ? h("span.soft", "not on offer") : `${money(row.price)} ${row.currency ?? ""}`.trim(),
    row.shipping_terms || money(row.shipping), row.price != null && (row.compared == null ? "?" : `${money(row.compared)} ${currency ?? row.currency ?? ""}`)];
  return [
    h(".bar", h("h3", problem && !prices.length ? "Prices" : `${counted(count, "price")}${problem && !problem.control?.match(/rates|shipping|currency/) ? " so far" : ""}`),
      h("span.soft.grow", span), shops.map(({ name, count: own, is_new: isNew }) => badge(`${name}: ${number(own)}${isNew ? " (new shop)" : ""}`, isNew ? "accent" : null))),
    prices.length ? figures(headings.filter(Boolean), prices.map((row) => cells(row).filter((_, at) => headings[at])))
      : h(".state", h("p", "They show here as soon as the table can be read."))];
}

/** For a table that is looked at by itself. Resolves to true if it was applied. */
export function mappingDialog(table) {
  const { closed, restart } = mappingStep({ title: `How to read ${table}`, label: "Apply", subject: () => ({ table }), finish: (args) => api("apply", args).then(() => true) });
  restart(table);
  return closed;
}
