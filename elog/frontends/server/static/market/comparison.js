// How prices are compared: one's own source, the currency, the rates and shipping. The server keeps them.

import { api } from "../shell/api.js";
import { redraw } from "../shell/boards.js";
import { h } from "../shell/dom.js";
import { dialog, field } from "../shell/widgets.js";
import { explained, offer, option } from "./parts.js";

const NAMES = new Intl.DisplayNames("en", { type: "currency" });
const isCode = (currency) => /^[A-Z]{3}$/.test(currency);

export function currencyOptions(none, likely) {
  const named = (code) => option(code, isCode(code) ? `${code} · ${NAMES.of(code)}` : code);
  const first = [...new Set([...likely, "EUR", "USD", "GBP"].filter(Boolean))];
  const others = Intl.supportedValuesOf("currency").filter((code) => !first.includes(code));
  return [option("", none), first.map(named), h("optgroup", { label: "Other currencies" }, others.map(named))];
}

/** Gives { controls, read, show }. `show` takes the sources and the currencies that the prices have. */
export function comparisonFields(saved, changed = () => {}, noSource = "none") {
  const chosen = { own: saved.own ?? "", currency: saved.currency ?? "" };
  // A rate leads to one currency, and would be wrong for another.
  const ratesBy = { [chosen.currency]: { ...saved.rates } };
  const rates = () => (ratesBy[chosen.currency] ??= {});
  let found = { sources: [], currencies: [] }, drawn;
  const own = h("select", { onchange: () => ((chosen.own = own.value), changed()) });
  const currency = h("select", { onchange: () => ((chosen.currency = currency.value), show(found), changed()) });
  const shipping = h("input", { type: "checkbox", checked: saved.shipping, onchange: changed });
  const list = h(".rates");

  const rate = (code) => h("label.row", h("span.nowrap", `1 ${code} =`),
    h("input.grow", { value: rates()[code] ?? "", inputmode: "decimal", "aria-label": `Rate for ${code}`, "data-key": code,
      oninput: ({ target }) => ((rates()[code] = target.value.trim()), changed()) }), chosen.currency);

  function show({ sources, currencies }) {
    found = { sources, currencies };
    const same = sources.find((name) => name.toLowerCase() === chosen.own.toLowerCase());
    offer(own, same, [option("", noSource), sources.map((name) => option(name))]);
    offer(currency, chosen.currency, currencyOptions("that of the prices", [...currencies.filter(isCode), chosen.currency]));
    const codes = [...new Set([...currencies, ...Object.keys(rates())])].filter((code) => chosen.currency && code !== chosen.currency).sort();
    const state = JSON.stringify([chosen.currency, codes]);
    if (state !== drawn) redraw(list, codes.map(rate));
    drawn = state;
  }

  const read = () => ({ own: chosen.own || null, currency: chosen.currency || null, shipping: shipping.checked,
    rates: Object.fromEntries(Object.entries(rates()).filter(([, value]) => value)) });
  show(found);
  const money = h(".stack", field("Compare in", currency), list);
  const controls = { own: field("Your own source", own), rates: money, shipping: h("label.check", shipping, "Include shipping") };
  return { controls, read, show };
}

/** `problem` is one that the settings can settle. Resolves to true if they were changed. */
export async function comparisonDialog({ file: store, kind }, problem) {
  const { comparison, ...found } = await api("comparison", { store });
  const { controls, read, show } = comparisonFields(comparison, undefined, kind === "job" ? "as the job says" : "none");
  show(found);
  const run = () => api("compare", { store, comparison: read() }).then(() => true);
  const { closed } = dialog("How to compare",
    kind === "job" ? [controls.own, h("p.soft", "The currency, the rates and shipping are those of the job’s file.")]
      : [problem && explained(problem), Object.values(controls)],
    [{ label: "Cancel" }, { label: "Apply", kind: "primary", run }]);
  controls.own.querySelector("select").focus();
  return closed;
}
