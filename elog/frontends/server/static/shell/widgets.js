// The parts that every section uses. Their looks are in design.css.

import { fill, h } from "./dom.js";
import { icon } from "./icons.js";

/**
 * `kind` is "primary", "quiet" or "danger". With `bare`, the label is only a tooltip. While an action's promise is
 * pending the button shows it, and a failure becomes a toast.
 */
export function button(label, action, { icon: name, kind, bare, ...attributes } = {}) {
  const onclick = async (event) => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    await attempt(() => action(event));
    element.ariaBusy = null;
  };
  const naming = bare ? { "aria-label": label, title: label, class: `bare ${kind ?? "quiet"}` } : { class: kind };
  const element = h("button", { type: "button", onclick, ...naming, ...attributes }, name && icon(name), !bare && label);
  return element;
}

export async function attempt(action) {
  try {
    return await action();
  } catch (error) {
    if (error.status === undefined) reportError(error);
    toast(error.message, "bad");
  }
}

/** `tone` is "good", "warn", "bad" or "accent", here and in `badge` and `notice`. */
export function toast(message, tone = "good") {
  const dismiss = button("Dismiss", () => element.remove(), { icon: "close", bare: true });
  const element = h(".toast", { class: tone }, icon(tone === "good" ? "check" : "alert"), h("span", message), dismiss);
  const shelf = document.getElementById("toasts");
  fill(shelf, [...shelf.children].slice(-2), element);
  // Shown again, so that it lies above any dialog that has opened since.
  shelf.popover = "manual";
  shelf.togglePopover(false);
  shelf.togglePopover(true);
  setTimeout(() => element.remove(), tone === "good" ? 4000 : 12000);
}

export const badge = (text, tone) => h("span.badge", { class: tone }, text);
export const notice = (tone, ...content) => h(".notice", { class: tone, role: tone === "bad" ? "alert" : null }, content);
export const field = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small", hint));
export const empty = (title, text, ...actions) => h(".state", h("h2", title), h("p", text), h(".row", actions));
export const loading = (text = "Loading…") => h(".state", { role: "status" }, h(".spinner"), h("p", text));

export const failed = (error, retry) =>
  h(".state.bad", { role: "alert" }, icon("alert"), h("p", error.message), retry && button("Try again", retry));

/** Shows that `produce` is at work, and then what it gives, or its error with a way to try again. */
export async function load(container, produce, text) {
  const waiting = loading(text);
  fill(container, waiting);
  const content = await produce().catch((error) => {
    if (error.status === undefined) reportError(error);
    return failed(error, () => load(container, produce, text));
  });
  if (waiting.parentNode === container) fill(container, content);
}

/** A select of [value, label] pairs or plain values. */
export const choice = (options, attributes) =>
  h("select", attributes, options.map((o) => (Array.isArray(o) ? h("option", { value: o[0] }, o[1]) : h("option", o))));

export const table = (headings, rows) =>
  h("table.grid", h("thead", h("tr", headings.map((text) => h("th", { scope: "col" }, text)))),
    h("tbody", rows.map((row) => (Array.isArray(row) ? h("tr", row.map((cell) => h("td", cell))) : row))));

/**
 * A modal dialog. Each action is { label, kind, run }; the last is the one that Enter chooses. The dialog closes when
 * `run` is done, and shows its error otherwise. Gives { close, closed }: `closed` resolves to what `run` gave.
 */
export function dialog(title, content, actions = [], { wide = false } = {}) {
  const problem = h("div");
  const { promise: closed, resolve } = Promise.withResolvers();
  const close = (value) => {
    resolve(value);
    element.close();
  };
  const buttons = actions.map(({ label, kind, run }) =>
    button(label, async () => {
      try {
        close(await run?.());
      } catch (error) {
        fill(problem, notice("bad", error.message));
      }
    }, { kind }));
  const onkeydown = (event) => {
    if (event.key !== "Enter" || !event.target.matches("input") || event.defaultPrevented) return;
    event.preventDefault();
    buttons.at(-1)?.click();
  };
  const onclose = () => {
    resolve();
    element.remove();
  };
  const element = h("dialog", { class: wide ? "wide" : "", "aria-label": title, onkeydown, onclose },
    h("header", h("h2", title), button("Close", () => close(), { icon: "close", bare: true })),
    h(".content", content, problem), buttons.length > 0 && h("footer", buttons));
  document.body.append(element);
  element.showModal();
  return { close, closed };
}

export const confirmed = (title, text, label, kind = "danger") =>
  dialog(title, h("p", text), [{ label: "Cancel" }, { label, kind, run: () => true }]).closed;

/** Tabs over panels, from { label: element }. Gives { bar, panels, show }. */
export function tabs(pages, onshow) {
  const labels = Object.keys(pages);
  const show = (shown) => {
    labels.forEach((label, index) => {
      pages[label].hidden = label !== shown;
      Object.assign(buttons[index], { ariaSelected: String(label === shown), tabIndex: label === shown ? 0 : -1 });
    });
    onshow?.(shown);
  };
  const buttons = labels.map((label, index) => {
    Object.assign(pages[label], { role: "tabpanel", ariaLabel: label });
    const onkeydown = ({ key }) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      const next = step && buttons.at((index + step) % labels.length);
      next?.focus();
      next?.click();
    };
    return h("button", { type: "button", role: "tab", onclick: () => show(label), onkeydown }, label);
  });
  show(labels[0]);
  return { bar: h(".tabs", { role: "tablist" }, buttons), panels: Object.values(pages), show };
}
