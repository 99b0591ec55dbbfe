// Choosing a page or a wrapper: on the first screen, and in a dialog.

import { api } from "../shell/api.js";
import { fill, h } from "../shell/dom.js";
import { icon } from "../shell/icons.js";
import { button, dialog, empty, load, notice } from "../shell/widgets.js";
import { openPages, openWrapper, saveAs } from "./session.js";
import { set, state } from "./state.js";

const MAX_SHOWN = 200;
const showPage = async (name, browser) => set({ page: await openPages([name], browser) });
const KINDS = {
  pages: { icon: "file", open: showPage, none: "Save an HTML, PDF, Word or Excel file in this folder, or open an address." },
  wrappers: { icon: "code", open: openWrapper, none: "The .elog and .ocer files of this folder appear here." },
};

/** A button whose failure shows in `problem`, and whose success is `done`. */
const opener = (label, open, problem, done, options) => button(label, async () => {
  fill(problem);
  await open().then(done, (error) => fill(problem, notice("bad", error.message)));
}, options);

function addressForm(done) {
  const [browser, problem] = [h("input", { type: "checkbox" }), h("div")];
  const address = h("input.grow", {
    type: "url", "aria-label": "Address", placeholder: "https://shop.example/products", autofocus: true,
    onkeydown: ({ key }) => key === "Enter" && go.click(),
  });
  const open = async () => {
    const typed = address.value.trim();
    if (!typed) throw new Error("Type the address of a page.");
    const scheme = /^(localhost|127(\.\d+){3}|\[::1])([:/]|$)/.test(typed) ? "http" : "https";
    await showPage(typed.includes("://") ? typed : `${scheme}://${typed}`, browser.checked);
  };
  const go = opener("Open address", open, problem, done, { kind: "primary", icon: "globe" });
  return h(".stack.tight.address", h(".row", address, go), h("label.row.soft", browser, "Render it in a browser first, for pages that scripts build"), problem);
}

function fileList(kind, done) {
  const [holder, list, problem] = [h(".stack.tight.files"), h(".choices"), h("div")];
  load(holder, async () => {
    const names = (await api("files"))[kind];
    const draw = (words) => {
      const found = names.filter((name) => words.every((word) => name.toLowerCase().includes(word)));
      fill(list, found.slice(0, MAX_SHOWN).map((name) =>
        opener(h("span.clip", name), () => KINDS[kind].open(name), problem, done, { kind: "quiet", icon: KINDS[kind].icon })),
      found.length > MAX_SHOWN && h("small", `and ${found.length - MAX_SHOWN} more`), !found.length && h("small", "No file has these words."));
    };
    const filter = h("input", {
      type: "search", "aria-label": `Filter the ${kind}`, placeholder: "Filter",
      oninput: () => draw(filter.value.toLowerCase().split(/\s+/)),
      onkeydown: (event) => {
        if (event.key !== "Enter") return;
        event.preventDefault(); // or a dialog would take it for its own last button
        list.querySelector("button")?.click();
      },
    });
    draw([]);
    return names.length ? [names.length > 8 && filter, problem, list] : empty(`No ${kind} here`, KINDS[kind].none);
  });
  return holder;
}

export function openDialog(kind) {
  const done = () => close();
  const begin = { label: "New wrapper", run: () => openWrapper(null) };
  const copy = { label: "Save as…", run: saveAs };
  const { close } = kind === "pages"
    ? dialog("Open a page", [addressForm(done), fileList(kind, done)])
    : dialog("Open a wrapper", fileList(kind, done), [...(state.text && !state.learned ? [copy] : []), begin]);
}

export const welcome = () => h(".welcome",
  h("header.stack.tight", h("h1", "Turn a page into data"), h("p.soft", "Open a page, click the values that you want, and name them. Elog writes the rules.")),
  h("section.card", addressForm()),
  h(".pair", Object.entries({ pages: "Pages in this folder", wrappers: "Wrappers" }).map(([kind, title]) =>
    h("section.card.stack", { "aria-label": title }, h("h2.row", icon(KINDS[kind].icon), title), fileList(kind)))));
